"""Which of an archive's people and photos may come into a gallery that has erased some of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from facesim.database.schema import samples
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, NotFoundError
from facesim.gallery import erased, people
from facesim.gallery.sample import Sample
from facesim.person import ExternalId, Person, name_key


@dataclass(frozen=True)
class Archived:
    """A person as an archive has them."""

    person: Person
    faces: list[Sample]
    uid: str
    joined: datetime
    namesake: bool = False
    """Whether their own gallery knew somebody else of that name."""
    known_fields: frozenset[str] = frozenset()
    """The person's fields that the file states. An older archive lacks some, and an .npz has none."""


class Selection:
    """The people whom the user asked for by name or by external id. With none, everybody is imported."""

    def __init__(self, asked_for: Sequence[str | ExternalId]) -> None:
        self._found: dict[str | ExternalId, list[Person]] = {who: [] for who in asked_for}

    def __bool__(self) -> bool:
        return bool(self._found)

    def takes(self, person: Person) -> bool:
        fitting = [who for who in self._found if _is_meant(who, person)]
        for who in fitting:
            self._found[who].append(person)
        return bool(fitting) or not self

    def check(self) -> None:
        """Refuse a name that meant nobody, or several people."""
        for who, found in self._found.items():
            text = who.value if isinstance(who, ExternalId) else who
            if not found:
                raise NotFoundError(f"Nothing was imported: the backup does not hold {text!r}.")
            if len(found) > 1:
                listed = ", ".join(person.label for person in found[:20])
                raise ConflictError(
                    f"Nothing was imported: the backup has several people named {text!r}: {listed}. "
                    "Choose one by their external id."
                )


def _is_meant(who: str | ExternalId, person: Person) -> bool:
    if isinstance(who, ExternalId):
        return person.external_id in people.spellings_of(who.value.strip())
    return name_key(who) == name_key(person.name)


class Erasures:
    """What the gallery had erased before the import began."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._photos = erased.photos(transaction)
        self._people = erased.persons(transaction)

    def knows(self, archived: Archived) -> bool:
        """Return whether this person was erased from this very gallery."""
        return archived.uid in self._people

    def of_person(self, archived: Archived, *, has_a_counterpart: bool) -> erased.Cause | None:
        """Return why this person was erased, or None if they were not.

        A counterpart is somebody in the gallery with their name or external id.
        """
        if archived.uid in self._people:
            return self._people[archived.uid]
        if has_a_counterpart or not self._photos:
            return None
        # Another gallery's archive, or an old one, may know them under another uid, so their photos are checked too.
        hashes = [_hash_of(face) for face in archived.faces]
        causes = [self._photos[digest] for digest in hashes if digest in self._photos]
        if "withdrawal" in causes:
            return "withdrawal"
        if "person" in causes or (causes and len(causes) == len(hashes)):
            return "person"
        return None

    def photos_to_take(self, faces: list[Sample], returning: Sequence[erased.Cause | None]) -> list[Sample]:
        """Leave out the erased photos, except those that were erased for one of the `returning` causes."""
        if not (self._photos or returning):
            return faces
        taken = []
        lacks_a_chosen_photo = False
        for face in faces:
            digest = _hash_of(face)
            is_left_out = digest in self._photos and self._photos[digest] not in returning
            # A photo that was moved or merged has another owner now.
            is_left_out |= bool(returning) and self._has_an_owner(face)
            # A learned photo is only as right as the photos that came before it.
            is_left_out |= face.origin == "learned" and lacks_a_chosen_photo
            if not is_left_out:
                taken.append(face)
            elif face.origin != "learned":
                lacks_a_chosen_photo = True
        return taken

    def _has_an_owner(self, face: Sample) -> bool:
        if face.content_hash:
            is_the_same = samples.c.content_hash == face.content_hash
        else:
            is_the_same = samples.c.vector == face.vector
        return self._transaction.execute(sa.select(samples.c.id).where(is_the_same).limit(1)).first() is not None


def _hash_of(face: Sample) -> str:
    return erased.hash_of(face.content_hash, face.crop, face.vector)
