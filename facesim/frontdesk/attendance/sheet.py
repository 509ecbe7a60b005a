"""Working attendance out, a day at a time. Each day reads only its own part of the log."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import chain

import sqlalchemy as sa

from facesim.database import schema
from facesim.database.schema import IS_BY_HAND, IS_EXCUSED, past_expiries, refusals
from facesim.database.transaction import Transaction
from facesim.errors import InvalidInputError, NotFoundError
from facesim.frontdesk import visits
from facesim.frontdesk.attendance import Attendance, AttendanceRow
from facesim.frontdesk.attendance.coverage import ABSENT, Coverage, Verdict
from facesim.frontdesk.attendance.days import Day, day_of, days_between, start_of_day
from facesim.frontdesk.attendance.stays import Seen, Stay, stay_of
from facesim.frontdesk.visit import MadeBy, Visit, mark_of
from facesim.gallery import listing
from facesim.person import Person, has_expired
from facesim.spans import Span

MAX_DAYS, MAX_ROWS = 366, 1_000_000
# That nobody at all of so many people comes is a sign of a holiday, or of a camera that faces the wall.
_TOO_MANY_TO_BE_ABSENT = 10
_NOBODY = "Nobody at all was logged. Was it closed, or could the camera not see?"
_CLOSED = "Outside the opening hours, so nobody is absent."
_NO_HOURS = "No opening hours are set, so it takes a camera that watches day and night to call anybody absent."
_NIGHT_SHIFTS = "These look like night shifts, which midnight cuts in two. Let the days start at 18:00 or so."
_NIGHTLY_SHARE, _ONE_DAY, _NO_DAYS_WORK = 0.1, timedelta(days=1), timedelta(hours=14)
_REFUSALS = {"expired": "expired", "not_allowed": "not allowed there"}
_LOG = schema.visits.c
# Adding to an epoch gives a million times their zone several times faster than their column's type does.
_EPOCH, _NAIVE_EPOCH = datetime(2000, 1, 1, tzinfo=UTC), datetime(2000, 1, 1)
_SEEN = sa.select(
    _LOG.person_id,
    *(sa.type_coerce(column, sa.DateTime) for column in _LOG["time", "last_seen"]),
    *_LOG["direction", "key", "camera", "reason"],
).where(~IS_EXCUSED)


def attendance(
    transaction: Transaction, span: Span, group: str | None, person: Person | None, day_starts: time
) -> Attendance:
    """Without a start, the span is its last day. Without an end, it runs up to now."""
    zone, now = span.zone, datetime.now(UTC)
    end = min(span.end or now, now)
    start = span.start or start_of_day(day_of(end - timedelta.resolution, zone, day_starts), zone, day_starts)
    if start >= end:
        raise InvalidInputError("That time has not come yet.")
    if end - start > timedelta(days=MAX_DAYS):
        raise InvalidInputError(f"Attendance covers up to {MAX_DAYS} days at a time.")
    days, wanted = list(days_between(start, end, zone, day_starts)), listing.Filter(group=group, person=person)
    if (people := listing.count(transaction, wanted)) * len(days) > MAX_ROWS:
        raise InvalidInputError(f"That is over {MAX_ROWS:,} rows. Choose fewer days, or a group.")
    if group is not None and not people:
        raise NotFoundError(f"{f'{person.name!r} is not' if person else 'Nobody is'} in the group {group!r}.")
    sheet = _Sheet(transaction, list(listing.page(transaction, wanted)), days, now)
    rows = list(sheet.rows())
    if day_starts == time() and _look_like_night_shifts(rows):
        sheet.notes.insert(0, _NIGHT_SHIFTS)
    if days[-1].end == now and any(row.day == days[-1].date and row.status == "absent" for row in rows[-people:]):
        sheet.notes.append(f"{days[-1].date}: This is the day so far. Whoever is absent may still come.")
    clock_changes = frozenset(day.date for day in days if day.offset is None)
    return Attendance(rows, zone, sheet.notes, [day.date for day in days], day_starts, clock_changes)


class _Sheet:
    def __init__(self, transaction: Transaction, members: list[Person], days: list[Day], now: datetime) -> None:
        self._transaction, self._members, self._days = transaction, members, days
        self._span, self._is_kept = (days[0].start, days[-1].end), visits.is_kept(transaction, now)
        self._oldest_kept, self._coverage = visits.oldest_kept(transaction, now), Coverage(transaction, self._span, now)
        self._only = members[0].id if len(members) == 1 else None
        joined = sa.select(*schema.people.c["id", "joined"]).where(*self._theirs(schema.people.c.id))
        self._joined = {row.id: row.joined for row in transaction.execute(joined)}
        excuses = visits.ROWS.where(IS_BY_HAND, IS_EXCUSED, _LOG.excused_to >= days[0].date, self._is_kept)
        excuses = excuses.where(*self._theirs(_LOG.person_id))
        self._excuses = [(row.excused_from, row.excused_to, Visit(*row)) for row in transaction.execute(excuses)]
        self._past_expiries = defaultdict[int, list[tuple[datetime, date | None]]](list)
        query = past_expiries.select().where(past_expiries.c.until >= self._span[0]).order_by(past_expiries.c.until)
        for person_id, until, expiry in transaction.execute(query):
            self._past_expiries[person_id].append((until, expiry))
        with_a_direction = schema.cameras.select().where(schema.cameras.c.direction.is_not(None))
        self._has_directions = transaction.execute(with_a_direction).first() is not None
        self.notes: list[str] = []

    def rows(self) -> Iterator[AttendanceRow]:
        for day, seen in self._visits_by_day(self._days):
            yield from self._rows_of(day, seen)
        if self._coverage.lacks_opening_hours:
            self.notes.insert(0, _NO_HOURS)

    def _visits_by_day(self, days: list[Day]) -> Iterator[tuple[Day, dict[int, list[Seen]]]]:
        """Each person's, in order. A visit across the start of a day counts for both days."""
        query = _SEEN.where(*self._theirs(_LOG.person_id))
        query = query.where(self._is_kept) if days[0].start < self._oldest_kept else query
        # The function keeps the database from taking the index of the times, and so from reading all earlier rows.
        began_before = sa.func.coalesce(_LOG.time, _LOG.time) < days[0].start
        lasting = sorted(
            self._read(query.where(_LOG.last_seen >= days[0].start, began_before)), key=lambda one: one[1][0]
        )
        for day in days:
            of_the_day = self._read(query.where(_LOG.time >= day.start, _LOG.time < day.end).order_by(_LOG.time))
            found, lasting, seen = chain(lasting, of_the_day), [], defaultdict(list)
            for person_id, visit in found:
                seen[person_id].append(visit)
                if visit[1] >= day.end:
                    lasting.append((person_id, visit))
            yield day, seen

    def _read(self, query: sa.Executable) -> Iterator[tuple[int, Seen]]:
        for rows in self._transaction.execute(query).partitions(100):
            for person_id, first, last, direction, key, camera, reason in rows:
                yield (
                    person_id,
                    (_EPOCH + (first - _NAIVE_EPOCH), _EPOCH + (last - _NAIVE_EPOCH), direction, key, camera, reason),
                )

    def _rows_of(self, day: Day, seen: dict[int, list[Seen]]) -> Iterator[AttendanceRow]:
        refused, open_times = self._refusals(day), self._coverage.open_times(day)
        excuses = {excuse.id: excuse.mark for first, last, excuse in self._excuses if first <= day.date <= last}
        usual = self._verdict(day) if open_times else None
        if note := usual.note if usual else _CLOSED if len(self._days) == 1 else None:
            self.notes.append(f"{day.date}: {note}")
        at_doors = self._coverage.verdicts_at_doors(day) if usual and usual.status == "absent" else {}
        untold = {verdict.note for verdict in at_doors.values()}
        for person in self._members:
            refusal = refused.get(person.id)
            if own := seen.get(person.id):
                stay = stay_of(own, day, has_directions=self._has_directions)
                yield _present(day, person, own, stay, refusal, usual.note if usual else None)
            elif open_times and (excuse := excuses.get(person.id)):
                note = f"{refusal} {excuse}" if refusal else excuse
                yield AttendanceRow(day.date, person, "excused", note=note, by="hand", refused=bool(refusal))
            elif refusal:
                yield AttendanceRow(day.date, person, "not_seen", note=refusal, refused=True)
            elif usual and self._joined[person.id] < day.end and self._is_valid(person, day, day.end):
                status, note = self._own_verdict(person, day, open_times[0][0], at_doors, usual)
                if note in untold:
                    untold.remove(note)
                    self.notes.append(f"{day.date}: {note}")
                yield AttendanceRow(day.date, person, status, None, None, note)

    def _verdict(self, day: Day) -> Verdict:
        """It is the same whoever is asked about."""

        def has_any(*conditions: sa.ColumnElement[bool]) -> bool:
            of_the_day = sa.select(_LOG.id).where(_LOG.time >= day.start, _LOG.time < day.end, ~IS_EXCUSED, *conditions)
            return self._transaction.execute(of_the_day.limit(1)).first() is not None

        verdict = self._coverage.verdict(day, was_the_desk_used=lambda: has_any(IS_BY_HAND))
        if verdict != ABSENT or has_any():
            return verdict
        members = sa.select(schema.people.c.id).where(schema.people.c.joined < day.start).limit(_TOO_MANY_TO_BE_ABSENT)
        is_implausible = len(self._transaction.execute(members).all()) == _TOO_MANY_TO_BE_ABSENT
        return Verdict("not_seen" if is_implausible and not self._coverage.is_assumed(day) else "absent", _NOBODY)

    def _own_verdict(
        self, person: Person, day: Day, opens: datetime, at_doors: dict[int, Verdict], usual: Verdict
    ) -> Verdict:
        if usual.status != "absent":
            return usual
        if self._joined[person.id] > opens:
            return Verdict("not_seen", "Enrolled only during this day.")
        if not self._is_valid(person, day, opens):
            return Verdict("not_seen", "Renewed only during this day.")
        return at_doors.get(person.id, usual)

    def _is_valid(self, person: Person, day: Day, as_of: datetime) -> bool:
        """By the last day that they had then, so that no later edit changes it."""
        expiry = person.expiry
        if past := self._past_expiries.get(person.id):
            expiry = next((expiry for until, expiry in past if until >= as_of), person.expiry)
        return expiry is None or not has_expired(expiry, day.date)

    def _theirs(self, person_id: sa.Column[int]) -> list[sa.ColumnElement[bool]]:
        """One person's page must not read everybody's month."""
        return [person_id == self._only] if self._only else []

    def _refusals(self, day: Day) -> dict[int, str]:
        """Each person's first."""
        query = refusals.select().where(refusals.c.time >= max(day.start, self._oldest_kept), refusals.c.time < day.end)
        return {
            person_id: f"Refused at {camera or 'the door'} at {day.clock(time)}: {_REFUSALS.get(outcome, outcome)}."
            for person_id, time, camera, outcome in self._transaction.execute(query.order_by(refusals.c.time.desc()))
        }


