"""What a roster says of each member, and what following it changes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from facesim.records import Record

if TYPE_CHECKING:
    from facesim.images.sources import PhotoSource
    from facesim.recognition.results import Portrait

Leavers = Literal["expire", "keep", "remove"]
CUT_OFF = "The file's last row seems to be cut off. If the row is complete, add a line break after it."
_KINDS_BY_IMPORTANCE = ("left", "rejected", "added", "updated", "unchanged")


@dataclass(frozen=True)
class Member:
    """One entry of a roster, for `Recognizer.plan_sync`.

    Example:
        >>> Member("1001", {"name": "Ada Lovelace", "groups": ["staff"]}, [("ada.jpg", "photos/ada.jpg")])
    """

    external_id: str | None
    """The id by which the member is found in the gallery, such as a badge number."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The `name` and those details that the roster has a column for. None clears a detail."""
    photos: Sequence[tuple[str, "PhotoSource | Portrait"]] = field(default_factory=list)
    """Pairs of a file name and a photo."""
    problem: str | None = None
    """Why the roster's entry cannot be used. Such a member is neither changed nor taken for a leaver."""
    missing_photos: list[str] = field(default_factory=list)
    """A remark on each photo that the roster names and that was not found."""
    warnings: list[str] = field(default_factory=list)
    """Warnings to report if the member gets a new photo."""
    has_left: bool = False
    """Whether the roster's status says that they have left. They then expire, and are not added if they are new."""
    leaves_on: date | None = None
    """Their last day, unless their expiry is earlier."""
    is_whole: bool = True
    """False if their row ends early or lacks a status. Such a row cannot bring back somebody who has left."""
    agreed: bool | None = None
    """A yes or no in place of a day of consent. With a yes, whoever has no such day gets today."""
    last_cell: str | None = None
    """If their row ends the file without a line ending, the field whose cell may be cut off."""


@dataclass(frozen=True)
class Change(Record):
    """What a roster sync does to one person."""

    external_id: str | None
    """The person's external id."""
    name: str | None
    """The person's name."""
    change: Literal["added", "updated", "unchanged", "left", "rejected"]
    """The kind of change."""
    reason: str | None = None
    """The details of the change, or why it was rejected."""
    warnings: list[str] = field(default_factory=list)
    """Why somebody should look at this change."""
    refused_photos: int = 0
    gains: Literal["access", "no_last_day"] | None = None
    """`access` if an expired person would be matched again, or `no_last_day` if an expiry would be cleared."""
    without_photo: bool = False
    """Whether they are added without a photo, so that no camera recognises them yet."""
    needs_consent: bool = False
    """Whether their first photo is stored, and they are new or have no recorded consent."""
    erased: bool = False
    """Whether they are erased for good, because they are not on the roster. `change` is then `left`."""

    @property
    def outcome(self) -> str:
        """The kind of change, with `left` told apart into `erased` and `expired`."""
        if self.change == "left":
            return "erased" if self.erased else "expired"
        return self.change

    @property
    def label(self) -> str:
        if self.gains == "access":
            return "regains access"
        if self.gains == "no_last_day":
            return "no longer expires"
        return self.outcome

    def lines(self) -> list[str]:
        """Describe the change in lines of text. A person who is unchanged for no special reason gets none."""
        if self.change == "unchanged" and not self.reason:
            return []
        external_id = f"ID {self.external_id}" if self.external_id else "no ID"
        who = f"{self.name or 'no name'} ({external_id})"
        summary = f"{self.label}: {who}. {self.reason or ''}".strip()
        return [summary, *(f"  Warning: {warning}" for warning in self.warnings)]


def most_important_first(changes: Iterable[Change]) -> list[Change]:
    """Sort the changes for a reader: erasures, then gains of access, then the rest, with the unchanged last."""

    def rank(change: Change) -> tuple[bool, bool, int, bool]:
        return not change.erased, not change.gains, _KINDS_BY_IMPORTANCE.index(change.change), not change.warnings

    return sorted(changes, key=rank)


def tally(changes: Sequence[Change]) -> str:
    """Count the changes by kind, as in "2 expired, 3 added (1 without a photo)"."""
    counts = Counter(change.outcome for change in most_important_first(changes))
    faceless = sum(change.without_photo for change in changes)
    remarks = {"added": f" ({faceless:,} without a photo)"} if faceless else {}
    return ", ".join(f"{number:,} {kind}{remarks.get(kind, '')}" for kind, number in counts.items())


def gains(changes: Sequence[Change]) -> str | None:
    """Say how many people get more access than they had, or return None if nobody does."""
    counts = Counter(change.gains for change in changes)
    words = {"access": "Regaining access", "no_last_day": "No longer expiring"}
    return " ".join(f"{words[kind]}: {number:,}." for kind, number in counts.items() if kind) or None
