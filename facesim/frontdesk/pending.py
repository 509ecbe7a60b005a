"""The announcements and owed departures that this process holds in memory, beyond what the gallery has stored."""

import time
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

_KEPT_SECONDS = 60


def new_event_id() -> str:
    return f"msg_{uuid4().hex}"


@dataclass(frozen=True)
class Announcement:
    event_id: str
    """The id is the same for every delivery attempt, and for every receiver."""
    channels: tuple[str, ...]
    person_id: int | None
    fields: dict[str, Any]
    made_at: float = field(default_factory=time.monotonic, compare=False)


class Pending:
    """State that camera and delivery threads share. Each change is one dictionary operation, so it needs no lock."""

    def __init__(self) -> None:
        self.unstored: dict[str, Announcement] = {}
        """The announcements, by id, that wait for another writer of the gallery. Their delivery must not wait too."""
        self.in_view: dict[str, float] = {}
        """When the visitor of each owed departure was last in view, by the monotonic clock."""

    def watched(self) -> set[str]:
        """Return the ids of the departures that this process will send itself."""
        in_view = self.in_view.copy()
        recent = {event_id for event_id, seen_at in in_view.items() if time.monotonic() - seen_at < _KEPT_SECONDS}
        return recent | set(self.unstored)
