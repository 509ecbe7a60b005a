"""Who came on each day, and who did not. Nobody is called absent for a time that the log does not cover."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any, Literal

import sqlalchemy as sa

from facesim.errors import InvalidInputError, NotFoundError
from facesim.gallery import listing, visits
from facesim.gallery.database import schema
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import Person, has_expired
from facesim.gallery.records import MadeBy, Visit
from facesim.gallery.spans import Span, name_of, start_of
from facesim.records import Record

Status = Literal["present", "absent", "not_seen", "unknown", "excused"]
MAX_DAYS, MAX_ROWS = 366, 1_000_000
_Interval = tuple[datetime, datetime]


@dataclass(frozen=True)
class AttendanceRow(Record):
    """One person on one day."""

    day: date
    person: Person
    status: Status
    """`not_seen` if the log covers only a part of the day, and `unknown` if none."""
    first_in: datetime | None = None
    last_out: datetime | None = None
    note: str | None = None
    by: MadeBy | None = None
    """`hand` if any of the day's entries was made by hand. `note` then says by which key, and why."""

    JSON_KEYS = "date person.name person.id person.external_id status first_in last_out note by"

    @property
    def date(self) -> date:
        return self.day

    def as_json(self, zone: tzinfo | None = None) -> dict[str, Any]:
        return super().as_json(zone or (self.first_in.tzinfo if self.first_in else None))


@dataclass(frozen=True)
class Attendance:
    rows: list[AttendanceRow]
    """By day, and then by name. Their times are in `zone`."""
    zone: tzinfo
    notes: list[str]
    """What the log does not cover."""

    def zone_name(self, day: date | None = None) -> str:
        day = day or (self.rows[0].day if self.rows else date.today())
        return name_of(self.zone, start_of(day, self.zone) + timedelta(hours=12))

    @property
    def counts(self) -> Counter[Status]:
        return Counter(row.status for row in self.rows)


def attendance(transaction: Transaction, span: Span, group: str | None) -> Attendance:
    """Without a start, the span is its last day. Without an end, it runs up to now."""
    covered, zone, now = visits.periods(transaction), span.zone, datetime.now(UTC)
    if covered and transaction.settings.log:
        now = covered[-1][1]
    end = min(span.end or now, now)
    start = span.start or start_of((end - timedelta.resolution).astimezone(zone).date(), zone)
    if start >= end:
        raise InvalidInputError("That time has not come yet.")
    if end - start > timedelta(days=MAX_DAYS):
        raise InvalidInputError(f"Attendance covers up to {MAX_DAYS} days at a time.")
    days, wanted = list(_days(start, end, zone)), listing.Filter(group=group)
    if (people := listing.count(transaction, wanted)) * len(days) > MAX_ROWS:
        raise InvalidInputError(f"That is over {MAX_ROWS:,} rows. Choose fewer days, or a group.")
    if group is not None and not people:
        raise NotFoundError(f"Nobody is in the group {group!r}.")
    members, enrolled = list(listing.page(transaction, wanted)), _enrollment_times(transaction)
    rows, notes = [], []
    for day, window in days:
        seen, (missing, note) = _sightings(transaction, window), _coverage(covered, window, zone)
        if not (note or seen):
            note = "Nobody at all was logged. Check that a camera was running."
        if note:
            notes.append(f"{day}: {note}")
        marks = _marks(transaction, day, window)
        for person in members:
            by_hand, excuse = marks.get((person.id, False)), marks.get((person.id, True))
            if times := seen.get(person.id):
                first, last = (time.astimezone(zone) for time in times)
                by: MadeBy = "hand" if by_hand else "camera"
                rows.append(AttendanceRow(day, person, "present", first, last, by_hand or note, by))
            elif excuse:
                rows.append(AttendanceRow(day, person, "excused", note=excuse, by="hand"))
            elif enrolled[person.id] < window[1] and not has_expired(person.expiry, day):
                is_new = missing == "absent" and enrolled[person.id] > window[0]
                own = ("not_seen", "Enrolled only during this day.") if is_new else (missing, note)
                rows.append(AttendanceRow(day, person, own[0], note=own[1]))
    return Attendance(rows, zone, notes)


def _days(start: datetime, end: datetime, zone: tzinfo) -> Iterator[tuple[date, _Interval]]:
    day = start.astimezone(zone).date()
    while (midnight := start_of(day, zone).astimezone(UTC)) < end:
        following = day + timedelta(days=1)
        yield day, (max(midnight, start.astimezone(UTC)), min(start_of(following, zone).astimezone(UTC), end))
        day = following


def _coverage(covered: list[_Interval], window: _Interval, zone: tzinfo) -> tuple[Status, str | None]:
    """The status of somebody who has no visit in the window, and why it is not `absent`."""
    parts = [(max(start, window[0]), min(end, window[1])) for start, end in covered]
    parts = [(start, end) for start, end in parts if start < end]
    if parts == [window]:
        return "absent", None
    if not parts:
        return "unknown", "The log was off, or is no longer kept."
    times = (" to ".join(f"{time.astimezone(zone):%H:%M}" for time in part) for part in parts)
    return "not_seen", f"The log covers only {' and '.join(times)}."


def _sightings(transaction: Transaction, window: _Interval) -> dict[int, _Interval]:
    """Each person's first and last. A visit across midnight counts for both days."""
    log = schema.visits.c
    query = sa.select(log.person_id, sa.func.min(log.time), sa.func.max(log.last_seen)).group_by(log.person_id)
    kept = visits.is_kept(transaction, datetime.now(UTC))
    rows = transaction.execute(query.where(log.time < window[1], log.last_seen >= window[0], kept, ~schema.IS_EXCUSED))
    last_second = window[1] - timedelta.resolution
    return {id: (max(first, window[0]), min(last, last_second)) for id, first, last in rows}


def _marks(transaction: Transaction, day: date, window: _Interval) -> dict[tuple[int, bool], str]:
    """What was entered by hand, by the person's id and by whether it is an excuse."""
    log = schema.visits.c
    is_on_the_day = sa.case(
        (schema.IS_EXCUSED, (log.excused_from <= day) & (log.excused_to >= day)),
        else_=(log.time < window[1]) & (log.last_seen >= window[0]),
    )
    query = visits.ROWS.where(schema.IS_BY_HAND, is_on_the_day, visits.is_kept(transaction, datetime.now(UTC)))
    marks: dict[tuple[int, bool], dict[str, None]] = {}
    for visit in (Visit(*row) for row in transaction.execute(query.order_by(log.time))):
        marks.setdefault((visit.id, visit.excused), {})[visit.mark] = None
    return {whose: "; ".join(own) for whose, own in marks.items()}


def _enrollment_times(transaction: Transaction) -> dict[int, datetime]:
    return {row.id: row.joined for row in transaction.execute(sa.select(*schema.people.c["id", "joined"]))}
