"""Spans of time as users give them: days or moments, in a time zone."""

import re
import time as clock
import warnings
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache
from typing import Any, cast
from zoneinfo import ZoneInfo, available_timezones

from facesim.errors import InvalidInputError

Moment = str | date | datetime
# Converting between time zones overflows near the ends of the calendar, so days are kept within these limits.
_FIRST_DAY = date(1971, 1, 1)
_LAST_DAY = date(9998, 1, 1)


@dataclass(frozen=True)
class Span:
    start: datetime | None
    end: datetime | None
    """The first moment after the span."""
    zone: tzinfo

    @classmethod
    def of(
        cls, since: Moment | None, until: Moment | None, zone: str | tzinfo | None = None, day_starts: time = time()
    ) -> "Span":
        """Build a span. A day given for `until` is included whole, and `zone` defaults to the machine's time zone."""
        time_zone = zone_of(zone)
        start = None
        if since is not None:
            start = _moment(since, time_zone, timedelta(0), day_starts).astimezone(UTC)
        end = None
        if until is not None:
            end = _moment(until, time_zone, timedelta(days=1), day_starts).astimezone(UTC)
        if start and end and start >= end:
            raise InvalidInputError("The span ends before it begins.")
        return cls(start, end, time_zone)

    def conditions_on(self, column: Any) -> list[Any]:
        """Return the SQL conditions that keep a column of times within the span."""
        conditions = []
        if self.start:
            conditions.append(column >= self.start)
        if self.end:
            conditions.append(column < self.end)
        return conditions


def zone_of(name: str | tzinfo | None) -> tzinfo:
    if not isinstance(name, str):
        return name or _machines_zone()
    spelled = _zone_names().get(name.strip().casefold())
    if spelled is None:
        raise InvalidInputError(f"There is no time zone {name[:60]!r}. Use a name such as Europe/Paris, or UTC.")
    return ZoneInfo(spelled)


def name_of(zone: tzinfo, moment: datetime) -> str:
    """Return the zone's name or, if it has none, its offset from UTC at that moment."""
    if isinstance(zone, ZoneInfo) and zone.key not in (None, "local", "Etc/UTC"):
        return zone.key
    offset = f"{moment.astimezone(zone):%z}"
    return "UTC" if offset == "+0000" else f"UTC{offset[:3]}:{offset[3:]}"


def start_of(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)


def _machines_zone() -> tzinfo:
    return _zone_for(clock.tzname)


@cache
def _zone_for(abbreviations: tuple[str, str]) -> tzinfo:
    """Look up the machine's zone. `abbreviations` is the cache key: it changes when a program sets another zone."""
    import tzlocal

    try:
        with warnings.catch_warnings(action="ignore"):
            return tzlocal.reload_localzone()
    except (LookupError, ValueError):
        # TZ may hold a POSIX rule, such as CET-1CEST, which names no zone.
        from dateutil import tz

        return cast(tzinfo, tz.tzlocal())


@cache
def _zone_names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones()}


def moment_or_day(given: Moment, zone: tzinfo, today: date) -> date | datetime:
    """Return a date if only a day was given, and otherwise a datetime. A bare time, such as 8:30, is on `today`."""
    if isinstance(given, str):
        text = given.strip()
        is_a_clock_time = re.match(r"\d\d?([:.]\d\d(?![\d.])|\s*[ap]\.?m)", text, re.IGNORECASE)
        given = _parsed(f"{today} {text}" if is_a_clock_time else text)
    if not isinstance(given, date):
        raise InvalidInputError(f"A time is text, a date or a datetime, not {type(given).__name__}.")
    if not _FIRST_DAY.year <= given.year < _LAST_DAY.year:
        raise InvalidInputError(f"The year {given.year} cannot be right. Check the date.")
    moment = _moment(given, zone, timedelta(0))
    return moment if isinstance(given, datetime) else moment.date()


def _moment(given: Moment, zone: tzinfo, day_offset: timedelta, day_starts: time = time()) -> datetime:
    """Convert to an aware datetime. A day is moved by `day_offset`, and stands for its `day_starts` time."""
    parsed = _parsed(given.strip()) if isinstance(given, str) else given
    if isinstance(parsed, datetime) and _FIRST_DAY <= parsed.date() <= _LAST_DAY:
        return parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)
    day = date(parsed.year, parsed.month, parsed.day)
    clamped = min(max(day, _FIRST_DAY), _LAST_DAY)
    return datetime.combine(clamped + day_offset, day_starts, zone)


def _on_the_24_hour_clock(text: str) -> str:
    """Rewrite a final time such as `08:30 pm` as `20:30`. Other text is returned unchanged."""
    found = re.fullmatch(r"(.+[T ])(0[1-9]|1[0-2])(:\d\d)?\s*([ap])\.?m\.?", text, re.IGNORECASE)
    if not found:
        return text
    day, hour_text, minutes, half = found.groups()
    hour = int(hour_text) % 12
    if half.lower() == "p":
        hour += 12
    return f"{day}{hour:02}{minutes or ':00'}"


def _parsed(text: str) -> date | datetime:
    # People leave leading zeros out, as in 2026-1-5 8:30.
    padded = re.sub(r"(?<![\d.])\d(?!\d)", r"0\g<0>", text)
    # ISO 8601 would read 8.30 as a fraction of an hour.
    padded = re.sub(r"(?<=[T ]\d\d)\.(?=\d\d(?!\d))", ":", padded)
    padded = _on_the_24_hour_clock(padded)
    has_fractional_hour_or_minute = re.search(r"[T ]\d\d(:\d\d)?[.,]", padded)
    if not has_fractional_hour_or_minute:
        for kind in (date, datetime):
            with suppress(ValueError):
                return kind.fromisoformat(padded)
    raise InvalidInputError(f"{text[:60]!r} is not a date or time. Write a day as 2026-12-01, and a time as 08:30.")
