"""What can be done to one person or to many at once: group, renew, export, withdraw and delete."""

from datetime import date, timedelta
from functools import partial
from typing import BinaryIO

import streamlit as st

from facesim.errors import InvalidInputError
from facesim.person import Person, name_key
from facesim.ui import backend, dialogs, fields, widgets
from facesim.ui.navigation import page_state
from facesim.ui.text import plain
from facesim.words import counted

_NAMES_SHOWN = 8
_JOIN = "Add to the group"
_LEAVE = "Remove from the group"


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
    gallery = backend.gallery()
    ids = [person.id for person in people]
    name = f"facesim-person-{ids[0]}.zip" if len(ids) == 1 else f"facesim-{len(ids)}-people.zip"

    def write(file: BinaryIO) -> None:
        # Some of them may have been deleted by the time of the download.
        remaining = gallery.people_among(ids)
        gallery.export_file(file, [person.id for person in remaining])

    widgets.download_button("Export", name, write)


def delete_button(people: list[Person]) -> None:
    if widgets.danger_button("Delete", "people"):
        dialogs.show("Delete", partial(_delete, people))


def withdraw_button(person: Person) -> None:
    if widgets.danger_button("Withdraw consent", "withdraw", icon=":material/no_photography:"):
        dialogs.show("Withdraw consent", partial(_withdraw, person))


def _withdraw(person: Person) -> None:
    st.text(
        f"This erases the face of {person.label}, with {counted(person.photos, 'photo')}. They remain a member "
        "and keep their visits, but must be checked in by hand. No new photo is stored until they agree again. "
        "This cannot be undone."
    )
    if dialogs.confirmed("Erase the face for good", destroys=True):
        withdrawn = backend.gallery().withdraw(person.id)
        dialogs.finish(f"Erased the face of {withdrawn.name}.")


def _name_or_count(people: list[Person]) -> str:
    return people[0].name if len(people) == 1 else counted(len(people), "person", "people")


def _show_names(people: list[Person]) -> None:
    names = ", ".join(person.label for person in people[:_NAMES_SHOWN])
    more = len(people) - _NAMES_SHOWN
    if more > 0:
        names += f" and {more:,} more"
    st.text(names)


def _report(people: list[Person], changed: list[Person], changed_label: str, unchanged_label: str) -> None:
    existing = backend.gallery().people_among(person.id for person in people)
    parts = [f"{changed_label}: {_name_or_count(changed)}."] if changed else ["Nothing was changed."]
    unchanged = len(existing) - len(changed)
    if unchanged:
        parts.append(f"{unchanged_label}: {unchanged:,}.")
    gone = len(people) - len(existing)
    if gone:
        parts.append(f"Deleted meanwhile: {gone:,}.")
    dialogs.finish(" ".join(parts), as_asked=bool(changed))


def _regroup(people: list[Person]) -> None:
    _show_names(people)
    action = st.radio("Action", (_JOIN, _LEAVE), key=dialogs.key("how"), horizontal=True, label_visibility="collapsed")
    joins = action == _JOIN
    offered = backend.gallery().groups() if joins else sorted({group for person in people for group in person.groups})
    chosen = None
    if offered:
        chosen = st.selectbox("Group", offered, None, key=dialogs.key(f"group.{joins}"), placeholder="Choose one")
    new = st.text_input("A new group", key=dialogs.key("new")).strip() if joins else ""
    if not dialogs.confirmed("Save"):
        return
    if bool(chosen) == bool(new):
        raise InvalidInputError("Choose one group, or type a new one." if joins else "Choose a group that they are in.")
    group_name = chosen or new

    def regrouped(person: Person) -> dict[str, object]:
        if joins:
            return {"groups": [*person.groups, group_name]}
        return {"groups": [group for group in person.groups if name_key(group) != name_key(group_name)]}

    changed = backend.gallery().edit_many((person.id for person in people), regrouped)
    if joins:
        _report(people, changed, f"Added to {group_name}", "Already in it")
    else:
        _report(people, changed, f"Removed from {group_name}", "Not in it")


def _renew(people: list[Person]) -> None:
    _show_names(people)
    leavers = backend.gallery().leavers_among(person.id for person in people)
    if leavers:
        st.warning(f"The roster says that {plain(_name_or_count(leavers))} left. Renewing lets them in again.")
    # Whoever has left since the dialog opened is in `leavers` by the time of the click, and the key changes with them.
    checkbox_key = dialogs.key(f"leavers.{[person.id for person in leavers]}")
    if leavers and len(people) > 1 and not st.checkbox("Renew those who left too", key=checkbox_key):
        leaver_ids = {person.id for person in leavers}
        people = [person for person in people if person.id not in leaver_ids]
    in_a_year = date.today() + timedelta(days=365)
    last_day = fields.detail_input("expiry", in_a_year, dialogs.key("day"), earliest=date.today())
    st.caption("They are recognised until the end of that day." if last_day else "With no last day, they never expire.")
    if isinstance(last_day, date):
        shortened = [person for person in people if person.expiry is None or person.expiry > last_day]
        if shortened:
            st.warning(f"This makes {plain(_name_or_count(shortened))} expire sooner than they would now.")
    expired = [person for person in people if person.expired]
    if len(people) > 1 and expired:
        st.text(f"Currently expired, and will regain access: {_name_or_count(expired)}.")
    if dialogs.confirmed("Renew", disabled=not people):
        fields.check_finished({"expiry": last_day})
        changed = backend.gallery().edit_many((person.id for person in people), lambda person: {"expiry": last_day})
        _report(
            people,
            changed,
            f"Renewed until {last_day}" if last_day else "Renewed with no last day",
            "Already had that last day",
        )


def _delete(people: list[Person]) -> None:
    photos = counted(sum(person.photos for person in people), "photo")
    _show_names(people)
    st.text(f"This erases {_name_or_count(people)}, with {photos} and their visits. This cannot be undone.")
    if not dialogs.confirmed("Delete for good", destroys=True):
        return
    existing = backend.gallery().people_among(person.id for person in people)
    as_shown = set(people)
    # Somebody who was renewed or otherwise edited since the dialog opened is not who was asked about.
    removed = backend.gallery().remove(*(person.id for person in existing if person in as_shown))
    page_state()["deleted here"] = bool(removed)
    parts = [f"Deleted {_name_or_count(removed)}." if removed else "Nobody was deleted."]
    kept = len(existing) - len(removed)
    if kept:
        parts.append(f"Kept, because somebody changed them meanwhile: {kept:,}.")
    gone = len(people) - len(existing)
    if gone:
        parts.append(f"Already deleted: {gone:,}.")
    dialogs.finish(" ".join(parts), as_asked=len(removed) == len(people))
