"""Days of attendance, and the arithmetic of intervals. All times are in UTC unless they are to be shown."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cached_property

Interval = tuple[datetime, datetime]


@dataclass(frozen=True)
class Day:
    date: date
    """The one on which it starts."""
    start: datetime
    end: datetime
    """With `start`, the part of the day that was asked about."""
    zone: tzinfo

    @cached_property
    def offset(self) -> tzinfo | None:
        """None if the clocks are changed during it."""
        first, last = (one.astimezone(self.zone).utcoffset() for one in (self.start, self.end - timedelta.resolution))
        return timezone(first) if first is not None and first == last else None

    def local(self, moment: datetime) -> datetime:
        """With a fixed offset, because Python compares and subtracts two times of one zone by their clocks alone."""
        return moment.astimezone(self.offset or timezone(moment.astimezone(self.zone).utcoffset() or timedelta()))

    def clock(self, moment: datetime) -> str:
        return clock_of(self.local(moment), with_offset=self.offset is None)

    def in_words(self, intervals: list[Interval]) -> str:
        def until(end: datetime) -> str:
            return re.sub("^00:00", "24:00", self.clock(end)) if end == self.end else self.clock(end)

        spans = [f"{self.clock(start)} to {until(end)}" for start, end in intervals[:3]]
        return " and ".join(spans) + (f", and {len(intervals) - 3} more times" if len(intervals) > 3 else "")


def clock_of(moment: datetime, *, with_offset: bool, seconds: bool = False) -> str:
    text = moment.timetz().isoformat("seconds" if seconds else "minutes")
    return text if with_offset else text[: 8 if seconds else 5]


def day_of(moment: datetime, zone: tzinfo, day_starts: time) -> date:
    day = moment.astimezone(zone).date()
    return day if start_of_day(day, zone, day_starts) <= moment else day - timedelta(days=1)


def start_of_day(day: date, zone: tzinfo, day_starts: time) -> datetime:
    return datetime.combine(day, day_starts, zone).astimezone(UTC)


def days_between(start: datetime, end: datetime, zone: tzinfo, day_starts: time) -> Iterator[Day]:
    day, start, end = day_of(start, zone, day_starts), start.astimezone(UTC), end.astimezone(UTC)
    while (first := start_of_day(day, zone, day_starts)) < end:
        following = day + timedelta(days=1)
        yield Day(day, max(first, start), min(start_of_day(following, zone, day_starts), end), zone)
        day = following


def joined(intervals: Iterable[Interval], across: timedelta = timedelta()) -> list[Interval]:
    """In order, and with those made one that overlap or have no more than `across` between them."""
    result: list[Interval] = []
    for start, end in sorted(intervals):
        if result and start <= result[-1][1] + across:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def common(first: list[Interval], second: list[Interval]) -> list[Interval]:
    overlaps = ((max(one[0], other[0]), min(one[1], other[1])) for one in first for other in second)
    return [(start, end) for start, end in overlaps if start < end]


def uncovered(wanted: list[Interval], covered: list[Interval]) -> list[Interval]:
    """Both lists are `joined`."""
    gaps = []
    for start, end in wanted:
        for part in common([(start, end)], covered):
            gaps.append((start, part[0]))
            start = part[1]
        gaps.append((start, end))
    return [(start, end) for start, end in gaps if start < end]
