"""What a `Detection` becomes on its way through the pipeline: first aligned, then embedded."""

from dataclasses import dataclass, field, fields
from functools import cached_property

from facesim.arrays import Floats, Pixels
from facesim.reasons import Reason
from facesim.vision.aligners import View
from facesim.vision.alignment import crop_of
from facesim.vision.detection import Detection
from facesim.vision.quality import Assessment, assess

Box = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class AlignedFace:
    """A face that was cut out for the embedder, without its photo. A `Portrait` takes its fields from it by name."""

    detection: Detection
    """In the pixels that were decoded, which may be fewer than the original's."""
    box: Box
    """In pixels of the upright original, and inside it."""
    size: float
    """In pixels of the original."""
    views: list[View]
    """The first is the face as it is. The embedder may find it clearer in one of the others."""
    recipe: str
    """The name of the aligner that cut it out."""
    reduction: float
    """How many pixels of the original one decoded pixel spans."""
    photo_shape: tuple[int, ...]
    """The height and width of the decoded pixels."""
    faces: int
    """How many faces the photo shows."""
    stands_out: bool
    """Whether this is the main face and no other face rivals it."""
    is_rival: bool
    """Whether it could have been meant in place of the photo's first face."""
    gain: float
    """How many times brighter the crop is than the photo."""
    is_photocopy: bool
    page: int | None = field(default=None, kw_only=True)
    """Counted from 1, in a document that has several."""

    def with_vector(self, vector: Floats, norm: float, view: int = 0) -> "EmbeddedFace":
        aligned = {attribute.name: getattr(self, attribute.name) for attribute in fields(AlignedFace)}
        aligned["views"] = [self.views[view]]
        return EmbeddedFace(**aligned, vector=vector, norm=norm)

    @cached_property
    def crop(self) -> Pixels:
        return crop_of(self.views[0].surroundings)

    @cached_property
    def assessment(self) -> Assessment:
        return assess(self.crop, self.detection.landmarks, self.size, self.photo_shape, self.gain)

    @property
    def obscured(self) -> bool:
        return self.assessment.obscured or self.is_photocopy

    @property
    def quality(self) -> float:
        return self.assessment.score

    @property
    def problem(self) -> str | None:
        return self.assessment.problem

    @property
    def flaw(self) -> Reason | None:
        return Reason.PHOTOCOPY if self.is_photocopy else self.assessment.flaw

    @property
    def landmarks(self) -> tuple[tuple[float, float], ...]:
        """The five landmarks, in the same pixels as `box`."""
        points = (self.views[0].landmarks * self.reduction).tolist()
        return tuple((round(x, 1), round(y, 1)) for x, y in points)

    @property
    def detection_score(self) -> float:
        return float(self.detection.score)


@dataclass(frozen=True, eq=False)
class EmbeddedFace(AlignedFace):
    vector: Floats
    norm: float
    """The embedding's length before it was normalised."""
    unchanged_from: "EmbeddedFace | None" = field(default=None, repr=False)
    """On video, the same face in an earlier frame, whose vector and assessment still hold."""

    @cached_property
    def assessment(self) -> Assessment:
        return self.unchanged_from.assessment if self.unchanged_from else super().assessment
