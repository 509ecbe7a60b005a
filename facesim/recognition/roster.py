"""What a roster says of each member, and what following it changes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from facesim.records import Record

if TYPE_CHECKING:
    from facesim.images.sources import PhotoSource
    from facesim.recognition.results import Portrait

Leavers = Literal["expire", "keep", "remove"]
CUT_OFF = "The file's last row has no line ending, and seems to be cut off. If it is whole, end it with a line break."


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
    """A remark on each photo that the roster names and that was not found."""
    warnings: list[str] = field(default_factory=list)
    """They are passed on if the member gets a new photo."""
    has_left: bool = False
    """Whether the roster's status says so. They then expire, and are not added if they are new."""
    leaves_on: date | None = None
    """Their last day, unless their expiry is earlier."""
    is_whole: bool = True
    """False if their row ends early or lacks a status. Somebody who left does not return by it."""
    agreed: bool | None = None
    """A yes or no in place of a day of consent. With a yes, whoever has no such day gets today."""
    last_cell: str | None = None
    """If their row ends the file without a line ending, the field whose cell may be cut off."""


@dataclass(frozen=True)
class Change(Record):
    external_id: str | None
    name: str | None
    change: Literal["added", "updated", "unchanged", "left", "rejected"]
    reason: str | None = None
    warnings: list[str] = field(default_factory=list)
    refused_photos: int = 0
    gains: Literal["access", "no_last_day"] | None = None
    """Whether somebody who has expired would pass again, or somebody's last day would be cleared."""
    without_photo: bool = False
    """Whether they are added without a photo, so that no camera recognises them yet."""
    needs_consent: bool = False
    """Whether their first photo is stored, and they are new or have no recorded consent."""

    @property
    def label(self) -> str:
        return {"access": "regains access", "no_last_day": "loses their last day", None: self.change}[self.gains]

    def lines(self) -> list[str]:
        """For a reader. Somebody about whom there is nothing to say gets none."""
        if self.change == "unchanged" and not self.reason:
            return []
        who = f"{self.name or 'no name'} ({self.external_id or 'no id'})"
        return [f"{self.label}: {who}. {self.reason or ''}".strip(), *(f"  Warning: {one}" for one in self.warnings)]


def tally(changes: Sequence[Change]) -> str:
    counts = Counter(one.change for one in changes)
    faceless = sum(one.without_photo for one in changes)
    remarks = {"added": f" ({faceless:,} without a photo)"} if faceless else {}
    return ", ".join(f"{number:,} {change}{remarks.get(change, '')}" for change, number in counts.items())


def gains(changes: Sequence[Change]) -> str | None:
    """How many get more access than they had, as a sentence."""
    counts = Counter(one.gains for one in changes)
    words = {"access": "Regaining access", "no_last_day": "Losing their last day"}
    return " ".join(f"{words[kind]}: {number:,}." for kind, number in counts.items() if kind) or None
