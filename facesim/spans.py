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
# Near the calendar's own ends, a change of zone overflows.
_FIRST_DAY, _LAST_DAY = date(1971, 1, 1), date(9998, 1, 1)


@dataclass(frozen=True)
class Span:
    start: datetime | None
    end: datetime | None
    """The first moment that is no longer in it."""
    zone: tzinfo

    @classmethod
    def of(
        cls, since: Moment | None, until: Moment | None, zone: str | tzinfo | None = None, day_starts: time = time()
    ) -> "Span":
        """A day that is given for `until` is included whole. Without a `zone`, the machine's own is meant."""
        own = zone_of(zone)
        start = None if since is None else _moment(since, own, timedelta(0), day_starts).astimezone(UTC)
        end = None if until is None else _moment(until, own, timedelta(days=1), day_starts).astimezone(UTC)
        if start and end and start >= end:
            raise InvalidInputError("The span ends before it begins.")
        return cls(start, end, own)

    def conditions_on(self, column: Any) -> list[Any]:
        """For the SQL column of a time."""
        return [*([column >= self.start] if self.start else []), *([column < self.end] if self.end else [])]


def zone_of(name: str | tzinfo | None) -> tzinfo:
    if not isinstance(name, str):
        return name or _machines_zone()
    if (spelled := _zone_names().get(name.strip().casefold())) is None:
        raise InvalidInputError(f"There is no time zone {name[:60]!r}. Use a name such as Europe/Paris, or UTC.")
    return ZoneInfo(spelled)


def name_of(zone: tzinfo, moment: datetime) -> str:
    """A zone that has no name goes by its offset at that moment."""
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
    """The `abbreviations` change when a program sets another zone while it runs."""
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
    """A time of day alone, such as 8:30, is on `today`."""
    if isinstance(given, str):
        is_a_clock_time = re.match(r"\d\d?([:.]\d\d(?![\d.])|\s*[ap]\.?m)", given.strip(), re.IGNORECASE)
        given = _parsed(f"{today} {given.strip()}" if is_a_clock_time else given.strip())
    if not isinstance(given, date):
        raise InvalidInputError(f"A time is text, a date or a datetime, not {type(given).__name__}.")
    if not _FIRST_DAY.year <= given.year < _LAST_DAY.year:
        raise InvalidInputError(f"The year {given.year} cannot be right. Check the date.")
    moment = _moment(given, zone, timedelta(0))
    return moment if isinstance(given, datetime) else moment.date()


def _moment(given: Moment, zone: tzinfo, past_a_day: timedelta, day_starts: time = time()) -> datetime:
    parsed = _parsed(given.strip()) if isinstance(given, str) else given
    if isinstance(parsed, datetime) and _FIRST_DAY <= parsed.date() <= _LAST_DAY:
        return parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)
    day = date(parsed.year, parsed.month, parsed.day)
    return datetime.combine(min(max(day, _FIRST_DAY), _LAST_DAY) + past_a_day, day_starts, zone)


def _parsed(text: str) -> date | datetime:
    # People leave leading zeros out, as in 2026-1-5 8:30.
    padded = re.sub(r"(?<![\d.])\d(?!\d)", r"0\g<0>", text)
    # ISO 8601 would read 8.30 as a fraction of an hour.
    padded = re.sub(r"(?<=[T ]\d\d)\.(?=\d\d(?!\d))", ":", padded)
    if noon := re.fullmatch(r"(.+[T ])(0[1-9]|1[0-2])(:\d\d)?\s*([ap])\.?m\.?", padded, re.IGNORECASE):
        padded = f"{noon[1]}{int(noon[2]) % 12 + 12 * (noon[4].lower() == 'p'):02}{noon[3] or ':00'}"
    for kind in (date, datetime) if not re.search(r"[T ]\d\d(:\d\d)?[.,]", padded) else ():
        with suppress(ValueError):
            return kind.fromisoformat(padded)
    raise InvalidInputError(f"{text[:60]!r} is not a date or time. Write a day as 2026-12-01, and a time as 08:30.")
