"""From one person's visits on one day to when they came and went, and their hours. Nothing is guessed."""

from datetime import datetime, timedelta
from typing import NamedTuple

from facesim.gallery.attendance.days import Day, Interval, joined
from facesim.gallery.records import Direction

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


def stay_of(visits: list[Seen], day: Day) -> Stay:
    """The `visits` are in order."""
    first = last = visits[0][0]
    for _, last_seen, direction, _, _, _ in visits:
        if direction:
            return _by_directions(visits, day)
        if last_seen > last:
            last = last_seen
    first, last = first if first > day.start else day.start, last if last < day.end else day.end
    return Stay(day.local(first), _local_end(last, day), round((last - first).total_seconds() / 36) / 100)


def _by_directions(visits: list[Seen], day: Day) -> Stay:
    # A span that a human entered is a whole stay, and settles the doubts that lie within it.
    spans = joined((time, last_seen) for time, last_seen, _, key, *_ in visits if key and last_seen > time)
    stays, entered, at_the_door, lone_entries, lone_exits = list(spans), None, None, [], []
    for time, last_seen, direction, key, _, _ in visits:
        is_lingering = at_the_door is not None and time - at_the_door <= _LINGERING
        if direction == "out":
            if entered is not None:
                stays.append((entered, last_seen))
            elif is_lingering and stays and stays[-1][1] == at_the_door:
                stays[-1] = stays[-1][0], last_seen
            elif not is_lingering:
                lone_exits.append(time)
            entered, at_the_door = None, last_seen
        elif direction == "in" or (key and entered is None and last_seen == time):
            if entered is not None and not is_lingering:
                lone_entries.append(entered)
            entered, at_the_door = entered if entered is not None and is_lingering else time, last_seen
    lone_entries += [entered] if entered else []
    lone_entries, lone_exits = ([one for one in own if not _is_near(one, spans)] for own in (lone_entries, lone_exits))
    whole = [(max(start, day.start), min(end, day.end)) for start, end in joined(stays)]
    first = min([*(start for start, _ in whole), *lone_entries], default=None)
    last = max([*(end for _, end in whole), *lone_exits], default=None)
    is_first_known = first is not None and all(first < one for one in lone_exits)
    is_last_known = last is not None and all(one < last for one in lone_entries)
    return Stay(
        day.local(max(first, day.start)) if first and is_first_known else None,
        _local_end(last, day) if last and is_last_known else None,
        round(sum((end - start).total_seconds() for start, end in whole) / 3600, 2) if whole else None,
        (
            *(f"No entry before the exit at {day.clock(one)}." for one in lone_exits),
            *(f"No exit after the entry at {day.clock(one)}." for one in lone_entries),
        ),
    )


def _is_near(moment: datetime, spans: list[Interval]) -> bool:
    return any(start - _LINGERING <= moment <= end + _LINGERING for start, end in spans)


def _local_end(moment: datetime, day: Day) -> datetime:
    return day.local(moment if moment < day.end else day.end - timedelta.resolution)
