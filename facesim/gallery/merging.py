"""Combining the fields of two entries that turn out to be one person."""

from dataclasses import dataclass, replace
from typing import Any

from facesim.errors import ConflictError, InvalidInputError
from facesim.person import DETAILS, Person, cleaned, shown


@dataclass(frozen=True)
class Merge:
    """The result of merging a source entry into a target entry."""

    kept: Person
    """The person who stays, with their fields as they will be."""
    lost: list[str]
    """Each field of the other entry that is dropped, with its value."""
    faces_differ: bool = False
    """Whether the two do not look like one person."""
    renews: bool = False
    """Whether the entry that stays had expired, and takes the other's last day."""

    @classmethod
    def of(cls, source: Person, target: Person) -> "Merge":
        """Keep the target's fields, and add the source's note, its groups, and any field that the target lacks.

        The source's expiry is never taken over.
        """
        kept = target
        lost = []
        for field, detail in DETAILS.items():
            target_value = getattr(target, field)
            source_value = getattr(source, field)
            if not source_value or source_value == target_value:
                continue
            if detail.kind == "paragraph" and source_value in (target_value or ""):
                continue
            change = _merged_field(field, source_value, target_value)
            if change is None:
                lost.append(f"{detail.title}: {shown(source_value)}")
            else:
                kept = replace(kept, **change)
        return cls(kept, lost)

    @classmethod
    def within_a_gallery(cls, source: Person, target: Person) -> "Merge":
        """Merge two entries of one gallery, so that somebody who may pass today still may afterwards.

        An import uses `of` instead, because a backup must not undo an expiry.
        """
        for person, other in ((source, target), (target, source)):
            if person.refuses and other.photos:
                raise ConflictError(
                    f"{person.name!r} withdrew their consent, and {other.name!r} has photos. If they are one person, "
                    "withdraw it for both, or record that they agree again."
                )
        if source.expired or not target.expired:
            return cls.of(source, target)
        merge = cls.of(source, replace(target, expiry=source.expiry))
        lost_expiry = f"{DETAILS['expiry'].title}: {target.expiry}"
        return replace(merge, lost=[*merge.lost, lost_expiry], renews=True)

    @property
    def details(self) -> dict[str, object]:
        return {field: getattr(self.kept, field) for field in DETAILS}

    def summary(self) -> list[str]:
        kept = [f"{DETAILS[field].title}: {shown(value)}" for field, value in self.details.items() if value]
        lines = [f"Kept: {'; '.join([self.kept.name, *kept])}"]
        if self.renews:
            until = f"until {self.kept.expiry}" if self.kept.expiry else "with no last day"
            lines.append(f"{self.kept.name} had expired, and becomes valid again {until}, like the other entry.")
        if self.faces_differ:
            lines.insert(0, "Careful: these two do not look like the same person.")
        if self.lost:
            lines.append(f"Lost: {'; '.join(self.lost)}")
        return lines


def _merged_field(field: str, source_value: Any, target_value: Any) -> dict[str, Any] | None:
    """Return the change that adds the source's value to the target, or None if that value has to be dropped."""
    kind = DETAILS[field].kind
    if kind == "paragraph":
        value = f"{target_value or ''}\n{source_value}"
    elif kind == "groups":
        value = target_value + source_value
    elif field != "expiry" and not target_value:
        value = source_value
    else:
        return None
    try:
        return cleaned({field: value})
    except InvalidInputError:
        return None  # The two values do not fit into one field.
