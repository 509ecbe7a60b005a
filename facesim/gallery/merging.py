"""What becomes of two entries' fields when they turn out to be one person."""

from dataclasses import dataclass, replace

from facesim.errors import ConflictError, InvalidInputError
from facesim.person import DETAILS, Person, cleaned, shown


@dataclass(frozen=True)
class Merge:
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
        """The target's fields stay. It gains those that it lacks, and the source's note and groups, but no expiry."""
        kept, lost = target, []
        for field, detail in DETAILS.items():
            own, theirs = getattr(target, field), getattr(source, field)
            if not theirs or theirs == own or (detail.kind == "paragraph" and theirs in (own or "")):
                continue
            joined = {"paragraph": f"{own or ''}\n{theirs}", "groups": target.groups + source.groups}.get(detail.kind)
            try:
                if field != "expiry" and (joined or not own):
                    kept = replace(kept, **cleaned({field: joined or theirs}))
                    continue
            except InvalidInputError:
                pass  # The two do not fit into one field.
            lost.append(f"{detail.title}: {shown(theirs)}")
        return cls(kept, lost)

    @classmethod
    def within_a_gallery(cls, source: Person, target: Person) -> "Merge":
        """Somebody who may pass today still may afterwards. A backup, by contrast, must not undo an expiry."""
        for one, other in ((source, target), (target, source)):
            if one.refuses and other.photos:
                raise ConflictError(
                    f"{one.name!r} withdrew their consent, and {other.name!r} has photos. If they are one person, "
                    "withdraw it for both, or record that they agree again."
                )
        if source.expired or not target.expired:
            return cls.of(source, target)
        merge = cls.of(source, replace(target, expiry=source.expiry))
        return replace(merge, lost=[*merge.lost, f"{DETAILS['expiry'].title}: {target.expiry}"], renews=True)

    @property
    def details(self) -> dict[str, object]:
        return {field: getattr(self.kept, field) for field in DETAILS}

    def summary(self) -> list[str]:
        kept = [f"{DETAILS[field].title}: {shown(value)}" for field, value in self.details.items() if value]
        lines = [f"Kept: {'; '.join([self.kept.name, *kept])}"]
        if self.renews:
            until = f"until {self.kept.expiry}" if self.kept.expiry else "with no last day"
            lines.append(f"{self.kept.name} had expired, and stays valid {until}, as the other entry is.")
        if self.faces_differ:
            lines.insert(0, "Careful: these two do not look like the same person.")
        return [*lines, f"Lost: {'; '.join(self.lost)}"] if self.lost else lines
