"""Attendance in words and in files. Every front end takes them from here."""

from collections.abc import Iterator
from datetime import datetime, time
from itertools import chain
from pathlib import PurePath
from typing import BinaryIO

from facesim.frontdesk.attendance import Attendance, AttendanceRow, Status, Total
from facesim.frontdesk.attendance.days import clock_of
from facesim.tables.cells import Typed
from facesim.tables.writing import Cell, Sheet, is_workbook, write_sheets, write_table

STATUS_WORDS: dict[Status, str] = {
    "present": "Came",
    "absent": "Did not come",
    "excused": "Excused",
    "not_seen": "Not seen",
    "unknown": "Not known",
}
TOTALS = {
    "present": "Came",
    "absent": "Absent",
    "excused": "Excused",
    "not_known": "Not known",
    "hours": "Hours",
    "incomplete": "Incomplete",
}
LEGEND = " \u00b7 ".join(
    (
        "7.5 = hours",
        "\u2713 = came",
        "A = absent",
        "E = excused",
        "R = refused",
        "? = not known",
        "empty = not expected",
        "* = entered by hand",
        "! = entry or exit missing",
    )
)
_SIGNS: dict[Status, str] = {"present": "\u2713", "absent": "A", "excused": "E", "not_seen": "?", "unknown": "?"}
_HEADINGS = ("date", "name", "external_id", "status", "first_in", "last_out", "time_zone", "note", "by", "hours")


def status_of(row: AttendanceRow) -> str:
    if row.status == "not_seen" and row.refused:
        return "Refused at the door"
    words = STATUS_WORDS[row.status]
    if row.status == "present" and row.by == "hand":
        words += ", by hand"
    if row.also_excused:
        words += ", also excused"
    return words


def times_of(attendance: Attendance, row: AttendanceRow) -> tuple[str | None, ...]:
    """Return the first entry and the last exit as text for a reader."""

    def shown(moment: datetime) -> str:
        clock = clock_of(moment, with_offset=row.day in attendance.clock_changes)
        return f"{clock}, next day" if moment.date() > row.day else clock

    return tuple(shown(moment) if moment else None for moment in (row.first_in, row.last_out))


def sign_of(row: AttendanceRow | None) -> str:
    """Return a day's cell in the grid. In a workbook, the hours stay a number."""
    if row is None:
        return ""
    marks = "E" if row.also_excused else ""
    if row.status == "present" and row.by == "hand":
        marks += "*"
    if row.incomplete:
        marks += "!"
    if row.hours and row.hours >= 0.05:
        number_format = f'0.0"{marks}"' if marks else "0.0"
        return Typed.of(f"{row.hours:.1f}{marks}", row.hours, number_format)
    if row.status == "not_seen" and row.refused:
        return "R"
    return f"{_SIGNS[row.status]}{marks}"


def write_attendance(file: BinaryIO, name: str | PurePath, attendance: Attendance, *, grid: bool = True) -> None:
    """Write a row for each person and day. A workbook of several days also gets the grid, and opens on it."""
    if grid and is_workbook(name) and len(attendance.days) > 1:
        write_sheets(file, [Sheet("facesim", chain([_HEADINGS], _rows(attendance))), _grid(attendance)])
    else:
        write_table(file, name, _HEADINGS, _rows(attendance))


def write_summary(file: BinaryIO, name: str | PurePath, attendance: Attendance) -> None:
    """Write only the grid: a row for each person, with their days and totals."""
    grid = _grid(attendance)
    if is_workbook(name):
        write_sheets(file, [grid])
    else:
        # The grid's first row has its headings, and its last row the sums.
        rows_of_people = list(grid.rows)[1:-1]
        headings = ["name", "external_id", *map(str, attendance.days), *TOTALS]
        write_table(file, name, headings, rows_of_people)


def _rows(attendance: Attendance) -> Iterator[list[Cell]]:
    def clock(row: AttendanceRow, moment: datetime | None) -> Cell:
        if moment is None:
            return None
        # A spreadsheet's times have no UTC offset, so they are written as text on a day when the clocks change.
        needs_offset = row.day in attendance.clock_changes
        text = clock_of(moment, with_offset=needs_offset, seconds=True)
        return text if needs_offset else Typed.of(text, moment.time().replace(microsecond=0), "hh:mm:ss")

    dates = {day: Typed.of(str(day), day, "yyyy-mm-dd") for day in attendance.days}
    zones = {day: attendance.zone_name(day) for day in attendance.days}
    for row in attendance.rows:
        yield [
            dates[row.day],
            row.person.name,
            row.person.external_id,
            row.status,
            clock(row, row.first_in),
            clock(row, row.last_out),
            zones[row.day],
            row.note,
            row.by,
            _hours(row.hours),
        ]


def _grid(attendance: Attendance) -> Sheet:
    people = attendance.by_person()
    days = attendance.days

    titles = [Typed.of(str(day), day, "ddd d" if days[0].month == days[-1].month else "d mmm") for day in days]
    rows: list[list[Cell]] = [["Name", "External id", *titles, *TOTALS.values()]]
    for total, rows_by_day in people:
        signs = [sign_of(rows_by_day.get(day)) for day in days]
        rows.append([total.person.name, total.person.external_id, *signs, *_summed([total])])

    present_counts: list[Cell] = []
    for day in days:
        present = sum(day in rows_by_day and rows_by_day[day].status == "present" for _, rows_by_day in people)
        present_counts.append(_count(present))
    rows.append(["Came, in all", None, *present_counts, *_summed([total for total, _ in people])])

    about = f"Attendance from {days[0]} to {days[-1]}, in the time zone {attendance.zone_name()}."
    if attendance.day_starts != time():
        about += f" Each day starts at {attendance.day_starts:%H:%M}."
    return Sheet("By day", rows, 3, [about, LEGEND, *attendance.notes])


def _summed(totals: list[Total]) -> Iterator[Cell]:
    """Yield a cell for each column of `TOTALS`, summed over these people."""
    for name in TOTALS:
        value = sum(getattr(total, name) for total in totals)
        yield _hours(round(value, 2)) if name == "hours" else _count(value)


def _hours(hours: float | None) -> Cell:
    return None if hours is None else Typed.of(f"{hours:.2f}", hours, "0.00")


def _count(number: int) -> Cell:
    return Typed.of(str(number), number, "0")
