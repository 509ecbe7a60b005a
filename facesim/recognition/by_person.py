"""Grouping identified photos by the people who are named in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from facesim.person import Identity, Person, name_key
from facesim.recognition.results import Face, Identification


@dataclass(frozen=True)
class FaceInPhoto:
    path: str | None
    face: Face
    thumbnail: bytes


@dataclass
class PhotosByPerson:
    """Many photos, grouped. A photo is listed for each of its faces, except for strangers beside anybody else."""

    named: dict[Identity, list[FaceInPhoto]] = field(default_factory=dict)
    """One face for each photo that a person is named in."""
    uncertain: list[FaceInPhoto] = field(default_factory=list)
    refused: list[FaceInPhoto] = field(default_factory=list)
    """Faces that get no name because of a rule, such as an expiry or the liveness check."""
    only_unknown: list[FaceInPhoto] = field(default_factory=list)
    """The main face of each photo in which all faces are unknown."""
    without_a_face: list[Identification] = field(default_factory=list)
    unreadable: list[Identification] = field(default_factory=list)

    def add(self, result: Identification, thumbnails: Sequence[bytes]) -> None:
        """Add a photo, with a thumbnail for each of its faces."""
        pairs = zip(result.faces, thumbnails, strict=True)
        found = {face: FaceInPhoto(result.path, face, thumbnail) for face, thumbnail in pairs}
        if result.status == "unreadable":
            self.unreadable.append(result)
        elif result.status == "no_face":
            self.without_a_face.append(result)
        elif all(face.outcome == "unknown" for face in result.faces):
            self.only_unknown.append(found[result.faces[0]])
        for person, face in people_named_in(result).items():
            self.named.setdefault(person, []).append(found[face])
        for face in result.faces:
            if face.outcome == "uncertain":
                self.uncertain.append(found[face])
            elif face.outcome not in ("named", "unknown"):
                self.refused.append(found[face])

    def people(self) -> list[Identity]:
        return sorted(self.named, key=lambda person: (name_key(person.name), person.id))


def people_named_in(result: Identification) -> dict[Identity, Face]:
    """Return each person who is named in a photo, with their face. Under a fixed threshold, that is the best one."""
    best_last = sorted(result.faces, key=lambda face: face.score or 0)
    return {face.identity: face for face in best_last if face.outcome == "named" and face.identity}


def in_no_photo(people: Iterable[Person], named: Iterable[Identity]) -> list[Person]:
    """Return the members who are not among the named. Somebody who has expired is no longer a member."""
    named_ids = {person.id for person in named}
    return [person for person in people if person.id not in named_ids and not person.expired]
