"""Whether somebody who has no visit on a day may be called absent."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

import sqlalchemy as sa

from facesim.database import schema
from facesim.database.schema import cameras, past_hours, watches
from facesim.database.transaction import Transaction
from facesim.frontdesk import visits
from facesim.frontdesk.attendance import Status
from facesim.frontdesk.attendance.days import Day, Interval, common, joined, uncovered
from facesim.opening_hours import OpeningHours

NOTED_EVERY_SECONDS = 30
# A kiosk that reloads is away for about this long, and somebody who stood before it meanwhile is still there.
_UNNOTICED = timedelta(seconds=10)


class Verdict(NamedTuple):
    status: Status
    note: str | None = None


ABSENT = Verdict("absent")


class Coverage:
    """When the log was on, when each camera was set up, and when it watched."""

    def __init__(self, transaction: Transaction, span: Interval, now: datetime) -> None:
        self._transaction, self._logged = transaction, visits.periods(transaction, now)
        self._hours = OpeningHours.of(hours) if (hours := transaction.settings.open) else None
        changes = transaction.execute(past_hours.select().order_by(past_hours.c.until))
        self._past_hours = [(until, OpeningHours.of(hours) if hours else None) for until, hours in changes]
        self._by_camera, self._assumed = defaultdict[str | None, list[Interval]](list), list[Interval]()
        added = transaction.execute(sa.select(*cameras.c["name", "added"]))
        self._set_up: list[tuple[str, Interval]] = [(name, (since or visits.ALWAYS, now)) for name, since in added]
        earliest = span[0] - visits.LOOK_BACK - timedelta(days=2)
        for camera, start, end, state in transaction.execute(watches.select().where(watches.c.end >= earliest)):
            is_still_on = state == "running" and now - end < timedelta(seconds=2 * NOTED_EVERY_SECONDS)
            if state == "removed":
                self._set_up.append((camera, (start, end)))
            elif start < span[1]:
                own = self._assumed if state == "assumed" else self._by_camera[camera]
                own.append((start, max(end, now) if is_still_on else end))
        self._watched = joined(chain(self._assumed, *self._by_camera.values()), _UNNOTICED)
        self.lacks_opening_hours = False
        """Whether a verdict has met a day that began unwatched, as with a kiosk that is off at night."""

    def open_times(self, day: Day) -> list[Interval]:
        whole = [(day.start, day.end)]
        hours = self._hours_on(day)
        return common(whole, joined(hours.around(day.date, day.zone))) if hours else whole

    def _hours_on(self, day: Day) -> OpeningHours | None:
        """Hours apply from the day on which they are set. A closed day names its date, so it may be added later."""
        if self._hours and day.date in self._hours.closed:
            return self._hours
        return next((hours for until, hours in self._past_hours if until >= day.end), self._hours)

    def is_assumed(self, day: Day) -> bool:
        """Whether the day is from before cameras were tracked."""
        return bool(common([(day.start, day.end)], self._assumed))

    def verdict(self, day: Day, *, was_the_desk_used: Callable[[], bool]) -> Verdict:
        """For a day with open times."""
        wanted = self.open_times(day)
        if not (logged := common(wanted, self._logged)):
            return Verdict("unknown", "The log was off, or is no longer kept.")
        if logged != wanted:
            return Verdict("not_seen", f"The log covers only {day.in_words(logged)}.")
        if not self._has_cameras(day) and was_the_desk_used():
            return ABSENT
        if not (gaps := _gaps(wanted, self._watched)):
            return ABSENT
        self.lacks_opening_hours |= self._hours is None and gaps != wanted and gaps[0][0] == day.start
        return Verdict(
            "unknown" if gaps == wanted else "not_seen", f"No camera was watching from {day.in_words(gaps)}."
        )

    def verdicts_at_doors(self, day: Day) -> dict[int, Verdict]:
        """For a day that some camera watched: the people who use one that did not, by their ids."""
        verdicts: dict[int, Verdict] = {}
        for camera in sorted({name for name, life in self._set_up if common([life], [(day.start, day.end)])}):
            watched = joined(self._by_camera[camera] + self._assumed, _UNNOTICED)
            if gaps := _gaps(self.open_times(day), watched):
                note = f"{camera}, which they use, was not watching from {day.in_words(gaps)}."
                verdicts |= dict.fromkeys(self._users_of(camera, day), Verdict("not_seen", note))
        return verdicts

    def _users_of(self, camera: str, day: Day) -> Sequence[int]:
        """Those whom it logged in its last week of watching. Where there are entrances, no other camera counts."""
        last_watch = sa.select(sa.func.max(watches.c.end)).filter_by(camera=camera).where(watches.c.start < day.start)
        if (end := self._transaction.execute(last_watch.where(watches.c.state != "removed")).scalar()) is None:
            return []
        end, log = min(end, day.start), schema.visits.c
        of_the_week = sa.select(log.person_id).where(log.time.between(end - visits.LOOK_BACK, end))
        at_entrances = of_the_week.where(log.direction == "in")
        counted = at_entrances if self._transaction.execute(at_entrances.limit(1)).first() else of_the_week
        return self._transaction.execute(counted.where(log.camera == camera).distinct()).scalars().all()

    def _has_cameras(self, day: Day) -> bool:
        """Without any, the desk is all that there is, and it counts as watching on a day on which it was used."""
        is_set_up = common([(day.start, day.end)], [life for _, life in self._set_up])
        return bool(is_set_up or common([(day.start - visits.LOOK_BACK, day.end)], self._watched))


def _gaps(wanted: list[Interval], watched: list[Interval]) -> list[Interval]:
    gaps = uncovered(wanted, watched)
    return gaps if gaps == wanted else [(start, end) for start, end in gaps if end - start > _UNNOTICED]
