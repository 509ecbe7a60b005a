"""What can be done to one person or to many at once: group, renew, export, withdraw and delete."""

from datetime import date, timedelta
from functools import partial

import streamlit as st

from facesim.errors import InvalidInputError
from facesim.person import Person, name_key
from facesim.ui import backend, dialogs, fields, widgets
from facesim.ui.navigation import this_visit
from facesim.ui.text import plain
from facesim.words import counted

_NAMES_SHOWN = 8
_JOIN, _LEAVE = "Add to the group", "Take out of the group"


def buttons(people: list[Person]) -> None:
    if st.button("Group", icon=":material/label:"):
        dialogs.show("Groups", partial(_regroup, people))
    renew_button(people)
    if backend.is_owner():
        export_button(people)
        delete_button(people)


def renew_button(people: list[Person], key: str | None = None) -> None:
    if st.button("Renew", key, icon=":material/event_repeat:"):
        dialogs.show("Renew", partial(_renew, people))


def export_button(people: list[Person]) -> None:
    gallery, ids = backend.gallery(), [person.id for person in people]
    name = f"facesim-{f'person-{ids[0]}' if len(ids) == 1 else f'{len(ids)}-people'}.zip"
    widgets.download_button(
        "Export", name, lambda file: gallery.export_file(file, [person.id for person in gallery.people_among(ids)])
    )


def delete_button(people: list[Person]) -> None:
    if widgets.danger_button("Delete", "people"):
        dialogs.show("Delete", partial(_delete, people))


def withdraw_button(person: Person) -> None:
    if widgets.danger_button("Withdraw consent", "withdraw", icon=":material/no_photography:"):
        dialogs.show("Withdraw consent", partial(_withdraw, person))


def _withdraw(person: Person) -> None:
    st.text(
        f"This erases the face of {person.label}, with {counted(person.photos, 'photo')}. They stay a member, with "
        "their visits, and are checked in by hand. No photo is stored until they agree again. It cannot be undone."
    )
    if dialogs.confirmed("Erase the face for good", destroys=True):
        dialogs.finish(f"Erased the face of {backend.gallery().withdraw(person.id).name}.")


def _named(people: list[Person]) -> str:
    return people[0].name if len(people) == 1 else counted(len(people), "person", "people")


def _list(people: list[Person]) -> None:
    more = len(people) - _NAMES_SHOWN
    st.text(", ".join(person.label for person in people[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else ""))


def _report(people: list[Person], changed: list[Person], done: str, no_need: str) -> None:
    here = backend.gallery().people_among(person.id for person in people)
    parts = [f"{done}: {_named(changed)}."] if changed else ["Nothing was changed."]
    if unchanged := len(here) - len(changed):
        parts.append(f"{no_need}: {unchanged:,}.")
    if gone := len(people) - len(here):
        parts.append(f"Deleted meanwhile: {gone:,}.")
    dialogs.finish(" ".join(parts), as_asked=bool(changed))


def _regroup(people: list[Person]) -> None:
    _list(people)
    joins = (
        st.radio("Action", (_JOIN, _LEAVE), key=dialogs.key("how"), horizontal=True, label_visibility="collapsed")
        == _JOIN
    )
    offered = backend.gallery().groups() if joins else sorted({group for person in people for group in person.groups})
    chosen = (
        st.selectbox("Group", offered, None, key=dialogs.key(f"group.{joins}"), placeholder="Choose one")
        if offered
        else None
    )
    new = st.text_input("A new group", key=dialogs.key("new")).strip() if joins else ""
    if not dialogs.confirmed("Save"):
        return
    if bool(chosen) == bool(new):
        raise InvalidInputError("Choose one group, or type a new one." if joins else "Choose a group that they are in.")
    typed = chosen or new

    def regrouped(person: Person) -> dict[str, object]:
        others = [group for group in person.groups if name_key(group) != name_key(typed)]
        return {"groups": [*person.groups, typed] if joins else others}

    changed = backend.gallery().edit_many((person.id for person in people), regrouped)
    words = (f"Added to {typed}", "Already in it") if joins else (f"Taken out of {typed}", "Not in it")
    _report(people, changed, *words)


def _renew(people: list[Person]) -> None:
    _list(people)
    leavers = backend.gallery().leavers_among(person.id for person in people)
    if leavers:
        st.warning(f"The roster says that {plain(_named(leavers))} left. Renewing lets them in again.")
    # Whoever has left since the dialog opened is in `leavers` by the time of the click, and the key changes with them.
    box = dialogs.key(f"leavers.{[person.id for person in leavers]}")
    if leavers and len(people) > 1 and not st.checkbox("Renew those who left too", key=box):
        left = {person.id for person in leavers}
        people = [person for person in people if person.id not in left]
    in_a_year = date.today() + timedelta(days=365)
    last_day = fields.detail_input("expiry", in_a_year, dialogs.key("day"), earliest=date.today())
    st.caption(
        "They are recognised up to and including that day." if last_day else "With no last day, they never expire."
    )
    if isinstance(last_day, date) and (
        shortened := [one for one in people if one.expiry is None or one.expiry > last_day]
    ):
        st.warning(f"That cuts it short for {plain(_named(shortened))}, with a later last day or none now.")
    if len(people) > 1 and (expired := [person for person in people if person.expired]):
        st.text(f"Expired now, and let in again: {_named(expired)}.")
    if dialogs.confirmed("Renew", disabled=not people):
        fields.check_finished({"expiry": last_day})
        changed = backend.gallery().edit_many((person.id for person in people), lambda person: {"expiry": last_day})
        _report(people, changed, f"Renewed until {last_day}" if last_day else "Renewed with no last day", "Already so")


def _delete(people: list[Person]) -> None:
    photos = counted(sum(person.photos for person in people), "photo")
    _list(people)
    st.text(f"This erases {_named(people)}, with {photos} and their visits. It cannot be undone.")
    if not dialogs.confirmed("Delete for good", destroys=True):
        return
    here, as_shown = backend.gallery().people_among(person.id for person in people), set(people)
    # Somebody who was renewed or otherwise edited since the dialog opened is not who was asked about.
    removed = backend.gallery().remove(*(person.id for person in here if person in as_shown))
    this_visit()["deleted here"] = bool(removed)
    parts = [f"Deleted {_named(removed)}." if removed else "Nobody was deleted."]
    if kept := len(here) - len(removed):
        parts.append(f"Kept, because somebody changed them meanwhile: {kept:,}.")
    if gone := len(people) - len(here):
        parts.append(f"Already deleted: {gone:,}.")
    dialogs.finish(" ".join(parts), as_asked=len(removed) == len(people))
