"""What the cameras of this process have told the receivers, or want to, beyond what the gallery holds."""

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
    """The same at every try, and for every receiver."""
    channels: tuple[str, ...]
    person_id: int | None
    fields: dict[str, Any]
    made_at: float = field(default_factory=time.monotonic, compare=False)


class Pending:
    """Each change is one operation on a dictionary, so threads share it without a lock."""

    def __init__(self) -> None:
        self.unstored: dict[str, Announcement] = {}
        """By id. They wait for another writer of the gallery, and a door must not wait with them."""
        self.in_view: dict[str, float] = {}
        """When the visitor of each owed departure was last in view, by the monotonic clock."""

    def watched(self) -> set[str]:
        """The ids of the departures that this process will send itself."""
        lately = {event_id for event_id, at in self.in_view.copy().items() if time.monotonic() - at < _KEPT_SECONDS}
        return lately | set(self.unstored)
