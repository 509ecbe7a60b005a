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

MAX_DAYS = 366
MAX_ROWS = 1_000_000
# If none of this many people comes, it is probably a holiday, or the camera faces the wall.
_TOO_MANY_TO_BE_ABSENT = 10
_NOBODY = "Nobody at all was logged. Check whether you were closed or the camera's view was blocked."
_CLOSED = "Outside the opening hours, so nobody is absent."
_NO_HOURS = "No opening hours are set, so nobody is marked absent unless a camera runs day and night."
_NIGHT_SHIFTS = "These look like night shifts, which are split at midnight. Set the day to start at about 18:00."
_NIGHTLY_SHARE = 0.1
_ONE_DAY = timedelta(days=1)
_LONGER_THAN_A_SHIFT = timedelta(hours=14)
_REFUSALS = {"expired": "expired", "not_allowed": "not allowed there"}
_LOG = schema.visits.c
# Times are read without a zone, and are made UTC by adding their distance from an epoch. For a million rows, that is
# several times faster than the conversion in the column's type.
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(2000, 1, 1)
_SEEN = sa.select(
    _LOG.person_id,
    *(sa.type_coerce(column, sa.DateTime) for column in _LOG["time", "last_seen"]),
    *_LOG["direction", "key", "camera", "reason"],
).where(~IS_EXCUSED)


def attendance(
    transaction: Transaction, span: Span, group: str | None, person: Person | None, day_starts: time
) -> Attendance:
    """Return the attendance sheet of a span. Without a start, that is its last day. Without an end, it ends now."""
    zone = span.zone
    now = datetime.now(UTC)
    end = min(span.end or now, now)
    start = span.start or start_of_day(day_of(end - timedelta.resolution, zone, day_starts), zone, day_starts)
    if start >= end:
        raise InvalidInputError("That period is in the future.")
    if end - start > timedelta(days=MAX_DAYS):
        raise InvalidInputError(f"Attendance covers up to {MAX_DAYS} days at a time.")
    days = list(days_between(start, end, zone, day_starts))
    wanted = listing.Filter(group=group, person=person)
    people = listing.count(transaction, wanted)
    if people * len(days) > MAX_ROWS:
        raise InvalidInputError(f"That is over {MAX_ROWS:,} rows. Choose fewer days, or a group.")
    if group is not None and not people:
        subject = f"{person.name!r} is not" if person else "Nobody is"
        raise NotFoundError(f"{subject} in the group {group!r}.")
    sheet = _Sheet(transaction, list(listing.page(transaction, wanted)), days, now)
    rows = list(sheet.rows())
    if day_starts == time() and _look_like_night_shifts(rows):
        sheet.notes.insert(0, _NIGHT_SHIFTS)
    if days[-1].end == now and any(row.day == days[-1].date and row.status == "absent" for row in rows[-people:]):
        sheet.notes.append(f"{days[-1].date}: This is the day so far. People marked absent may still come.")
    clock_changes = frozenset(day.date for day in days if day.offset is None)
    return Attendance(rows, zone, sheet.notes, [day.date for day in days], day_starts, clock_changes)


