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
    """The date on which the day starts."""
    start: datetime
    end: datetime
    """`start` and `end` bound the part of the day that was asked about."""
    zone: tzinfo

    @cached_property
    def offset(self) -> tzinfo | None:
        """The day's fixed UTC offset, or None if the clocks are changed during the day."""
        first = self.start.astimezone(self.zone).utcoffset()
        last = (self.end - timedelta.resolution).astimezone(self.zone).utcoffset()
        return timezone(first) if first is not None and first == last else None

    def local(self, moment: datetime) -> datetime:
        """Return the moment in local time, with a fixed offset.

        The offset is fixed because Python compares and subtracts two times of one zone by their wall clocks alone.
        """
        offset = self.offset or timezone(moment.astimezone(self.zone).utcoffset() or timedelta())
        return moment.astimezone(offset)

    def clock(self, moment: datetime) -> str:
        return clock_of(self.local(moment), with_offset=self.offset is None)

    def in_words(self, intervals: list[Interval]) -> str:
        def until(end: datetime) -> str:
            return re.sub("^00:00", "24:00", self.clock(end)) if end == self.end else self.clock(end)

        spans = [f"{self.clock(start)} to {until(end)}" for start, end in intervals[:3]]
        text = " and ".join(spans)
        if len(intervals) > 3:
            text += f", and {len(intervals) - 3} more times"
        return text


def clock_of(moment: datetime, *, with_offset: bool, seconds: bool = False) -> str:
    text = moment.timetz().isoformat("seconds" if seconds else "minutes")
    if with_offset:
        return text
    return text[:8] if seconds else text[:5]


def day_of(moment: datetime, zone: tzinfo, day_starts: time) -> date:
    day = moment.astimezone(zone).date()
    return day if start_of_day(day, zone, day_starts) <= moment else day - timedelta(days=1)


def start_of_day(day: date, zone: tzinfo, day_starts: time) -> datetime:
    return datetime.combine(day, day_starts, zone).astimezone(UTC)


def days_between(start: datetime, end: datetime, zone: tzinfo, day_starts: time) -> Iterator[Day]:
    day = day_of(start, zone, day_starts)
    start = start.astimezone(UTC)
    end = end.astimezone(UTC)
    day_start = start_of_day(day, zone, day_starts)
    while day_start < end:
        next_day = day + timedelta(days=1)
        next_day_start = start_of_day(next_day, zone, day_starts)
        yield Day(day, max(day_start, start), min(next_day_start, end), zone)
        day = next_day
        day_start = next_day_start


def joined(intervals: Iterable[Interval], across: timedelta = timedelta()) -> list[Interval]:
    """Sort the intervals, and merge those that overlap or have no more than `across` between them."""
    result: list[Interval] = []
    for start, end in sorted(intervals):
        if result and start <= result[-1][1] + across:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def common(first: list[Interval], second: list[Interval]) -> list[Interval]:
    """Return the intervals in which the two lists overlap."""
    overlaps = (
        (max(first_start, second_start), min(first_end, second_end))
        for first_start, first_end in first
        for second_start, second_end in second
    )
    return [(start, end) for start, end in overlaps if start < end]


def uncovered(wanted: list[Interval], covered: list[Interval]) -> list[Interval]:
    """Return the parts of `wanted` that lie outside `covered`. Both must be sorted and merged, as by `joined`."""
    gaps = []
    for start, end in wanted:
        for covered_start, covered_end in common([(start, end)], covered):
            gaps.append((start, covered_start))
            start = covered_end
        gaps.append((start, end))
    return [(start, end) for start, end in gaps if start < end]
