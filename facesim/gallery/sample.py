"""A stored photo, and the reference that a face is compared with. This module loads no database."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal

from facesim.arrays import Floats
from facesim.matching.comparisons import Traits
from facesim.matching.policy import Policy
from facesim.matching.vectors import anchored_scores
from facesim.records import Record

PhotoOrigin = Literal["enrolled", "confirmed", "learned"]


@dataclass(frozen=True, eq=False)
class Sample(Record):
    """One enrolled face. A face that was imported as a bare vector has no crop, quality or hash.

    Attributes:
        vector: The embedding, as a unit vector.
        norm: The length of the raw embedding.
        crop: The aligned face, as a PNG.
        quality: The quality score of the photo.
        source: The file name or other source that was recorded for the photo.
        content_hash: The hash by which the same photo is recognised again.
        added: When the photo was enrolled.
        id: The photo's id in the gallery.
        person_id: The id of its person.
        origin: Whether it was enrolled, confirmed at the desk, or learned.
    """

    vector: Floats = field(repr=False)
    norm: float
    crop: bytes | None = field(default=None, repr=False)
    """The aligned face, as a PNG."""
    quality: float | None = None
    source: str | None = None
    content_hash: str | None = None
    added: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: int = 0
    person_id: int = 0
    recipe: str | None = None
    """How the crop was aligned. It is None for a bare vector, and for a photo from before that was recorded."""
    surroundings: bytes | None = field(default=None, repr=False)
    """The crop with a margin, as a JPEG. Only an earlier facesim stored one."""
    origin: PhotoOrigin = "enrolled"
    """A `confirmed` photo was kept by the desk, and a `learned` one by facesim itself."""
    original_crop_hash: str | None = None
    """If the crop was aligned again, the hash of the earlier one. Review marks go by that."""

    JSON_KEYS = ("id", "source", "quality", "added", "recipe", "origin")

    def as_json(self, zone: tzinfo | None = None) -> dict[str, Any]:
        return super().as_json(zone) | {"added": self.added.isoformat()}


@dataclass(frozen=True, eq=False)
class Reference:
    """An enrolled person's template, with what else is needed to compare a face with it."""

    template: Floats = field(repr=False)
    norm: float = math.nan
    """The mean length of their photos' raw embeddings."""
    obscured: bool = False
    """Whether every photo of theirs is too poor to be enrolled without force."""
    anchor: Floats | None = field(default=None, repr=False)
    """If some of their photos were learned, the template of the others."""

    def score(self, probe: Floats, scale: float = 1.0) -> float:
        """Score a face against this person.

        Args:
            probe: The face's unit vector.
            scale: The pack's `scale`, which limits what learned photos may add. The default is that of `sface`.

        Returns:
            The similarity to the template. If some photos were learned, the anchor is taken into account too.
        """
        anchor = self.template if self.anchor is None else self.anchor
        return float(anchored_scores(probe, self.template, anchor, scale))

    def traits(self, policy: Policy) -> Traits:
        return policy.traits(self.template, self.norm, self.obscured)
