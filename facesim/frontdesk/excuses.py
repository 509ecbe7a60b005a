"""What to tell somebody who excuses a day on which the person came."""

from collections.abc import Iterable
from datetime import date, time, timedelta, tzinfo

from facesim.frontdesk.attendance.days import day_of
from facesim.frontdesk.visit import Visit
from facesim.words import counted


def overlap_notice(
    visits: Iterable[Visit], first_day: date, last_day: date, zone: tzinfo, day_starts: time = time()
) -> str | None:
    """Return a notice if any of one person's visits falls on the excused days, from `first_day` to `last_day`."""
    names_by_day: dict[date, str] = {}
    for visit in visits:
        if visit.excused:
            continue
        day = max(day_of(visit.time, zone, day_starts), first_day)
        while day <= min(day_of(visit.last_seen, zone, day_starts), last_day):
            names_by_day[day] = visit.name
            day += timedelta(days=1)
    if not names_by_day:
        return None
    earliest, *others = sorted(names_by_day)
    days = f"{earliest} and {counted(len(others), 'other day')}" if others else f"{earliest}"
    return (
        f"{names_by_day[earliest]} has a visit on {days}. A day with a visit counts as attended, and is marked "
        "“also excused”. If the visit is a mistake, remove it."
    )
