"""Attendance as a list and as a grid. A click on either opens that person's day."""

from collections.abc import Callable
from datetime import date, time, timedelta
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from facesim.frontdesk.attendance import Attendance, AttendanceRow
from facesim.frontdesk.attendance.days import start_of_day
from facesim.frontdesk.attendance_tables import LEGEND, TOTALS, sign_of, status_of, times_of
from facesim.person import Person
from facesim.ui import backend, dialogs, widgets
from facesim.ui.pages import visit_actions
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import plain

_ROWS_SHOWN, _PEOPLE_SHOWN = 10_000, 1000
_NOBODY = "There is nobody to list. People count while they are members, on days on which it is open."
_COLOURS = {"A": "#dc262630", "E": "#2563eb28", "R": "#d9770640", "?": "#8884"}


def rows(result: Attendance, *, with_names: bool = True) -> None:
    if not (shown := result.rows[:_ROWS_SHOWN]):
        st.caption(_NOBODY)
        return
    more = f" These are the first {_ROWS_SHOWN:,} of {len(result.rows):,} rows. The downloads hold all."
    st.caption(f"Click a row for its visits.{more * (len(result.rows) > _ROWS_SHOWN)}")
    table = [
        {
            "Date": f"{row.day:%a %Y-%m-%d}",
            **({"Name": row.person.name, "External id": row.person.external_id} if with_names else {}),
            "Status": status_of(row),
            **dict(zip(("First in", "Last out"), times_of(result, row), strict=True)),
            "Hours": row.hours,
            "Note": row.note,
        }
        for row in shown
    ]
    columns = {"Note": st.column_config.Column(width="large")}
    widgets.table(table, column_config=columns, **_opening(lambda row, _: (shown[row].person, shown[row].day), result))


def grid(result: Attendance) -> None:
    if not (everybody := result.by_person()):
        st.caption(_NOBODY)
        return
    people, days = everybody[:_PEOPLE_SHOWN], {f"{day}": day for day in result.days}
    more = f" These are the first {_PEOPLE_SHOWN:,} of {len(everybody):,} people. The downloads hold all."
    st.caption(plain(f"Click a cell for its visits. {LEGEND}{more * (len(everybody) > _PEOPLE_SHOWN)}"))
    table = pd.DataFrame(
        {
            "Name": total.person.label,
            "Hours": total.hours,
            **{title: str(sign_of(own.get(day))) for title, day in days.items()},
            **{title: getattr(total, name) for name, title in TOTALS.items()},
        }
        for total, own in people
    )
    if table.size < 100_000:
        table = table.style.map(_colour_of, subset=list(days)).format("{:.1f}", subset=["Hours"])
    narrow = {
        title: st.column_config.Column(f"{day:%a} {day.day}", width=58, alignment="center")
        for title, day in days.items()
    }
    st.dataframe(
        table,
        hide_index=True,
        height=min(35 * len(people) + 55, 600),
        column_config={"Name": st.column_config.Column(pinned=True), **narrow},
        **_opening(lambda row, column: (people[row][0].person, days.get(column)), result),
    )


def _colour_of(sign: str) -> str:
    colour = _COLOURS["R"] if "!" in sign else _COLOURS.get(sign)
    return f"background-color: {colour}" if colour else ""


def _opening(day_at: Callable[[int, str], tuple[Person, date | None]], result: Attendance) -> dict[str, Any]:
    """The arguments of a table whose cells open a day. They stand for the rows that were on the screen."""
    key = fresh_key("attendance.table")

    def open_it() -> None:
        for row, column in st.session_state[key]["selection"]["cells"]:
            person, day = day_at(row, column)
            if day:
                row_of_it = next((one for one in result.rows if one.day == day and one.person.id == person.id), None)
                dialogs.show(f"{day:%A, %Y-%m-%d}", partial(_day, person, day, row_of_it, result))
                # A cell that is still selected could not be clicked again.
                renew("attendance.table")

    return {"key": key, "on_select": open_it, "selection_mode": "single-cell"}


def _day(person: Person, day: date, row: AttendanceRow | None, result: Attendance) -> None:
    zone, starts = result.zone, result.day_starts
    hours = f", {row.hours:g} hours" if row and row.hours else ""
    st.text(f"{person.label}: {status_of(row) if row else 'Not expected'}{hours}.")
    if row and row.note:
        st.caption(plain(row.note))
    if starts != time():
        st.caption(plain(f"This day starts at {starts:%H:%M}. For a time after midnight, enter the next date."))
    span = start_of_day(day, zone, starts), start_of_day(day + timedelta(days=1), zone, starts)
    for visit in backend.gallery().visits_of(person.id, *span, zone=zone):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            about = (visit.when(zone).capitalize(), visit.camera, visit.mark)
            st.text(". ".join(filter(None, about)), width="stretch")
            if st.button("Change", dialogs.key(f"change.{visit.visit_id}"), type="tertiary"):
                visit_actions.ask_to_correct(visit, zone)
                st.rerun()
    with st.container(horizontal=True):
        for label, excused in (("Add a visit", False), ("Excuse this day", True)):
            if st.button(label, dialogs.key(label)):
                visit_actions.ask_to_check_in(person, zone, day, excused=excused)
                st.rerun()
