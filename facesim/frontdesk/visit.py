"""A row of the check-in log. This module loads no database."""

from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from datetime import time as clock
from typing import Any, Literal

from facesim.access.authors import author_of
from facesim.records import Record

Direction = Literal["in", "out"]


MadeBy = Literal["camera", "hand"]


@dataclass(frozen=True)
class Visit(Record):
    name: str
    id: int
    external_id: str | None
    time: datetime
    """The first sighting."""
    score: float | None
    """None if no camera compared the face with this person."""
    camera: str | None
    last_seen: datetime
    visit_id: int
    """The row's own id. `id` is the person's."""
    key: str | None = None
    """The name of the key that made or corrected it by hand."""
    reason: str | None = None
    excused: bool = False
    """Whether it is no visit but an excused absence."""
    excused_from: date | None = None
    excused_to: date | None = None
    """The first and the last excused day. They are the same in every time zone."""

    JSON_KEYS = (
        "name",
        "id",
        "external_id",
        "time",
        "score",
        "camera",
        "last_seen",
        "visit_id",
        "by",
        "key",
        "reason",
        "excused",
        "excused_from",
        "excused_to",
    )

    @property
    def by(self) -> MadeBy:
        return "hand" if self.key else "camera"

    def times_in(self, zone: tzinfo | None) -> tuple[datetime, datetime]:
        """Return the visit's start and end. An excuse covers its whole days.

        Args:
            zone: The time zone of the result, or None for the machine's.
        """
        if self.excused_from and self.excused_to:
            start = datetime.combine(self.excused_from, clock.min, zone)
            end = datetime.combine(self.excused_to, clock(23, 59, 59), zone)
            return start.astimezone(zone), end.astimezone(zone)
        return self.time.astimezone(zone), self.last_seen.astimezone(zone)

    def as_json(self, zone: tzinfo | None = None) -> dict[str, Any]:
        """Return the visit as a JSON object, with its times in `zone`."""
        start, end = self.times_in(zone)
        visit = replace(self, time=start, last_seen=end) if self.excused else self
        return Record.as_json(visit, zone)

    def when(self, zone: tzinfo) -> str:
        """Return the visit's time in words, such as `on 2026-03-02 from 08:30 to 17:00`."""
        start, end = self.times_in(zone)
        is_one_day = start.date() == end.date()
        if self.excused:
            return f"on {start:%Y-%m-%d}" if is_one_day else f"from {start:%Y-%m-%d} to {end:%Y-%m-%d}"
        until = f"{end:%H:%M}" if is_one_day else f"{end:%Y-%m-%d %H:%M}"
        span = f"at {start:%H:%M}" if until == f"{start:%H:%M}" else f"from {start:%H:%M} to {until}"
        return f"on {start:%Y-%m-%d} {span}"

    def summary(self, zone: tzinfo) -> str:
        """Return a line that says who is checked in or excused, and when."""
        state = "excused" if self.excused else "checked in"
        return f"{self.name} is {state} {self.when(zone)}"

    @property
    def mark(self) -> str:
        """For a reader: what sets it apart from a camera's visit, if anything does."""
        if self.key:
            return mark_of(self.key, self.reason, excused=self.excused)
        return self.reason or ""


def mark_of(key: str, reason: str | None, *, excused: bool = False) -> str:
    """Return the label of an entry that was made by hand, such as `By hand (Reception): forgot the badge`."""
    kind = "Excused" if excused else "By hand"
    label = f"{kind} ({author_of(key)})"
    return f"{label}: {reason}" if reason else label
