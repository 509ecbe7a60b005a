"""From one person's visits on one day to when they came and went, and their hours. Nothing is guessed."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from facesim.gallery.attendance.days import Day, Interval, joined

# Somebody who lingers at a door is seen there several times.
_LINGERING = timedelta(minutes=10)


class Stay(NamedTuple):
    first_in: datetime | None
    last_out: datetime | None
    hours: float | None
    missing: tuple[str, ...] = ()
    """A sentence on each entry and exit that is."""


def stay_of(visits: list[Any], day: Day) -> Stay:
    """Each of the `visits` has a `time`, a `last_seen`, a `direction` and a `key`. They are in order."""
    first, last, has_directions = max(visits[0].time, day.start), day.start, False
    for visit in visits:
        last, has_directions = max(last, visit.last_seen), has_directions or visit.direction is not None
    if has_directions:
        return _by_directions(visits, day)
    last = min(last, day.end)
    return Stay(day.local(first), _local_end(last, day), round((last - first).total_seconds() / 3600, 2))


def _by_directions(visits: list[Any], day: Day) -> Stay:
    # A span that a human entered is a whole stay, and settles the doubts that lie within it.
    spans = joined((one.time, one.last_seen) for one in visits if one.key and one.last_seen > one.time)
    stays, entered, at_the_door, lone_entries, lone_exits = list(spans), None, None, [], []
    for visit in visits:
        is_lingering = at_the_door is not None and visit.time - at_the_door <= _LINGERING
        if visit.direction == "out":
            if entered is not None:
                stays.append((entered, visit.last_seen))
            elif is_lingering and stays and stays[-1][1] == at_the_door:
                stays[-1] = stays[-1][0], visit.last_seen
            elif not is_lingering:
                lone_exits.append(visit.time)
            entered, at_the_door = None, visit.last_seen
        elif visit.direction == "in" or (visit.key and entered is None and visit.last_seen == visit.time):
            if entered is not None and not is_lingering:
                lone_entries.append(entered)
            entered, at_the_door = entered if entered is not None and is_lingering else visit.time, visit.last_seen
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
