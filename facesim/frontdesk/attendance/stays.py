"""From one person's visits on one day to when they came and went, and their hours. Nothing is guessed."""

from datetime import datetime, timedelta
from typing import NamedTuple

from facesim.frontdesk.attendance.days import Day, Interval, joined
from facesim.frontdesk.visit import Direction

# Somebody who lingers at a door is seen there several times.
_LINGERING = timedelta(minutes=10)


Seen = tuple[datetime, datetime, Direction | None, str | None, str | None, str | None]
"""A visit's time, last sighting, direction, key, camera and reason.

It is a plain tuple, which the garbage collector stops tracking. A million of a class would keep it busy for seconds.
"""


class Stay(NamedTuple):
    first_in: datetime | None
    last_out: datetime | None
    hours: float | None
    missing: tuple[str, ...] = ()
    """A sentence on each entry and exit that is."""


def stay_of(visits: list[Seen], day: Day, *, has_directions: bool) -> Stay:
    """The `visits` are in order. Where the cameras have directions, a span that was entered by hand is one stay."""
    first = last = visits[0][0]
    for time, last_seen, direction, key, _, _ in visits:
        if direction or (has_directions and key and last_seen > time):
            return _by_directions(visits, day)
        if last_seen > last:
            last = last_seen
    first, last = first if first > day.start else day.start, last if last < day.end else day.end
    return Stay(day.local(first), _local_end(last, day), round((last - first).total_seconds() / 36) / 100)


def _by_directions(visits: list[Seen], day: Day) -> Stay:
    # A span that a human entered is a whole stay, and settles the doubts within it. A corrected passage is none.
    spans = joined(
        (time, last_seen)
        for time, last_seen, direction, key, *_ in visits
        if key and last_seen - time > (_LINGERING if direction else timedelta())
    )
    stays, entries, exits, strays = _paired(visits)
    whole = [(max(start, day.start), min(end, day.end)) for start, end in joined(spans + stays)]
    entries = [one for one in entries if not any(start - _LINGERING <= one < end for start, end in spans)]
    exits = [one for one in exits if not any(start < one <= end + _LINGERING for start, end in spans)]
    strays = [one for one in strays if not any(start - _LINGERING <= one <= end + _LINGERING for start, end in whole)]
    first = min([*(start for start, _ in whole), *entries], default=None)
    last = max([*(end for _, end in whole), *exits], default=None)
    return Stay(
        day.local(max(first, day.start)) if first and all(first < one for one in exits + strays) else None,
        _local_end(last, day) if last and all(one < last for one in entries + strays) else None,
        round(sum((end - start).total_seconds() for start, end in whole) / 3600, 2) if whole else None,
        (
            *(f"No entry before the exit at {day.clock(one)}." for one in exits),
            *(f"No exit after the entry at {day.clock(one)}." for one in entries),
            *(f"No entry before the sighting at {day.clock(one)}." for one in strays[:1]),
        ),
    )


def _paired(visits: list[Seen]) -> tuple[list[Interval], list[datetime], list[datetime], list[datetime]]:
    """The stays, and then the entries, the exits and the other sightings that belong to none."""
    stays, entries, exits, strays = list[Interval](), list[datetime](), list[datetime](), list[datetime]()
    entered = at_the_door = None
    for time, last_seen, direction, key, _, _ in visits:
        is_lingering = at_the_door is not None and time - at_the_door <= _LINGERING
        if direction == "out":
            if entered is not None:
                stays.append((entered, last_seen))
            elif is_lingering and stays and stays[-1][1] == at_the_door:
                stays[-1] = stays[-1][0], last_seen
            elif not is_lingering:
                exits.append(time)
            entered, at_the_door = None, last_seen
        elif direction == "in" or (key and entered is None and last_seen == time):
            if entered is not None and not is_lingering:
                entries.append(entered)
            entered, at_the_door = entered if entered is not None and is_lingering else time, last_seen
        elif entered is None:
            strays.append(time)
    return stays, [*entries, entered] if entered else entries, exits, strays


def _local_end(moment: datetime, day: Day) -> datetime:
    return day.local(moment if moment < day.end else day.end - timedelta.resolution)
