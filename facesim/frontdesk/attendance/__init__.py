"""Who came on each day, for how long, and who did not. Nobody is called absent for a time that nothing watched."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, Literal

from facesim.frontdesk.visit import MadeBy
from facesim.person import Person, sort_key
from facesim.records import Record
from facesim.spans import name_of, start_of

Status = Literal["present", "absent", "not_seen", "unknown", "excused"]


@dataclass(frozen=True)
class AttendanceRow(Record):
    """One person on one day."""

    day: date
    person: Person
    status: Status
    """`not_seen` and `unknown` are without a visit, like `absent`, but `note` says why they are not called that."""
    first_in: datetime | None = None
    last_out: datetime | None = None
    note: str | None = None
    by: MadeBy | None = None
    """`hand` if any of the day's entries was made by hand. `note` then says by which key, and why."""
    hours: float | None = None
    """From the first sighting to the last or, where cameras have a direction, the sum of the whole stays."""
    incomplete: bool = False
    """Whether a stay lacks its entry or its exit, and is therefore left out of `hours`."""
    refused: bool = False
    """Whether a door turned them away."""
    also_excused: bool = False
    """Whether they were `present` on a day that was excused too. `note` then has the excuse."""

    JSON_KEYS = (
        "date",
        "person.name",
        "person.id",
        "person.external_id",
        "status",
        "first_in",
        "last_out",
        "note",
        "by",
        "hours",
        "incomplete",
        "refused",
    )

    @property
    def date(self) -> date:
        """The one on which the day starts."""
        return self.day

    def as_json(self, zone: tzinfo | None = None) -> dict[str, Any]:
        """Return the row as a JSON object. `first_in` and `last_out` keep their own offset, and have whole seconds."""
        fields = super().as_json(zone)
        for key, moment in (("first_in", self.first_in), ("last_out", self.last_out)):
            fields[key] = moment.isoformat(timespec="seconds") if moment else None
        return fields


@dataclass(frozen=True)
class Total(Record):
    """One person's days, by their status."""

    person: Person
    present: int
    absent: int
    excused: int
    not_known: int
    """The days that are `not_seen` or `unknown`."""
    hours: float
    incomplete: int
    """The days on which a stay lacks its entry or its exit."""

    JSON_KEYS = (
        "person.name",
        "person.id",
        "person.external_id",
        "present",
        "absent",
        "excused",
        "not_known",
        "hours",
        "incomplete",
    )


@dataclass(frozen=True)
class Attendance:
    """An attendance sheet, as `gallery.attendance` returns it.

    Example:
        >>> attendance = recognizer.gallery.attendance("2026-03-02", "2026-03-06")
        >>> for total in attendance.totals:
        ...     print(total.person.name, total.present, total.hours)
    """

    rows: list[AttendanceRow]
    """Sorted by day, and then by name. Each time has the UTC offset that `zone` had at that moment."""
    zone: tzinfo
    notes: list[str]
    """What was not watched, and other things to know before the sheet is signed."""
    days: list[date] = field(default_factory=list)
    day_starts: time = time()
    clock_changes: frozenset[date] = frozenset()
    """The days on which a time needs its offset, because the clocks were changed."""

    def zone_name(self, day: date | None = None) -> str:
        """Return the name of the time zone at noon on `day`, which defaults to the first row's day."""
        if day is None:
            day = self.rows[0].day if self.rows else date.today()
        return name_of(self.zone, start_of(day, self.zone) + timedelta(hours=12))

    @property
    def counts(self) -> Counter[Status]:
        """The number of rows with each status."""
        return Counter(row.status for row in self.rows)

    def by_person(self) -> list[tuple[Total, dict[date, AttendanceRow]]]:
        """Return each person's totals and their rows by day, sorted by name."""
        rows_by_person: dict[int, dict[date, AttendanceRow]] = {}
        for row in self.rows:
            rows_by_person.setdefault(row.person.id, {})[row.day] = row
        people = [(_total_of(list(rows_by_day.values())), rows_by_day) for rows_by_day in rows_by_person.values()]
        return sorted(people, key=lambda entry: (sort_key(entry[0].person.name), entry[0].person.id))

    @property
    def totals(self) -> list[Total]:
        """Each person's totals, sorted by name."""
        return [total for total, _ in self.by_person()]


def _total_of(rows: list[AttendanceRow]) -> Total:
    counts = Counter(row.status for row in rows)
    return Total(
        person=rows[0].person,
        present=counts["present"],
        absent=counts["absent"],
        excused=counts["excused"],
        not_known=counts["not_seen"] + counts["unknown"],
        hours=round(sum(row.hours or 0 for row in rows), 2),
        incomplete=sum(row.incomplete for row in rows),
    )
