"""Visits that a human enters or corrects, and excused absences. None of them makes an event."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from facesim.database.schema import IS_EXCUSED
from facesim.database.schema import visits as log
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError
from facesim.frontdesk import visits
from facesim.frontdesk.visit import Visit
from facesim.gallery import people
from facesim.gallery.store import Store
from facesim.person import Person, Who, clean_reason
from facesim.spans import Moment, moment_or_day, start_of
from facesim.words import counted

Admit = Callable[[Person, date], None]
"""A check that raises an error if the person may not be checked in on that day."""
_MAX_EXCUSED = timedelta(days=366)
# A shift of a whole day fits, with its handover. A mistyped month does not.
_MAX_VISIT_HOURS = 36
# A client that sends its current time may have a clock that is a little ahead.
_CLOCK_SLACK = timedelta(seconds=30)


class AlreadyLoggedError(ConflictError):
    def __init__(self, visit: Visit) -> None:
        state = "excused" if visit.excused else "checked in"
        super().__init__(f"{visit.name!r} is already {state} for that time.", flags=f"That is visit {visit.visit_id}.")
        self.visit = visit


@dataclass(frozen=True)
class Period:
    """The time that a visit or an excused absence covers."""

    start: datetime
    end: datetime
    first_day: date
    last_day: date
    excused: bool

    @classmethod
    def of(cls, at: Moment | None, until: Moment | None, zone: tzinfo, *, excused: bool = False) -> "Period":
        """Parse and validate a period. By default a visit is now, and an absence today.

        Only an excused absence may end in the future.
        """
        now = datetime.now(UTC).astimezone(zone)
        first = now if at is None else moment_or_day(at, zone, now.date())
        first_day = _day_of(first, zone)
        last = first if until is None else moment_or_day(until, zone, first_day)
        last_day = _day_of(last, zone)
        if at is None and until is not None and not excused:
            raise InvalidInputError("A visit that has an end needs a start too.")
        if excused:
            first = start_of(first_day, zone)
            last = start_of(last_day + timedelta(days=1), zone) - timedelta(seconds=1)
        if not (isinstance(first, datetime) and isinstance(last, datetime)):
            raise InvalidInputError(f"A visit needs its time of day too, as in {first_day}T08:30.")
        start = first.astimezone(UTC)
        end = last.astimezone(UTC)
        if end < start:
            raise InvalidInputError("That ends before it starts.")
        must_be_past = start if excused else end
        if must_be_past > now + _CLOCK_SLACK:
            raise InvalidInputError(f"That time is in the future: it is {now:%Y-%m-%d %H:%M} now.")
        if excused and end - start > _MAX_EXCUSED:
            raise InvalidInputError(f"An absence is excused for up to {_MAX_EXCUSED.days} days at a time.")
        if not excused:
            end = min(end, now)
        return cls(min(start, now), end, first_day, last_day, excused)

    def check_length(self) -> None:
        hours = (self.end - self.start) / timedelta(hours=1)
        if hours > _MAX_VISIT_HOURS and not self.excused:
            raise InvalidInputError(
                f"That is {hours:,.0f} hours, and a visit lasts up to {_MAX_VISIT_HOURS}. Check both dates. "
                "Enter a longer stay day by day."
            )

    @property
    def columns(self) -> dict[str, Any]:
        return {
            "time": self.start,
            "last_seen": self.end,
            "excused_from": self.first_day if self.excused else None,
            "excused_to": self.last_day if self.excused else None,
        }


def _day_of(moment: date | datetime, zone: tzinfo) -> date:
    return moment.astimezone(zone).date() if isinstance(moment, datetime) else moment


def check_in(
    store: Store, who: Who, period: Period, admit: Admit, camera: str | None, reason: str | None, score: float | None
) -> Visit:
    row = period.columns | {"camera": camera, "score": score, "key": store.caller.name, "reason": clean_reason(reason)}
    store.caller.require("desk")
    period.check_length()
    with store.writing() as transaction:
        if not transaction.settings.log:
            raise ConflictError(
                "The log is off, so nobody can be checked in. The owner can turn it on.",
                flags="The command is `facesim gallery settings --log`.",
            )
        person = people.get(transaction, who)
        admit(person, period.first_day)
        _check_fits(transaction, person, period, camera)
        visit_id = visits.insert(transaction, row | {"person_id": person.id})
        transaction.record(
            "checked_in", person.id, f"visit {visit_id}", "excused an absence" if period.excused else None
        )
        return visits.get(transaction, visit_id)


def correct(
    store: Store,
    visit_id: int,
    who: Who | None,
    times: tuple[Moment | None, Moment | None],
    reason: str | None,
    zone: tzinfo,
    admit: Admit,
) -> Visit:
    """Correct a visit. What is None stays as it is. With another person or time, the visit counts as made by hand."""
    store.caller.require("desk")
    with store.writing() as transaction:
        old = visits.get(transaction, visit_id)
        person = people.get(transaction, old.id if who is None else who)
        period = _corrected(old, *times, zone)

        # The new column values, by the word that the history uses for the change.
        changes: dict[str, dict[str, Any]] = {}
        if person.id != old.id:
            changes["person"] = {"person_id": person.id, "score": None}
        if any(times) and _differs(period, old):
            changes["time"] = period.columns
        if reason is not None and clean_reason(reason) != old.reason:
            changes["reason"] = {"reason": clean_reason(reason)}
        if not changes:
            return old

        if "time" in changes:
            period.check_length()
        is_moved = "person" in changes or "time" in changes
        if is_moved:
            admit(person, period.first_day)
            _check_fits(transaction, person, period, old.camera, other_than=visit_id)

        changed = ", ".join(changes)
        for person_id in dict.fromkeys([old.id, person.id]):
            transaction.record("corrected_visit", person_id, f"visit {visit_id}: {changed}")
        values: dict[str, Any] = {}
        for columns in changes.values():
            values |= columns
        if old.key or is_moved:
            values["key"] = store.caller.name
        transaction.execute(log.update().where(log.c.id == visit_id), values)
        if "person" in changes:
            visits.erase_photos_of(transaction, old)
        if "reason" in changes and old.reason:
            transaction.note_overwritten_text(log)
        return visits.get(transaction, visit_id)


def _corrected(visit: Visit, at: Moment | None, until: Moment | None, zone: tzinfo) -> Period:
    """Return the visit's new period. A single moment, or an excuse for one day, stays so when its start is moved."""
    old_start, old_end = visit.times_in(zone)
    start = old_start if at is None else moment_or_day(at, zone, old_start.date())
    if visit.excused:
        is_a_moment = visit.excused_from == visit.excused_to
    else:
        is_a_moment = visit.last_seen - visit.time < visits.VISIT_GAP
    end: Moment | None
    if until is not None:
        end = until
    elif at is not None and is_a_moment:
        end = None
    else:
        end = old_end
    return Period.of(start, end, zone, excused=visit.excused)


def _differs(period: Period, visit: Visit) -> bool:
    if visit.excused:
        return (period.first_day, period.last_day) != (visit.excused_from, visit.excused_to)
    return (period.start, period.end) != (visit.time, visit.last_seen)


def _check_fits(
    transaction: Transaction, person: Person, period: Period, camera: str | None, other_than: int = 0
) -> None:
    """Refuse an entry that is older than the retention, or that the log already has, as after a double click."""
    if period.end < visits.oldest_kept(transaction, datetime.now(UTC)):
        days = counted(transaction.settings.log_days, "day")
        raise InvalidInputError(f"That is longer ago than the {days} for which the log is kept.")
    if period.excused:
        covers = [log.c.excused_from <= period.first_day, log.c.excused_to >= period.last_day]
    else:
        gap = visits.VISIT_GAP
        covers = [~IS_EXCUSED, log.c.time < period.start + gap, log.c.last_seen > period.end - gap]
        if camera:
            covers.append(log.c.camera.is_(None) | (log.c.camera == camera))
    query = visits.ROWS.where(log.c.person_id == person.id, log.c.id != other_than, *covers)
    if row := transaction.execute(query.limit(1)).first():
        raise AlreadyLoggedError(Visit(*row))
