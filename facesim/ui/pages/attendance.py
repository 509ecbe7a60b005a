"""The Attendance page: who came, and who did not."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import partial
from textwrap import shorten
from typing import Any, BinaryIO
from zoneinfo import ZoneInfo, available_timezones

import streamlit as st

from facesim.frontdesk.attendance import Attendance, Status
from facesim.frontdesk.attendance.days import day_of
from facesim.frontdesk.attendance_tables import STATUS_WORDS, write_attendance, write_summary
from facesim.ui import backend, dialogs, widgets
from facesim.ui.pages import attendance_tables, visit_actions
from facesim.ui.state import remembered
from facesim.ui.text import heading, plain

_NOTES_SHOWN = 3
_OTHER_DAYS = "Custom dates"
_EVERYBODY = "Everybody"
_GRID = "Grid"
_LIST = "List"
_PERIODS = ("Today", "Yesterday", "This week", "Last week", "This month", "Last month", _OTHER_DAYS)
_PERSISTENT: dict[str, Any] = {"persist_state": "session"}


@dataclass(frozen=True)
class _Query:
    since: date
    until: date
    group: str | None
    zone: str
    day_starts: time

    def run(self) -> Attendance:
        return backend.gallery().attendance(
            self.since, self.until, group=self.group, zone=self.zone, day_starts=self.day_starts
        )

    def file_name(self, status: Status | None) -> str:
        words = ["attendance"]
        if self.group:
            words.append(self.group)
        if status:
            words.append(STATUS_WORDS[status].lower())
        days = f"{self.since}" if self.since == self.until else f"{self.since}-to-{self.until}"
        words.append(days)
        return re.sub(r"\W+", "-", " ".join(words))


def stamp() -> object:
    # In every time zone, a new day starts on a quarter of an hour, so the page is redrawn that often.
    return backend.everything(), int(datetime.now().timestamp()) // 900


def days_of(period: str, today: date) -> tuple[date, date]:
    """Return the first and the last day of a named period, such as "Last week"."""
    yesterday = today - timedelta(1)
    monday = today - timedelta(today.weekday())
    first_of_month = today.replace(day=1)
    end_of_last_month = first_of_month - timedelta(1)
    return {
        "Yesterday": (yesterday, yesterday),
        "This week": (monday, today),
        "Last week": (monday - timedelta(7), monday - timedelta(1)),
        "This month": (first_of_month, today),
        "Last month": (end_of_last_month.replace(day=1), end_of_last_month),
    }.get(period, (today, today))


def show() -> None:
    heading("Attendance", "Who came, for how long, and who did not.")
    if not backend.gallery().people(limit=1):
        widgets.invite_first_enrollment()
        return
    visit_actions.say_if_the_log_is_off("no visits are being recorded")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = _choose_query()
        if backend.is_owner():
            _opening_hours_button()
    if query.since > query.until:
        st.warning("“From” is later than “To”.")
        return
    result = remembered("attendance", (query, stamp()), query.run)
    with st.container():
        _notes(result.notes)
    _counts(result)
    bar = widgets.toolbar()
    with bar:
        is_a_grid = len(result.days) > 1 and widgets.switch(bar, "View", (_GRID, _LIST), "attendance.view") == _GRID
        status = None if is_a_grid else _choose_status()
        for suffix in ("xlsx", "csv"):
            name = f"{query.file_name(status)}.{suffix}"
            write = partial(_write, query.run, name, status, is_a_grid)
            widgets.download_button(f"Download .{suffix}", name, write)
    filtered = _with_status(result, status)
    if is_a_grid:
        attendance_tables.grid(filtered)
    else:
        attendance_tables.rows(filtered)


def _opening_hours_button() -> None:
    hours = backend.gallery().settings.open
    label = shorten(f"Opening hours: {hours or 'not set'}", 55, placeholder="…")
    if st.button(plain(label), "attendance.hours", icon=":material/schedule:"):
        dialogs.show("Opening hours", partial(_set_the_hours, hours))


def _choose_query() -> _Query:
    """Draw the filters, and return the query that they describe."""
    browser_zone = str(widgets.browsers_zone())
    zones = remembered("zones", None, lambda: sorted(available_timezones()))
    period = st.selectbox("Days", _PERIODS, key="attendance.period", width=140, **_PERSISTENT)
    dates_area = st.container(horizontal=True, width="content")
    groups = backend.gallery().groups()
    group = None
    if groups:
        group = st.selectbox(
            "Group", groups, None, key="attendance.group", placeholder="All groups", width=160, **_PERSISTENT
        )
    hour = st.selectbox(
        "A day starts at", range(24), format_func="{:02}:00".format, key="attendance.starts", width=120, **_PERSISTENT
    )
    default_zone = browser_zone if browser_zone in zones else "UTC"
    zone = st.selectbox("Time zone", zones, zones.index(default_zone), key="attendance.zone", width=190, **_PERSISTENT)
    today = day_of(datetime.now(ZoneInfo(zone)), ZoneInfo(zone), time(hour))
    if period == _OTHER_DAYS:
        since = dates_area.date_input(
            "From", today, key="attendance.From", format="YYYY-MM-DD", width=150, **_PERSISTENT
        )
        until = dates_area.date_input("To", today, key="attendance.To", format="YYYY-MM-DD", width=150, **_PERSISTENT)
    else:
        since, until = days_of(period, today)
    return _Query(since, until, group, zone, time(hour))


def _choose_status() -> Status | None:
    status_by_label = {label: status for status, label in STATUS_WORDS.items()}
    options = [_EVERYBODY, *status_by_label]
    chosen = st.selectbox("Show", options, key="attendance.show", label_visibility="collapsed", width=180)
    return status_by_label.get(chosen)


def _notes(notes: list[str]) -> None:
    are_too_many = len(notes) > _NOTES_SHOWN
    visible = notes[:1] if are_too_many else notes
    for note in visible:
        st.info(plain(note), icon=":material/info:")
    if are_too_many:
        st.expander(f"{len(notes) - 1:,} more notes on these days", type="compact").text("\n".join(notes[1:]))


def _counts(result: Attendance) -> None:
    counts = result.counts
    with st.container(horizontal=True, gap="medium"):
        for status, words in STATUS_WORDS.items():
            if counts[status] or status == "present":
                title = words if len(result.days) == 1 else f"{words} (days)"
                st.metric(title, f"{counts[status]:,}", width="content")


def _with_status(result: Attendance, status: Status | None) -> Attendance:
    if not status:
        return result
    return replace(result, rows=[row for row in result.rows if row.status == status])


def _write(fetch: Callable[[], Attendance], name: str, status: Status | None, is_a_grid: bool, file: BinaryIO) -> None:
    if is_a_grid and name.endswith(".csv"):
        write_summary(file, name, fetch())
    else:
        write_attendance(file, name, _with_status(fetch(), status), grid=is_a_grid)


def _set_the_hours(before: str | None) -> None:
    st.markdown(
        "A member is marked absent only if a camera was running for all of these hours. "
        "New hours apply from today. You can add a closed day afterwards."
    )
    example = "Mon-Fri 08:00-18:00, Sat 09:00-13:00, closed 2026-12-25"
    typed = st.text_input("Opening hours", before or "", key=dialogs.key("hours"), placeholder=example)
    if dialogs.confirmed("Save"):
        settings = backend.gallery().configure(open=typed)
        dialogs.finish(f"Opening hours: {settings.open or 'not set'}.")