class _Sheet:
    """Builds the rows of an attendance sheet, and collects its notes on the way."""

    def __init__(self, transaction: Transaction, members: list[Person], days: list[Day], now: datetime) -> None:
        self._transaction = transaction
        self._members = members
        self._days = days
        self._span = (days[0].start, days[-1].end)
        self._is_kept = visits.is_kept(transaction, now)
        self._oldest_kept = visits.oldest_kept(transaction, now)
        self._coverage = Coverage(transaction, self._span, now)
        self._only_person_id = members[0].id if len(members) == 1 else None

        joined = sa.select(*schema.people.c["id", "joined"]).where(*self._person_filter(schema.people.c.id))
        self._joined = {row.id: row.joined for row in transaction.execute(joined)}

        excuses = visits.ROWS.where(IS_BY_HAND, IS_EXCUSED, _LOG.excused_to >= days[0].date, self._is_kept)
        excuses = excuses.where(*self._person_filter(_LOG.person_id))
        self._excuses = [(row.excused_from, row.excused_to, Visit(*row)) for row in transaction.execute(excuses)]

        self._past_expiries: defaultdict[int, list[tuple[datetime, date | None]]] = defaultdict(list)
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
        """Yield each day with its visits by person id, in order. A visit across the start of a day counts for both."""
        query = _SEEN.where(*self._person_filter(_LOG.person_id))
        if days[0].start < self._oldest_kept:
            query = query.where(self._is_kept)
        # `coalesce` keeps the database from using the index on `time`, with which it would read all earlier rows.
        began_before = sa.func.coalesce(_LOG.time, _LOG.time) < days[0].start
        ongoing = query.where(_LOG.last_seen >= days[0].start, began_before)
        carried_over = sorted(self._read(ongoing), key=_start_of_visit)
        for day in days:
            of_the_day = self._read(query.where(_LOG.time >= day.start, _LOG.time < day.end).order_by(_LOG.time))
            found = chain(carried_over, of_the_day)
            carried_over = []
            seen = defaultdict(list)
            for person_id, visit in found:
                seen[person_id].append(visit)
                if visit[1] >= day.end:
                    carried_over.append((person_id, visit))
            yield day, seen

    def _read(self, query: sa.Executable) -> Iterator[tuple[int, Seen]]:
        for rows in self._transaction.execute(query).partitions(100):
            for person_id, first, last, direction, key, camera, reason in rows:
                first_seen = _EPOCH + (first - _NAIVE_EPOCH)
                last_seen = _EPOCH + (last - _NAIVE_EPOCH)
                yield person_id, (first_seen, last_seen, direction, key, camera, reason)

    def _rows_of(self, day: Day, seen: dict[int, list[Seen]]) -> Iterator[AttendanceRow]:
        refused = self._refusals(day)
        open_times = self._coverage.open_times(day)
        excuses = {excuse.id: excuse.mark for first, last, excuse in self._excuses if first <= day.date <= last}
        day_verdict = self._verdict(day) if open_times else None
        day_note = day_verdict.note if day_verdict else None
        if day_note:
            self.notes.append(f"{day.date}: {day_note}")
        elif day_verdict is None and len(self._days) == 1:
            self.notes.append(f"{day.date}: {_CLOSED}")

        camera_verdicts: dict[int, Verdict] = {}
        if day_verdict and day_verdict.status == "absent":
            camera_verdicts = self._coverage.verdicts_by_camera(day)
        # A camera's downtime gets a note on the sheet only once, and only if it affects somebody's row.
        unreported_notes = {verdict.note for verdict in camera_verdicts.values()}

        for person in self._members:
            refusal = refused.get(person.id)
            if person_visits := seen.get(person.id):
                stay = stay_of(person_visits, day, has_directions=self._has_directions)
                yield _present(day, person, person_visits, stay, refusal, excuses.get(person.id), day_note)
            elif open_times and (excuse := excuses.get(person.id)):
                excuse_note = f"{refusal} {excuse}" if refusal else excuse
                yield AttendanceRow(day.date, person, "excused", note=excuse_note, by="hand", refused=bool(refusal))
            elif refusal:
                yield AttendanceRow(day.date, person, "not_seen", note=refusal, refused=True)
            elif day_verdict and self._joined[person.id] < day.end and self._is_valid(person, day, day.end):
                status, note = self._verdict_for_person(person, day, open_times[0][0], camera_verdicts, day_verdict)
                if note in unreported_notes:
                    unreported_notes.remove(note)
                    self.notes.append(f"{day.date}: {note}")
                yield AttendanceRow(day.date, person, status, None, None, note)

    def _verdict(self, day: Day) -> Verdict:
        """Return the day's verdict for people without a visit. It does not depend on who is on the sheet."""

        def has_any(*conditions: sa.ColumnElement[bool]) -> bool:
            of_the_day = sa.select(_LOG.id).where(_LOG.time >= day.start, _LOG.time < day.end, ~IS_EXCUSED, *conditions)
            return self._transaction.execute(of_the_day.limit(1)).first() is not None

        verdict = self._coverage.verdict(day, was_the_desk_used=lambda: has_any(IS_BY_HAND))
        if verdict != ABSENT or has_any():
            return verdict
        members = sa.select(schema.people.c.id).where(schema.people.c.joined < day.start).limit(_TOO_MANY_TO_BE_ABSENT)
        is_implausible = len(self._transaction.execute(members).all()) == _TOO_MANY_TO_BE_ABSENT
        if is_implausible and not self._coverage.is_assumed(day):
            return Verdict("not_seen", _NOBODY)
        return Verdict("absent", _NOBODY)

    def _verdict_for_person(
        self, person: Person, day: Day, opens: datetime, camera_verdicts: dict[int, Verdict], day_verdict: Verdict
    ) -> Verdict:
        if day_verdict.status != "absent":
            return day_verdict
        if self._joined[person.id] > opens:
            return Verdict("not_seen", "Enrolled after this day's opening time.")
        if not self._is_valid(person, day, opens):
            return Verdict("not_seen", "Renewed after this day's opening time.")
        return camera_verdicts.get(person.id, day_verdict)

    def _is_valid(self, person: Person, day: Day, as_of: datetime) -> bool:
        """Return whether the person had not expired, by their expiry date at `as_of`, so later edits change nothing."""
        expiry = person.expiry
        if past := self._past_expiries.get(person.id):
            expiry = next((expiry for until, expiry in past if until >= as_of), person.expiry)
        return expiry is None or not has_expired(expiry, day.date)

    def _person_filter(self, person_id: sa.Column[int]) -> list[sa.ColumnElement[bool]]:
        """Return the condition that keeps the sheet of a single person from reading everybody's visits."""
        return [person_id == self._only_person_id] if self._only_person_id else []

    def _refusals(self, day: Day) -> dict[int, str]:
        """Return a note on each person's first refusal of the day, by person id."""
        query = refusals.select().where(refusals.c.time >= max(day.start, self._oldest_kept), refusals.c.time < day.end)
        return {
            person_id: f"Refused at {camera or 'the door'} at {day.clock(time)}: {_REFUSALS.get(outcome, outcome)}."
            for person_id, time, camera, outcome in self._transaction.execute(query.order_by(refusals.c.time.desc()))
        }


