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


def time_of_day(given: str | time) -> time:
    if isinstance(given, time):
        return given
    if typed := re.fullmatch(r"([01]?\d|2[0-4])(?:[:.]([0-5]\d))?", str(given).strip(), re.ASCII):
        hour, minute = int(typed[1]), int(typed[2] or 0)
        if hour < 24 or not minute:
            return time(hour % 24, minute)
    raise InvalidInputError(f"{str(given)[:40]!r} is not a time of day, such as 06:00 or 18:30.")


@dataclass(frozen=True)
class OpeningHours:
    periods: tuple[tuple[frozenset[int], time, time], ...]
    """The weekdays on which each begins, and when it opens and closes. It may close on the next day."""
    closed: frozenset[date]

    @staticmethod
    @lru_cache(maxsize=16)
    def of(text: str) -> "OpeningHours":
        """Hours that name no days are for the days of those before them, or else for every day."""
        rest = " ".join(re.sub("[\u2010-\u2015]|\\bto\\b", "-", str(text).lower()).split())
        try:
            closed = frozenset(map(date.fromisoformat, _CLOSED.findall(rest)))
        except ValueError:
            raise InvalidInputError("A closed day in the opening hours is no day of the calendar.") from None
        rest = _CLOSED.sub("", rest) or "00:00-24:00" * bool(closed)
        periods, days = list[tuple[frozenset[int], time, time]](), frozenset(range(7))
        while rest or not periods:
            if len(str(text)) > _MAX_LENGTH or not (found := _HOURS.match(rest)):
                raise InvalidInputError(
                    f"{str(text)[:60]!r} are not opening hours. Write 08:00-18:00, or "
                    "Mon-Fri 08:00-18:00, Sat 09:00-13:00."
                )
            days, rest = _weekdays_in(found["days"]) or days, rest[found.end() :]
            opens, closes = time_of_day(found["opens"]), time_of_day(found["closes"])
            if time(1) <= closes <= opens < time(13) and not found["closes"].startswith("0"):
                raise InvalidInputError(
                    f"The opening hours {found['opens']}-{found['closes']} could end in the afternoon or at night. "
                    "Use the 24-hour clock, as in 09:00-17:00 or 09:00-05:00."
                )
            periods.append((days, opens, closes))
        return OpeningHours(tuple(periods), closed)

    def around(self, day: date, zone: tzinfo) -> Iterator[tuple[datetime, datetime]]:
        """The open times that begin on this day, the one before or the one after."""
        for own in (day + timedelta(days) for days in (-1, 0, 1)):
            for weekdays, opens, closes in self.periods:
                if own.weekday() in weekdays and own not in self.closed:
                    end = datetime.combine(own + timedelta(closes <= opens), closes, zone)
                    yield datetime.combine(own, opens, zone).astimezone(UTC), end.astimezone(UTC)


def _weekdays_in(text: str) -> frozenset[int]:
    days: set[int] = set()
    for part in re.split("[ ,]+", re.sub(" ?- ?", "-", text)):
        if part:
            first, last = (_weekday(name) for name in (part.partition("-")[0], part.rpartition("-")[2]))
            days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    return frozenset(days)


def _weekday(name: str) -> int:
    for number, weekday in enumerate(_WEEKDAYS):
        if len(name) > 1 and weekday.startswith(name):
            return number
    raise InvalidInputError(f"{name[:40]!r} is not a day of the week, such as Mon or Saturday.")
