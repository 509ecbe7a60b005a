"""The dialogs that enter, correct and remove a visit. The desk, the log and a person's page share them."""

from datetime import date, datetime, time, timedelta, tzinfo
from functools import partial

import streamlit as st

from facesim.errors import NotFoundError
from facesim.frontdesk.excuses import overlap_notice
from facesim.frontdesk.visit import Visit
from facesim.person import Person
from facesim.ui import backend, dialogs, widgets
from facesim.ui.navigation import go_to
from facesim.ui.text import plain

_CAME = "They came"
_EXCUSED = "Excused absence"
_KINDS = (_CAME, _EXCUSED)


def say_if_the_log_is_off(consequence: str) -> None:
    with st.container():
        if not backend.gallery().settings.log:
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                remedy = "" if backend.is_owner() else " The owner can turn it on."
                st.markdown(f"**The log is off**, so {consequence}.{remedy}", width="stretch")
                if backend.is_owner() and st.button("Open the log's settings", type="primary"):
                    go_to("/log")


def check_in_button(person: Person | None, label: str, key: str) -> None:
    if st.button(label, key, icon=":material/how_to_reg:"):
        ask_to_check_in(person, widgets.browsers_zone())


def ask_to_check_in(person: Person | None, zone: tzinfo, day: date | None = None, *, excused: bool = False) -> None:
    """Open the dialog that checks somebody in by hand. It suggests the current time only if `day` is today."""
    now = datetime.now(zone)
    clock = f"{now:%H:%M}" if day in (None, now.date()) else ""
    dialogs.show("Check in by hand", partial(_check_in, person, zone, day or now.date(), clock, excused))


def correct_button(visit: Visit) -> None:
    st.button("Change", f"visit.correct.{visit.visit_id}", type="tertiary", on_click=ask_to_correct, args=(visit,))


def ask_to_correct(visit: Visit, zone: tzinfo | None = None) -> None:
    dialogs.show("Correct this visit", partial(_correct, visit, zone or widgets.browsers_zone()))


def ask_to_remove(visit: Visit) -> None:
    dialogs.show("Remove this visit", partial(_remove, visit))


def _check_in(person: Person | None, zone: tzinfo, day: date, clock: str, excused: bool) -> None:
    if person:
        st.text(person.label)
    else:
        person = widgets.choose_person("Who", dialogs.key("who"))
        if person is None:
            return
    kind = st.radio(
        "Kind", _KINDS, int(excused), key=dialogs.key("kind"), horizontal=True, label_visibility="collapsed"
    )
    is_excused = kind == _EXCUSED
    if is_excused:
        at, until = _days_input(person.id, day, None, zone)
    else:
        at, until = _times_input(day, clock, None)
    reason = st.text_input("Reason", key=dialogs.key("reason"), placeholder="Optional")
    if dialogs.confirmed("Excuse" if is_excused else "Check in"):
        visit = backend.gallery().check_in(person.id, at=at, until=until, excused=is_excused, reason=reason, zone=zone)
        dialogs.finish(f"{visit.summary(zone)}.")


def _correct(visit: Visit, zone: tzinfo) -> None:
    start, end = visit.times_in(zone)
    st.text(f"{visit.summary(zone)}.")
    if backend.gallery().may_remove_visit(visit) and widgets.danger_button("Remove it", dialogs.key("remove")):
        ask_to_remove(visit)
        st.rerun()
    is_another = st.checkbox("It was somebody else", key=dialogs.key("another"))
    other = widgets.choose_person("Who it was", dialogs.key("who"), other_than=visit.id) if is_another else None
    if other:
        st.caption("Any photo that was kept from this visit is erased.")
    time_format = "%Y-%m-%d" if visit.excused else "%Y-%m-%d %H:%M"
    shown_start = f"{start:{time_format}}"
    shown_end = f"{end:{time_format}}"
    last = None if shown_start == shown_end else end
    if visit.excused:
        at, until = _days_input(other.id if other else visit.id, start.date(), last.date() if last else None, zone)
    else:
        at, until = _times_input(start.date(), f"{start:%H:%M}", last)
    reason = st.text_input("Reason", visit.reason or "", key=dialogs.key("reason"), placeholder="Optional")
    if not dialogs.confirmed("Save", disabled=is_another and other is None):
        return
    # Only what was changed here is saved, so that the seconds, and a change from another desk, survive.
    until = until or at
    times = {}
    if at != shown_start or until != shown_end:
        times = {"at": at, "until": until}
    before = backend.gallery().visit(visit.visit_id)
    after = backend.gallery().correct_visit(
        visit.visit_id,
        who=other.id if other else None,
        reason=None if reason == (visit.reason or "") else reason,
        zone=zone,
        **times,
    )
    dialogs.finish("Nothing was changed." if after == before else f"{after.summary(zone)}.", as_asked=after != before)


def _days_input(person_id: int, first: date, last: date | None, zone: tzinfo) -> tuple[str, str | None]:
    """Ask for the first and the optional last day of an excuse, and return both as text."""
    with st.container(horizontal=True):
        since = _day_input("First day", first)
        until = st.date_input("Last day (optional)", last, key=dialogs.key("until"), format="YYYY-MM-DD")
    with st.container():
        _warn_of_visits(person_id, since, until or since, zone)
    return str(since), str(until) if until else None


def _warn_of_visits(person_id: int, first: date, last: date, zone: tzinfo) -> None:
    if first > last:
        return
    # A day starts at the hour chosen on the Attendance page, so it may run into the next date.
    day_starts = time(st.session_state.get("attendance.starts", 0))
    visits = backend.gallery().visits_of(person_id, first, last + timedelta(days=1), zone=zone)
    if notice := overlap_notice(visits, first, last, zone, day_starts):
        st.warning(plain(notice), icon=":material/warning:")


def _times_input(first_day: date, clock: str, end: datetime | None) -> tuple[str, str | None]:
    """Ask for the start and the optional end of a visit, and return both as text.

    Times are typed, because a time picker offers only fixed steps and drops what it cannot read.
    """
    with st.container(horizontal=True):
        day = _day_input("Day", first_day)
        came = st.text_input("Came at", clock, key=dialogs.key("came"))
    with st.container(horizontal=True):
        last_day = st.date_input(
            "Day they left, if later",
            end.date() if end and end.date() != first_day else None,
            key=dialogs.key("last day"),
            format="YYYY-MM-DD",
        )
        left = st.text_input("Left at", f"{end:%H:%M}" if end else "", key=dialogs.key("left"), placeholder="Optional")
    at = f"{day} {came}".strip()
    if not left.strip() and not last_day:
        return at, None
    until = f"{last_day or day} {left}".strip()
    return at, until


def _day_input(label: str, value: date) -> date:
    return st.date_input(label, value, key=dialogs.key(label), format="YYYY-MM-DD")


def _remove(visit: Visit) -> None:
    zone = widgets.browsers_zone()
    if visit.excused:
        what = f"the excused absence of {visit.name} {visit.when(zone)}"
    else:
        what = f"the visit of {visit.name} at {visit.time.astimezone(zone):%Y-%m-%d %H:%M:%S}"
    st.text(f"This erases {what}, and any photo that was kept from it. It cannot be undone.")
    if dialogs.confirmed("Remove for good", destroys=True):
        try:
            backend.gallery().remove_visit(visit.visit_id)
        except NotFoundError:
            dialogs.finish("That visit has already been removed.", as_asked=False)
        dialogs.finish(f"Removed {what}.")