def _present(
    day: Day, person: Person, seen: list[Seen], stay: Stay, refusal: str | None, note: str | None
) -> AttendanceRow:
    first_in, last_out, hours, missing = stay
    marks = [mark_of(key, reason) for _, _, _, key, _, reason in seen if key]
    if marks or missing or refusal:
        note = " ".join(filter(None, (*missing, refusal, "; ".join(dict.fromkeys(marks)))))
    by: MadeBy = "hand" if marks else "camera"
    return AttendanceRow(day.date, person, "present", first_in, last_out, note, by, hours, bool(missing), bool(refusal))


def _look_like_night_shifts(rows: list[AttendanceRow]) -> bool:
    """Whether many days end late and go on early, or hold only an early and a late sighting."""
    evenings, nightly, present = dict[int, date](), 0, 0
    for row in rows:
        if row.status == "present":
            first, last = row.first_in or row.last_out, row.last_out or row.first_in
            if first is None or last is None:
                continue
            is_early, present = first.hour < 9, present + 1
            follows_an_evening = is_early and last.hour < 9 and evenings.get(row.person.id) == row.day - _ONE_DAY
            nightly += follows_an_evening or (is_early and last - first >= _NO_DAYS_WORK)
            if first.hour >= 19:
                evenings[row.person.id] = row.day
    return nightly > 0 and nightly >= _NIGHTLY_SHARE * present
