"""Opening hours, and the time at which a day of attendance starts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from facesim.errors import InvalidInputError

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CLOCK = r"\d\d?(?:[:.]\d\d)?"
_HOURS = re.compile(rf"(?P<days>[a-z ,-]*?)[ ,:]*(?P<opens>{_CLOCK}) ?- ?(?P<closes>{_CLOCK})[ ,;]*")
_CLOSED = re.compile(r"(?:closed(?: on)?:? )?(\d{4}-\d\d-\d\d)[ ,;]*")
_MAX_LENGTH = 2000
_ALL_DAY = "00:00-24:00"


def time_of_day(given: str | time) -> time:
    """Parse a time such as 6, 06:00 or 18.30. Both 00:00 and 24:00 mean midnight."""
    if isinstance(given, time):
        return given
    if typed := re.fullmatch(r"([01]?\d|2[0-4])(?:[:.]([0-5]\d))?", str(given).strip(), re.ASCII):
        hour = int(typed[1])
        minute = int(typed[2] or 0)
        if hour < 24 or not minute:
            return time(hour % 24, minute)
    raise InvalidInputError(f"{str(given)[:40]!r} is not a time of day, such as 06:00 or 18:30.")


@dataclass(frozen=True)
class OpeningHours:
    periods: tuple[tuple[frozenset[int], time, time], ...]
    """Each period's weekdays, opening time and closing time. A period may close on the next day."""
    closed: frozenset[date]

    @staticmethod
    @lru_cache(maxsize=16)
    def of(text: str) -> "OpeningHours":
        """Parse text such as `Mon-Fri 08:00-18:00, closed 2026-12-25`.

        Hours that name no days apply to the same days as the hours before them, or else to every day.
        """
        with_hyphens = re.sub("[\u2010-\u2015]|\\bto\\b", "-", str(text).lower())
        rest = " ".join(with_hyphens.split())
        try:
            closed = frozenset(map(date.fromisoformat, _CLOSED.findall(rest)))
        except ValueError:
            raise InvalidInputError("A closed day in the opening hours is no day of the calendar.") from None
        rest = _CLOSED.sub("", rest)
        if closed and not rest:
            rest = _ALL_DAY
        periods: list[tuple[frozenset[int], time, time]] = []
        days = frozenset(range(7))
        while rest or not periods:
            found = _HOURS.match(rest) if len(str(text)) <= _MAX_LENGTH else None
            if not found:
                raise InvalidInputError(
                    f"{str(text)[:60]!r} are not opening hours. Write 08:00-18:00, or "
                    "Mon-Fri 08:00-18:00, Sat 09:00-13:00."
                )
            days = _weekdays_in(found["days"]) or days
            rest = rest[found.end() :]
            opens = time_of_day(found["opens"])
            closes = time_of_day(found["closes"])
            may_be_12_hour_clock = time(1) <= closes <= opens < time(13) and not found["closes"].startswith("0")
            if may_be_12_hour_clock:
                raise InvalidInputError(
                    f"The opening hours {found['opens']}-{found['closes']} could end in the afternoon or at night. "
                    "Use the 24-hour clock, as in 09:00-17:00 or 09:00-05:00."
                )
            periods.append((days, opens, closes))
        return OpeningHours(tuple(periods), closed)

    def around(self, day: date, zone: tzinfo) -> Iterator[tuple[datetime, datetime]]:
        """Yield the start and end, in UTC, of each period that begins on this day, the day before or the day after."""
        for offset in (-1, 0, 1):
            opening_day = day + timedelta(days=offset)
            for weekdays, opens, closes in self.periods:
                if opening_day.weekday() in weekdays and opening_day not in self.closed:
                    closing_day = opening_day + timedelta(days=1) if closes <= opens else opening_day
                    start = datetime.combine(opening_day, opens, zone)
                    end = datetime.combine(closing_day, closes, zone)
                    yield start.astimezone(UTC), end.astimezone(UTC)


def _weekdays_in(text: str) -> frozenset[int]:
    """Parse days and ranges such as `mon, fri-sun`. Monday is 0, and a range may wrap around the week."""
    days: set[int] = set()
    for part in re.split("[ ,]+", re.sub(" ?- ?", "-", text)):
        if part:
            first = _weekday(part.partition("-")[0])
            last = _weekday(part.rpartition("-")[2])
            days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    return frozenset(days)


def _weekday(name: str) -> int:
    for number, weekday in enumerate(_WEEKDAYS):
        if len(name) > 1 and weekday.startswith(name):
            return number
    raise InvalidInputError(f"{name[:40]!r} is not a day of the week, such as Mon or Saturday.")
