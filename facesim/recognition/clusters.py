"""The result of clustering the faces of many photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from facesim.arrays import Floats
from facesim.errors import PhotoError
from facesim.matching.diversity import choose
from facesim.person import Identity
from facesim.recognition.results import short_repr
from facesim.records import Record

PHOTOS_KEPT = 5
"""How many photos of a cluster are enrolled. More add little."""
# The enrollment check may refuse some faces, so it gets more than are kept.
_FACES_OFFERED = 2 * PHOTOS_KEPT
_BEST_CONSIDERED = 40


@dataclass(frozen=True, eq=False)
class ClusteredFace(Record):
    """One face of one photo, and the cluster that it is in."""

    path: str | None
    """The photo's path or file name, if it has one."""
    box: tuple[int, int, int, int]
    """The face's position as x1, y1, x2, y2, in pixels of the upright photo."""
    cluster: int | None
    """The cluster's number, where 1 is the largest. None if no other face seems to be the same person."""
    person: Identity | None
    """Who the cluster is, if that is somebody enrolled."""
    photo: int
    """The photo's position among those that were given, counted from 0."""
    quality: float
    """The face's quality, from 0 to 1."""
    problem: str | None
    """Why the face would make a poor enrollment."""
    vector: Floats = field(repr=False)
    thumbnail: bytes = field(repr=False)
    """The aligned face, as a JPEG."""
    page: int | None = None
    """The page that `box` is on, as for a `Face`."""
    is_a_copy: bool = False
    """Whether its file is an exact copy of an earlier one. It then has the cluster of the face in that file."""

    JSON_KEYS: ClassVar[tuple[str, ...]] = ("path", "box", "cluster", "name", "id", "external_id", "quality", "page")
    JSON_ONLY_WITH: ClassVar = {"page": "page"}

    def __repr__(self) -> str:
        return short_repr(self, path=self.path, box=self.box, cluster=self.cluster, name=self.name)

    @property
    def name(self) -> str | None:
        """The name of the enrolled person whom the cluster shows, if there is one."""
        return self.person.name if self.person else None

    @property
    def id(self) -> int | None:
        """That person's id in the gallery."""
        return self.person.id if self.person else None

    @property
    def external_id(self) -> str | None:
        """That person's external id."""
        return self.person.external_id if self.person else None


class ClusteredFaces(list[ClusteredFace]):
    """The faces of many photos, in the order of the photos.

    Attributes:
        unusable: The error of each photo that could not be read or has no face, by the photo's position.
    """

    def __init__(self, faces: Iterable[ClusteredFace], unusable: dict[int, PhotoError]) -> None:
        super().__init__(faces)
        self.unusable: dict[int, PhotoError] = unusable

    @property
    def clusters(self) -> list[list[ClusteredFace]]:
        """The faces of each cluster, without copies. The largest cluster comes first, and in each the best face."""
        by_number: dict[int, list[ClusteredFace]] = {}
        for face in sorted(self, key=lambda face: -face.quality):
            if face.cluster and not face.is_a_copy:
                by_number.setdefault(face.cluster, []).append(face)
        return [by_number[number] for number in sorted(by_number)]

    @property
    def copies(self) -> int:
        """How many of the photos with a face are exact copies of an earlier one."""
        return len({face.photo for face in self if face.is_a_copy})


def faces_to_enroll(faces: Sequence[ClusteredFace]) -> list[ClusteredFace]:
    """Choose the faces of one person that are worth giving to `enroll_many(keep=PHOTOS_KEPT)`.

    These are good and varied ones. If all are poor, it is the best alone, so that its refusal can say why.
    """
    best_first = sorted(faces, key=lambda face: -face.quality)
    good = [face for face in best_first if not face.problem][:_BEST_CONSIDERED]
    if not good:
        return best_first[:1]
    chosen = choose([face.vector for face in good], [face.quality for face in good], _FACES_OFFERED)
    return [good[row] for row in chosen]
