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
from facesim.ui.text import plain

_ROWS_SHOWN = 10_000
_PEOPLE_SHOWN = 1000
_NOBODY = "Nobody to show for these days. A person is listed only on open days during their membership."
_COLOURS = {"A": "#dc262630", "E": "#2563eb28", "R": "#d9770640", "?": "#8884"}


def rows(result: Attendance, *, with_names: bool = True) -> None:
    shown = result.rows[:_ROWS_SHOWN]
    if not shown:
        st.caption(_NOBODY)
        return
    caption = "Click a row to see or change that day's visits."
    if len(result.rows) > _ROWS_SHOWN:
        caption += (
            f" These are the first {_ROWS_SHOWN:,} of {len(result.rows):,} rows. Download the file to get them all."
        )
    st.caption(caption)

    def cells_of(row: AttendanceRow) -> dict[str, object]:
        cells: dict[str, object] = {"Date": f"{row.day:%a %Y-%m-%d}"}
        if with_names:
            cells["Name"] = row.person.name
            cells["External id"] = row.person.external_id
        cells["Status"] = status_of(row)
        cells["First in"], cells["Last out"] = times_of(result, row)
        cells["Hours"] = row.hours
        cells["Note"] = row.note
        return cells

    def day_at(row: int, _column: str) -> tuple[Person, date]:
        return shown[row].person, shown[row].day

    table = [cells_of(row) for row in shown]
    columns = {"Note": st.column_config.Column(width="large")}
    widgets.table(table, column_config=columns, **_click_arguments("attendance.list", day_at, result))


def grid(result: Attendance) -> None:
    everybody = result.by_person()
    if not everybody:
        st.caption(_NOBODY)
        return
    people = everybody[:_PEOPLE_SHOWN]
    days = {f"{day}": day for day in result.days}
    caption = "Click a day to see or change its visits."
    if len(everybody) > _PEOPLE_SHOWN:
        caption += (
            f" These are the first {_PEOPLE_SHOWN:,} of {len(everybody):,} people. Download the file to get them all."
        )
    # Non-breaking spaces keep each sign on one line with its meaning.
    legend = plain(LEGEND).replace(" \\= ", "\u00a0=\u00a0")
    st.caption(f"{caption}  \n{legend}")

    def day_at(row: int, column: str) -> tuple[Person, date | None]:
        total, _ = people[row]
        return total.person, days.get(column)

    table = pd.DataFrame(
        {
            "Name": total.person.label,
            "Hours": total.hours,
            **{title: str(sign_of(rows_by_day.get(day))) for title, day in days.items()},
            **{title: getattr(total, name) for name, title in TOTALS.items()},
        }
        for total, rows_by_day in people
    )
    if table.size < 100_000:
        table = table.style.map(_colour_of, subset=list(days)).format("{:.1f}", subset=["Hours"])
    day_columns = {
        title: st.column_config.Column(f"{day:%a} {day.day}", width=58, alignment="center")
        for title, day in days.items()
    }
    st.dataframe(
        table,
        hide_index=True,
        height=min(35 * len(people) + 55, 600),
        column_config={"Name": st.column_config.Column(pinned=True), **day_columns},
        **_click_arguments("attendance.grid", day_at, result),
    )


def _colour_of(sign: str) -> str:
    colour = _COLOURS.get(sign)
    if "!" in sign:
        colour = _COLOURS["R"]
    elif "E" in sign:
        colour = _COLOURS["E"]
    return f"background-color: {colour}" if colour else ""


def _click_arguments(
    key: str, day_at: Callable[[int, str], tuple[Person, date | None]], result: Attendance
) -> dict[str, Any]:
    """Return the arguments that make a click on a table's cell open that person's day.

    The callback refers to the rows that were on the screen, even if the attendance has changed since.
    """

    def open_day() -> None:
        for row, column in st.session_state[key]["selection"]["cells"]:
            person, day = day_at(row, column)
            if day:
                matching = (entry for entry in result.rows if entry.day == day and entry.person.id == person.id)
                attendance_row = next(matching, None)
                dialogs.show(f"{day:%A, %Y-%m-%d}", partial(_day_dialog, person, day, attendance_row, result))
                # A cell that is still selected could not be clicked again. A new key would clear the selection too,
                # but the table would lose its scroll position and its order.
                st.session_state[key] = {"selection": {"cells": []}}

    return {"key": key, "on_select": open_day, "selection_mode": "single-cell"}


def _day_dialog(person: Person, day: date, row: AttendanceRow | None, result: Attendance) -> None:
    zone = result.zone
    day_starts = result.day_starts
    hours = f", {row.hours:g} hours" if row and row.hours else ""
    status = status_of(row) if row else "Not expected"
    st.text(f"{person.label}: {status}{hours}.")
    if row and row.note:
        st.caption(plain(row.note))
    if day_starts != time():
        st.caption(plain(f"This day starts at {day_starts:%H:%M}. For a time after midnight, enter the next date."))
    since = start_of_day(day, zone, day_starts)
    until = start_of_day(day + timedelta(days=1), zone, day_starts)
    for visit in backend.gallery().visits_of(person.id, since, until, zone=zone):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            about = (visit.when(zone).capitalize(), visit.camera, visit.mark)
            st.text(". ".join(part for part in about if part), width="stretch")
            if st.button("Change", dialogs.key(f"change.{visit.visit_id}"), type="tertiary"):
                visit_actions.ask_to_correct(visit, zone)
                st.rerun()
    with st.container(horizontal=True):
        if st.button("Add a visit", dialogs.key("add")):
            visit_actions.ask_to_check_in(person, zone, day)
            st.rerun()
        is_missing = row is not None and row.status not in ("present", "excused")
        if is_missing and st.button("Excuse this day", dialogs.key("excuse")):
            visit_actions.ask_to_check_in(person, zone, day, excused=True)
            st.rerun()
