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
        self._transaction = transaction
        self._logged = visits.periods(transaction, now)
        self._hours = _opening_hours_of(transaction.settings.open)
        changes = transaction.execute(past_hours.select().order_by(past_hours.c.until))
        self._past_hours = [(until, _opening_hours_of(hours)) for until, hours in changes]

        added = transaction.execute(sa.select(*cameras.c["name", "added"]))
        self._set_up: list[tuple[str, Interval]] = [(name, (since or visits.ALWAYS, now)) for name, since in added]
        self._by_camera: defaultdict[str | None, list[Interval]] = defaultdict(list)
        self._assumed: list[Interval] = []
        earliest = span[0] - visits.LOOK_BACK - timedelta(days=2)
        for camera, start, end, state in transaction.execute(watches.select().where(watches.c.end >= earliest)):
            is_still_on = state == "running" and now - end < timedelta(seconds=2 * NOTED_EVERY_SECONDS)
            if state == "removed":
                self._set_up.append((camera, (start, end)))
            elif start < span[1]:
                uptimes = self._assumed if state == "assumed" else self._by_camera[camera]
                uptimes.append((start, max(end, now) if is_still_on else end))
        self._watched = joined(chain(self._assumed, *self._by_camera.values()), _UNNOTICED)
        self.lacks_opening_hours = False
        """Whether no opening hours are set and some day began unwatched, as with a kiosk that is off at night."""

    def open_times(self, day: Day) -> list[Interval]:
        whole = [(day.start, day.end)]
        hours = self._hours_on(day)
        return common(whole, joined(hours.around(day.date, day.zone))) if hours else whole

    def _hours_on(self, day: Day) -> OpeningHours | None:
        """Return the opening hours that applied on that day.

        Hours apply from the day on which they are set. A closed day names its date, so it may be added afterwards.
        """
        if self._hours and day.date in self._hours.closed:
            return self._hours
        for until, hours in self._past_hours:
            if until >= day.end:
                return hours
        return self._hours

    def is_assumed(self, day: Day) -> bool:
        """Return whether the day is from before camera uptime was recorded."""
        return bool(common([(day.start, day.end)], self._assumed))

    def verdict(self, day: Day, *, was_the_desk_used: Callable[[], bool]) -> Verdict:
        """Return the status of people without a visit, for a day that has open times."""
        wanted = self.open_times(day)
        logged = common(wanted, self._logged)
        if not logged:
            return Verdict("unknown", "The log was off, or this day is no longer kept.")
        if logged != wanted:
            return Verdict("not_seen", f"The log covers only {day.in_words(logged)}.")
        if not self._has_cameras(day) and was_the_desk_used():
            return ABSENT
        gaps = _gaps(wanted, self._watched)
        if not gaps:
            return ABSENT
        was_never_watched = gaps == wanted
        if self._hours is None and not was_never_watched and gaps[0][0] == day.start:
            self.lacks_opening_hours = True
        status: Status = "unknown" if was_never_watched else "not_seen"
        return Verdict(status, f"No camera was watching from {day.in_words(gaps)}.")

    def verdicts_by_camera(self, day: Day) -> dict[int, Verdict]:
        """Return verdicts, by person id, for those whose usual camera was down on a day that other cameras covered."""
        verdicts: dict[int, Verdict] = {}
        existing = {name for name, lifetime in self._set_up if common([lifetime], [(day.start, day.end)])}
        for camera in sorted(existing):
            watched = joined(self._by_camera[camera] + self._assumed, _UNNOTICED)
            if gaps := _gaps(self.open_times(day), watched):
                note = f"Their usual camera, {camera}, was not watching from {day.in_words(gaps)}."
                verdicts |= dict.fromkeys(self._users_of(camera, day), Verdict("not_seen", note))
        return verdicts

    def _users_of(self, camera: str, day: Day) -> Sequence[int]:
        """Return the ids of the people whom the camera logged in its last week of watching.

        If any visit of that week was at an entrance, only visits at entrances count.
        """
        last_watch = sa.select(sa.func.max(watches.c.end)).filter_by(camera=camera).where(watches.c.start < day.start)
        end = self._transaction.execute(last_watch.where(watches.c.state != "removed")).scalar()
        if end is None:
            return []
        end = min(end, day.start)
        log = schema.visits.c
        of_the_week = sa.select(log.person_id).where(log.time.between(end - visits.LOOK_BACK, end))
        at_entrances = of_the_week.where(log.direction == "in")
        has_entrances = self._transaction.execute(at_entrances.limit(1)).first() is not None
        counted = at_entrances if has_entrances else of_the_week
        return self._transaction.execute(counted.where(log.camera == camera).distinct()).scalars().all()

    def _has_cameras(self, day: Day) -> bool:
        """Return whether any camera was in use. Without one, the desk counts as watching on days when it was used."""
        is_set_up = common([(day.start, day.end)], [lifetime for _, lifetime in self._set_up])
        return bool(is_set_up or common([(day.start - visits.LOOK_BACK, day.end)], self._watched))


def _opening_hours_of(text: str | None) -> OpeningHours | None:
    return OpeningHours.of(text) if text else None


def _gaps(wanted: list[Interval], watched: list[Interval]) -> list[Interval]:
    """Return the unwatched parts of `wanted`. Brief gaps are ignored, unless nothing was watched at all."""
    gaps = uncovered(wanted, watched)
    if gaps == wanted:
        return gaps
    return [(start, end) for start, end in gaps if end - start > _UNNOTICED]
