"""A row of the check-in log. This module loads no database."""

from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from datetime import time as clock
from typing import Any, Literal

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
        """Its start and its end. An excuse covers its whole days in that zone. None is the machine's zone."""
        if self.excused_from and self.excused_to:
            start = datetime.combine(self.excused_from, clock.min, zone)
            end = datetime.combine(self.excused_to, clock(23, 59, 59), zone)
            return start.astimezone(zone), end.astimezone(zone)
        return self.time.astimezone(zone), self.last_seen.astimezone(zone)

    def as_json(self, zone: tzinfo | None = None) -> dict[str, Any]:
        start, end = self.times_in(zone)
        return Record.as_json(replace(self, time=start, last_seen=end) if self.excused else self, zone)

    def when(self, zone: tzinfo) -> str:
        start, end = self.times_in(zone)
        if self.excused:
            return f"on {start:%Y-%m-%d}" if start.date() == end.date() else f"from {start:%Y-%m-%d} to {end:%Y-%m-%d}"
        until = f"{end:%H:%M}" if start.date() == end.date() else f"{end:%Y-%m-%d %H:%M}"
        span = f"at {start:%H:%M}" if until == f"{start:%H:%M}" else f"from {start:%H:%M} to {until}"
        return f"on {start:%Y-%m-%d} {span}"

    def summary(self, zone: tzinfo) -> str:
        return f"{self.name} is {'excused' if self.excused else 'checked in'} {self.when(zone)}"

    @property
    def mark(self) -> str:
        """For a reader: what sets it apart from a camera's visit, if anything does."""
        return mark_of(self.key, self.reason, excused=self.excused) if self.key else self.reason or ""


def mark_of(key: str, reason: str | None, *, excused: bool = False) -> str:
    whose = key if key.startswith("(") else f"({key})"
    return f"{'Excused' if excused else 'By hand'} {whose}{f': {reason}' if reason else ''}"
