"""From one person's visits on one day to when they came and went, and their hours. Nothing is guessed."""

from datetime import datetime, timedelta
from typing import NamedTuple

from facesim.frontdesk.attendance.days import Day, Interval, joined
from facesim.frontdesk.visit import Direction

# Somebody who lingers at a door is seen there several times.
_LINGERING = timedelta(minutes=10)


Seen = tuple[datetime, datetime, Direction | None, str | None, str | None, str | None]
"""A visit's time, last sighting, direction, key, camera and reason.

This is a plain tuple because the garbage collector stops tracking those. A million instances of a class would keep it
busy for seconds.
"""


class Stay(NamedTuple):
    first_in: datetime | None
    last_out: datetime | None
    hours: float | None
    missing: tuple[str, ...] = ()
    """One sentence for each missing entry or exit."""


def stay_of(visits: list[Seen], day: Day, *, has_directions: bool) -> Stay:
    """Return one person's stay on one day, from their visits in order of time.

    Where the cameras have directions, a span that was entered by hand is one stay.
    """
    first = last = visits[0][0]
    for time, last_seen, direction, key, _, _ in visits:
        if direction or (has_directions and key and last_seen > time):
            return _by_directions(visits, day)
        if last_seen > last:
            last = last_seen
    # This runs for every row of a sheet, and a comparison is faster than a call of `max` or `min`.
    first = first if first > day.start else day.start
    last = last if last < day.end else day.end
    hundredths_of_hours = round((last - first).total_seconds() / 36)
    return Stay(day.local(first), _local_end(last, day), hundredths_of_hours / 100)


def _by_directions(visits: list[Seen], day: Day) -> Stay:
    """Return the stay that results from pairing entries with exits."""
    # A span that was entered by hand is a whole stay, and explains the unpaired entries and exits within it.
    # A short passage at a camera with a direction is not such a span, even if it was corrected by hand.
    manual_stays = joined(
        (time, last_seen)
        for time, last_seen, direction, key, *_ in visits
        if key and last_seen - time > (_LINGERING if direction else timedelta())
    )
    paired_stays, entries, exits, strays = _paired(visits)
    stays = [(max(start, day.start), min(end, day.end)) for start, end in joined(manual_stays + paired_stays)]
    entries = [time for time in entries if not any(start - _LINGERING <= time < end for start, end in manual_stays)]
    exits = [time for time in exits if not any(start < time <= end + _LINGERING for start, end in manual_stays)]
    strays = [
        time for time in strays if not any(start - _LINGERING <= time <= end + _LINGERING for start, end in stays)
    ]

    # The first entry is known only if no unpaired sighting comes before it, and the last exit if none comes after it.
    first_in = None
    first = min([start for start, _ in stays] + entries, default=None)
    if first and all(first < time for time in exits + strays):
        first_in = day.local(max(first, day.start))
    last_out = None
    last = max([end for _, end in stays] + exits, default=None)
    if last and all(time < last for time in entries + strays):
        last_out = _local_end(last, day)

    hours = None
    if stays:
        hours = round(sum((end - start).total_seconds() for start, end in stays) / 3600, 2)
    missing = [f"No entry before the exit at {day.clock(time)}." for time in exits]
    missing += [f"No exit after the entry at {day.clock(time)}." for time in entries]
    if strays:
        missing.append(f"No entry before the sighting at {day.clock(strays[0])}.")
    return Stay(first_in, last_out, hours, tuple(missing))


def _paired(visits: list[Seen]) -> tuple[list[Interval], list[datetime], list[datetime], list[datetime]]:
    """Pair entries with exits. Return the stays, then the entries, exits and other sightings that belong to no stay."""
    stays: list[Interval] = []
    entries: list[datetime] = []
    exits: list[datetime] = []
    strays: list[datetime] = []
    entered: datetime | None = None
    last_at_door: datetime | None = None
    for time, last_seen, direction, key, _, _ in visits:
        is_lingering = last_at_door is not None and time - last_at_door <= _LINGERING
        if direction == "out":
            if entered is not None:
                stays.append((entered, last_seen))
            elif is_lingering and stays and stays[-1][1] == last_at_door:
                stays[-1] = stays[-1][0], last_seen
            elif not is_lingering:
                exits.append(time)
            entered = None
            last_at_door = last_seen
        elif direction == "in" or (key and entered is None and last_seen == time):
            if entered is None:
                entered = time
            elif not is_lingering:
                entries.append(entered)
                entered = time
            last_at_door = last_seen
        elif entered is None:
            strays.append(time)
    if entered is not None:
        entries.append(entered)
    return stays, entries, exits, strays


def _local_end(moment: datetime, day: Day) -> datetime:
    return day.local(moment if moment < day.end else day.end - timedelta.resolution)
