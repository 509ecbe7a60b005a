"""What a roster says of each member, and what following it changes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from facesim.results import Portrait
    from facesim.vision.sources import PhotoSource

Leavers = Literal["expire", "keep", "remove"]


@dataclass(frozen=True)
class Member:
    external_id: str | None
    fields: dict[str, Any] = field(default_factory=dict)
    """The `name` and those details that the roster has a column for. None clears a detail."""
    photos: Sequence[tuple[str, "PhotoSource | Portrait"]] = field(default_factory=list)
    """Each with its file's name."""
    problem: str | None = None
    """Why the roster's entry cannot be used. Such a member is neither changed nor taken for a leaver."""
    missing_photos: list[str] = field(default_factory=list)
    """A remark on each photo that the roster names and that was not found. Only a newcomer needs one."""
    warnings: list[str] = field(default_factory=list)
    """They are passed on if the member gets a new photo."""


@dataclass(frozen=True)
class Change:
    external_id: str | None
    name: str | None
    change: Literal["added", "updated", "unchanged", "left", "rejected"]
    reason: str | None = None
    warnings: list[str] = field(default_factory=list)
    refused_photos: int = 0

    def as_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def lines(self) -> list[str]:
        """For a reader. Somebody about whom there is nothing to say gets none."""
        if self.change == "unchanged" and not self.reason:
            return []
        who = f"{self.name or 'no name'} ({self.external_id or 'no id'})"
        return [f"{self.change}: {who}. {self.reason or ''}".strip(), *(f"  Warning: {one}" for one in self.warnings)]


def tally(changes: Iterable[Change]) -> str:
    return ", ".join(f"{number:,} {change}" for change, number in Counter(one.change for one in changes).items())
