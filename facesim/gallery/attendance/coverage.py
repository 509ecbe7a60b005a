"""Whether somebody who has no visit on a day may be called absent."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

import sqlalchemy as sa

from facesim.gallery import visits
from facesim.gallery.attendance import Status
from facesim.gallery.attendance.days import Day, Interval, common, joined, uncovered
from facesim.gallery.database.schema import cameras, watches
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.opening import OpeningHours

NOTED_EVERY_SECONDS = 30
# A kiosk that reloads is away for about this long, and somebody who stood before it meanwhile is still there.
_UNNOTICED = timedelta(seconds=10)


class Verdict(NamedTuple):
    status: Status
    note: str | None = None


ABSENT = Verdict("absent")


class Coverage:
    """When the log was on, and when each camera watched, from a week before the `span` on."""

    def __init__(self, transaction: Transaction, span: Interval, now: datetime) -> None:
        self._logged, hours = visits.periods(transaction, now), transaction.settings.open
        self._hours = OpeningHours.of(hours) if hours else None
        self._by_camera, self._assumed = defaultdict[str | None, list[Interval]](list), list[Interval]()
        query = watches.select().where(watches.c.end >= span[0] - visits.LOOK_BACK - timedelta(days=2))
        for camera, start, end, state in transaction.execute(query.where(watches.c.start < span[1])):
            is_still_on = state == "running" and now - end < timedelta(seconds=2 * NOTED_EVERY_SECONDS)
            own = self._assumed if state == "assumed" else self._by_camera[camera]
            own.append((start, max(end, now) if is_still_on else end))
        self._watched = joined(chain(self._assumed, *self._by_camera.values()), _UNNOTICED)
        for camera, own in self._by_camera.items():
            self._by_camera[camera] = joined(own + self._assumed, _UNNOTICED)
        self._cameras_added = list(transaction.execute(sa.select(cameras.c.added)).scalars())
        self.lacks_opening_hours = False
        """Whether a verdict has met a day that began unwatched, as with a kiosk that is off at night."""

    @property
    def cameras(self) -> list[str]:
        """The named ones, if there is more than one camera."""
        return [name for name in self._by_camera if name] if len(self._by_camera) > 1 else []

    def open_times(self, day: Day) -> list[Interval]:
        whole = [(day.start, day.end)]
        return common(whole, joined(self._hours.around(day.date, day.zone))) if self._hours else whole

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

    def verdict_at(self, camera: str, day: Day) -> Verdict:
        """For somebody who comes in by this camera, while another one was watching."""
        gaps = _gaps(self.open_times(day), self._by_camera[camera])
        return (
            Verdict("not_seen", f"{camera}, where they come in, was not watching from {day.in_words(gaps)}.")
            if gaps
            else ABSENT
        )

    def _has_cameras(self, day: Day) -> bool:
        """Without any, the desk is all that there is, and it counts as watching on a day on which it was used."""
        is_added = any(added is None or added < day.end for added in self._cameras_added)
        return is_added or bool(common([(day.start - visits.LOOK_BACK, day.end)], self._watched))


def _gaps(wanted: list[Interval], watched: list[Interval]) -> list[Interval]:
    gaps = uncovered(wanted, watched)
    return gaps if gaps == wanted else [(start, end) for start, end in gaps if end - start > _UNNOTICED]
