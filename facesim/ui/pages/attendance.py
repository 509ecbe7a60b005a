"""Who came, and who did not."""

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
_OTHER_DAYS, _EVERYBODY, _GRID, _LIST = "Other days", "Everybody", "Grid", "List"
_PERIODS = ("Today", "Yesterday", "This week", "Last week", "This month", "Last month", _OTHER_DAYS)
_KEPT: dict[str, Any] = {"persist_state": "session"}


@dataclass(frozen=True)
class _Question:
    since: date
    until: date
    group: str | None
    zone: str
    day_starts: time

    def answer(self) -> Attendance:
        options: dict[str, Any] = {"group": self.group, "zone": self.zone, "day_starts": self.day_starts}
        return backend.gallery().attendance(self.since, self.until, **options)

    def file_name(self, status: Status | None) -> str:
        days = f"{self.since}" if self.since == self.until else f"{self.since}-to-{self.until}"
        words = ("attendance", self.group, status and STATUS_WORDS[status].lower(), days)
        return re.sub(r"\W+", "-", " ".join(filter(None, words)))


def stamp() -> object:
    # Every day starts at a quarter of an hour, in every zone.
    return backend.everything(), int(datetime.now().timestamp()) // 900


def days_of(period: str, today: date) -> tuple[date, date]:
    monday, first = today - timedelta(today.weekday()), today.replace(day=1)
    yesterday, end_of_last_month = today - timedelta(1), first - timedelta(1)
    return {
        "Yesterday": (yesterday, yesterday),
        "This week": (monday, today),
        "Last week": (monday - timedelta(7), monday - timedelta(1)),
        "This month": (first, today),
        "Last month": (end_of_last_month.replace(day=1), end_of_last_month),
    }.get(period, (today, today))


def show() -> None:
    heading("Attendance", "Who came, for how long, and who did not.")
    if not backend.gallery().people(limit=1):
        widgets.invite_first_enrollment()
        return
    visit_actions.say_if_the_log_is_off("nobody's coming is recorded now")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        question = _question()
        if backend.is_owner():
            hours = backend.gallery().settings.open
            if st.button(
                plain(shorten(f"Open {hours or 'at all hours'}", 45, placeholder="…")),
                "attendance.hours",
                icon=":material/schedule:",
            ):
                dialogs.show("Opening hours", partial(_set_the_hours, hours))
    if question.since > question.until:
        st.warning("“From” is later than “To”.")
        return
    result = remembered("attendance", (question, stamp()), question.answer)
    with st.container():
        _notes(result.notes)
    _counts(result)
    with (bar := widgets.toolbar()):
        is_a_grid = len(result.days) > 1 and widgets.switch(bar, "View", (_GRID, _LIST), "attendance.view") == _GRID
        status = None if is_a_grid else _status()
        for suffix in ("xlsx", "csv"):
            name = f"{question.file_name(status)}.{suffix}"
            widgets.download_button(
                f"Download .{suffix}", name, partial(_write, question.answer, name, status, is_a_grid)
            )
    (attendance_tables.grid if is_a_grid else attendance_tables.rows)(_only(result, status))


def _question() -> _Question:
    own_zone, zones = str(widgets.browsers_zone()), remembered("zones", None, lambda: sorted(available_timezones()))
    period, days = (
        st.selectbox("Days", _PERIODS, key="attendance.period", width=140, **_KEPT),
        st.container(horizontal=True, width="content"),
    )
    groups, group = backend.gallery().groups(), None
    if groups:
        group = st.selectbox(
            "Group", groups, None, key="attendance.group", placeholder="All groups", width=160, **_KEPT
        )
    hour = st.selectbox(
        "A day starts at", range(24), format_func="{:02}:00".format, key="attendance.starts", width=120, **_KEPT
    )
    first_zone = zones.index(own_zone if own_zone in zones else "UTC")
    zone = st.selectbox("Time zone", zones, first_zone, key="attendance.zone", width=190, **_KEPT)
    since, until = days_of(period, today := day_of(datetime.now(ZoneInfo(zone)), ZoneInfo(zone), time(hour)))
    if period == _OTHER_DAYS:
        since, until = (
            days.date_input(label, today, key=f"attendance.{label}", format="YYYY-MM-DD", width=150, **_KEPT)
            for label in ("From", "To")
        )
    return _Question(since, until, group, zone, time(hour))


def _status() -> Status | None:
    by_words = {words: status for status, words in STATUS_WORDS.items()}
    options = [_EVERYBODY, *by_words]
    return by_words.get(st.selectbox("Show", options, key="attendance.show", label_visibility="collapsed", width=180))


def _notes(notes: list[str]) -> None:
    for note in notes[: _NOTES_SHOWN if len(notes) <= _NOTES_SHOWN else 1]:
        st.info(plain(note), icon=":material/info:")
    if len(notes) > _NOTES_SHOWN:
        st.expander(f"{len(notes) - 1:,} more notes on these days", type="compact").text("\n".join(notes[1:]))


def _counts(result: Attendance) -> None:
    counts = result.counts
    with st.container(horizontal=True, gap="large"):
        for status, words in STATUS_WORDS.items():
            if counts[status] or status == "present":
                title = words if len(result.days) == 1 else f"{words}, in days"
                st.metric(title, f"{counts[status]:,}", width="content")


def _only(result: Attendance, status: Status | None) -> Attendance:
    return replace(result, rows=[row for row in result.rows if row.status == status]) if status else result


def _write(answer: Callable[[], Attendance], name: str, status: Status | None, is_a_grid: bool, file: BinaryIO) -> None:
    if is_a_grid and name.endswith(".csv"):
        write_summary(file, name, answer())
    else:
        write_attendance(file, name, _only(answer(), status), grid=is_a_grid)


def _set_the_hours(before: str | None) -> None:
    st.markdown("Somebody is absent only if a camera watched for all of these hours. They hold for past days too.")
    example = "Mon-Fri 08:00-18:00, Sat 09:00-13:00, closed 2026-12-25"
    typed = st.text_input("Opening hours", before or "", key=dialogs.key("hours"), placeholder=example)
    if dialogs.confirmed("Save"):
        dialogs.finish(f"Open {backend.gallery().configure(open=typed).open or 'at all hours'}.")
