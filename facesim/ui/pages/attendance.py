"""Who came, and who did not."""

from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from typing import BinaryIO
from zoneinfo import available_timezones

import streamlit as st

from facesim.gallery.attendance import Attendance
from facesim.tables.records import STATUS_WORDS, status_of, write_attendance
from facesim.ui import backend, widgets
from facesim.ui.pages import visit_actions
from facesim.ui.state import remembered
from facesim.ui.text import heading, plain

_ROWS_SHOWN, _NOTES_SHOWN = 10_000, 3
_EVERYBODY = "Everybody"


def show() -> None:
    heading("Attendance", "Who came, with first in and last out, and who did not.")
    gallery = backend.gallery()
    if not gallery.people(limit=1):
        widgets.invite_first_enrollment()
        return
    visit_actions.say_if_the_log_is_off("nobody's coming is recorded now")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        since, until, group, zone = choices = _choices()
    if since > until:
        st.warning("“From” is later than “To”.")
        return

    def work_out() -> Attendance:
        return gallery.attendance(since, until, group=group, zone=zone)

    result = remembered("attendance", (choices, backend.everything()), work_out)
    for note in result.notes[:_NOTES_SHOWN]:
        st.info(plain(note), icon=":material/info:")
    if len(result.notes) > _NOTES_SHOWN:
        st.caption(f"And {len(result.notes) - _NOTES_SHOWN:,} more such days.")
    counts = result.counts
    with st.container(horizontal=True, gap="large"):
        for status, words in STATUS_WORDS.items():
            if counts[status] or status == "present":
                st.metric(words if since == until else f"{words}, in days", f"{counts[status]:,}", width="content")
    with widgets.toolbar():
        wanted = st.selectbox(
            "Show", [_EVERYBODY, *STATUS_WORDS.values()], key="attendance.show", label_visibility="collapsed", width=240
        )
        for suffix in ("xlsx", "csv"):
            name = f"attendance-{since}.{suffix}" if since == until else f"attendance-{since}-to-{until}.{suffix}"
            widgets.download_button(f"Download .{suffix}", name, partial(_write, work_out, name))
    _table(result, wanted)


def _choices() -> tuple[date, date, str | None, str]:
    own_zone, zones = str(widgets.browsers_zone()), remembered("zones", None, lambda: sorted(available_timezones()))
    today = datetime.now(widgets.browsers_zone()).date()
    since, until = (
        st.date_input(label, today, key=f"attendance.{label}", format="YYYY-MM-DD", width=150, persist_state="session")
        for label in ("From", "To")
    )
    groups = backend.gallery().groups()
    group = (
        st.selectbox(
            "Group", groups, None, key="attendance.group", placeholder="All groups", width=180, persist_state="session"
        )
        if groups
        else None
    )
    zone = st.selectbox(
        "Time zone",
        zones,
        zones.index(own_zone if own_zone in zones else "UTC"),
        key="attendance.zone",
        width=220,
        persist_state="session",
    )
    return since, until, group, zone


def _write(work_out: Callable[[], Attendance], name: str, file: BinaryIO) -> None:
    write_attendance(file, name, work_out())


def _table(result: Attendance, wanted: str) -> None:
    rows = [row for row in result.rows if wanted in (_EVERYBODY, STATUS_WORDS[row.status])]
    if not rows:
        st.caption("There is nobody to list. People count from the day that they were enrolled, until their last day.")
        return
    if len(rows) > _ROWS_SHOWN:
        st.caption(f"These are the first {_ROWS_SHOWN:,} of {len(rows):,} rows. The downloads hold all.")
    shown = [
        {
            "Date": str(row.day),
            "Name": row.person.name,
            "External id": row.person.external_id,
            "Status": status_of(row),
            "First in": row.first_in and f"{row.first_in:%H:%M}",
            "Last out": row.last_out and f"{row.last_out:%H:%M}",
            "Remark": row.note if row.by == "hand" else None,
        }
        for row in rows[:_ROWS_SHOWN]
    ]
    widgets.table(shown)