def _start_of_visit(row: tuple[int, Seen]) -> datetime:
    _, visit = row
    return visit[0]


def _present(
    day: Day, person: Person, seen: list[Seen], stay: Stay, refusal: str | None, excuse: str | None, note: str | None
) -> AttendanceRow:
    first_in, last_out, hours, missing = stay
    marks = [mark_of(key, reason) for _, _, _, key, _, reason in seen if key]
    if marks or missing or refusal or excuse:
        all_marks = [*marks, excuse] if excuse else marks
        distinct_marks = "; ".join(dict.fromkeys(all_marks))
        note = " ".join([part for part in (*missing, refusal, distinct_marks) if part])
    by: MadeBy = "hand" if marks else "camera"
    return AttendanceRow(
        day.date, person, "present", first_in, last_out, note, by, hours, bool(missing), bool(refusal), bool(excuse)
    )


def _look_like_night_shifts(rows: list[AttendanceRow]) -> bool:
    """Return whether many days end late and go on early, or hold only an early and a late sighting."""
    last_evening: dict[int, date] = {}
    night_rows = 0
    present_rows = 0
    for row in rows:
        if row.status != "present":
            continue
        first = row.first_in or row.last_out
        last = row.last_out or row.first_in
        if first is None or last is None:
            continue
        present_rows += 1
        is_early = first.hour < 9
        follows_an_evening = is_early and last.hour < 9 and last_evening.get(row.person.id) == row.day - _ONE_DAY
        if follows_an_evening or (is_early and last - first >= _LONGER_THAN_A_SHIFT):
            night_rows += 1
        if first.hour >= 19:
            last_evening[row.person.id] = row.day
    return night_rows > 0 and night_rows >= _NIGHTLY_SHARE * present_rows
