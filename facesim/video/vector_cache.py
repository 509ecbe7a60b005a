"""Saving work on video: each face has a budget of embeddings, and one whose outcome is clear skips the face mesh.

A face keeps its vector only for as long as its pixels show that it is still the same face. So the budget decides how
often a face is checked again, and never lets another face take its name.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.idle_cores import spread
from facesim.vision.alignment import crop_of, padded_crop_of
from facesim.vision.detection import Detection
from facesim.vision.faces import AlignedFace, EmbeddedFace
from facesim.vision.pipeline import Pipeline, Scene

FIRST_REUSES = 2
MAX_REUSES = 30
"""Each time that a clear match or a clear stranger is embedded again, its reuses are doubled, up to this."""
# This is well above the correlation of any two of ORL's people, who share a camera, a pose and a backdrop.
UNCHANGED_FROM = 0.96
# A named face that moves smoothly, unchanged from each frame to the next, may get this far from the embedded one.
_MOVED_SMOOTHLY_FROM = 0.9
SAME_PLACE_OVERLAP = 0.6


@dataclass(frozen=True)
class Appearance:
    """How a face looked in one frame."""

    detection: Detection
    thumbnail: Floats

    @classmethod
    def of(cls, face: AlignedFace) -> "Appearance":
        return cls(face.detection, thumbnail_of(face.crop))

    def likeness_of(self, later: "Appearance", pixels: Pixels) -> float:
        """Return the correlation with a face of a later frame, whose `pixels` are given too."""
        if self.detection.overlap(later.detection) < SAME_PLACE_OVERLAP:
            return 0
        likeness = float(self.thumbnail @ later.thumbnail)
        # The landmarks waver from frame to frame. So the earlier ones are tried too, moved with the face and unmoved.
        landmarks = self.detection.landmarks
        movement = (later.detection.landmarks - landmarks).mean(axis=0)
        for tried in (landmarks + movement, landmarks):
            if likeness < UNCHANGED_FROM:
                thumbnail = thumbnail_of(crop_of(padded_crop_of(pixels, tried)))
                likeness = max(likeness, float(self.thumbnail @ thumbnail))
        return likeness


class _Entry(NamedTuple):
    embedded: Appearance
    """The face that the vector came from. Comparing with it keeps small changes from adding up unnoticed."""
    latest: Appearance
    reuses: int
    allowed_reuses: int


class _Continuation(NamedTuple):
    """The last frame's face that a new one continues."""

    old: EmbeddedFace
    may_reuse: bool


class VectorCache:
    """Remembers the faces of the last frame with their vectors."""

    def __init__(self) -> None:
        self._entries: dict[EmbeddedFace, _Entry] = {}
        self.settled: list[EmbeddedFace] = []
        """The faces whose outcome better landmarks would not change."""
        self.matched: list[EmbeddedFace] = []
        """Those of them whose own score earns a name."""
        self.strangers: list[EmbeddedFace] = []
        """Those of them that are far from everybody."""

    def embed(self, pipeline: Pipeline, scene: Scene, at_most: int) -> list[EmbeddedFace]:
        """Embed the faces of the next frame. One that looks as it did in the last keeps its vector."""
        faces = roughly_aligned(scene, at_most)
        appearances = [Appearance.of(face) for face in faces]
        continuations = [self._continuation(appearance, scene.pixels) for appearance in appearances]
        changed = [face for face, found in zip(faces, continuations, strict=True) if not (found and found.may_reuse)]
        refined = spread(lambda face: face if self._is_settled(face) else scene.aligned(face.detection), changed)
        fresh = iter(pipeline.embed(refined))
        entries = {}
        for face, appearance, found in zip(faces, appearances, continuations, strict=True):
            if found and found.may_reuse:
                old = found.old
                entry = self._entries[old]
                kept = replace(face.with_vector(old.vector, old.norm), unchanged_from=old.unchanged_from or old)
                entries[kept] = entry._replace(latest=appearance, reuses=entry.reuses + 1)
            else:
                budget = self._next_budget(found.old) if found else FIRST_REUSES
                entries[next(fresh)] = _Entry(appearance, appearance, 0, budget)
        self._entries = entries
        return list(entries)

    def discard(self, faces: Iterable[EmbeddedFace]) -> None:
        for face in faces:
            self._entries.pop(face, None)

    def clear(self) -> None:
        self._entries.clear()
        self.settled.clear()
        self.matched.clear()
        self.strangers.clear()

    def _is_settled(self, face: AlignedFace) -> bool:
        return any(old.detection.overlap(face.detection) >= SAME_PLACE_OVERLAP for old in self.settled)

    def _continuation(self, appearance: Appearance, pixels: Pixels) -> _Continuation | None:
        for old, entry in self._entries.items():
            to_embedded = entry.embedded.likeness_of(appearance, pixels)
            is_unchanged = to_embedded >= UNCHANGED_FROM
            if is_unchanged or entry.latest.likeness_of(appearance, pixels) >= UNCHANGED_FROM:
                is_close = is_unchanged or (old in self.matched and to_embedded >= _MOVED_SMOOTHLY_FROM)
                allowed_reuses = entry.allowed_reuses if self._is_clear(old) else FIRST_REUSES
                return _Continuation(old, is_close and entry.reuses < allowed_reuses)
        return None

    def _is_clear(self, face: EmbeddedFace) -> bool:
        return face in self.matched or face in self.strangers

    def _next_budget(self, old: EmbeddedFace) -> int:
        if not self._is_clear(old):
            return FIRST_REUSES
        return min(2 * self._entries[old].allowed_reuses, MAX_REUSES)


def roughly_aligned(scene: Scene, at_most: int) -> list[AlignedFace]:
    """Align the faces by the detector's landmarks alone, which is enough to see whether they have changed."""
    without_mesh = replace(scene, recipe=replace(scene.recipe, refine=None))
    return [without_mesh.aligned(face) for face in scene.faces[:at_most]]


def thumbnail_of(crop: Pixels) -> Floats:
    """Return the eyes, nose and mouth in coarse grey. The dot product of two thumbnails is their correlation."""
    grey = cv2.cvtColor(crop[32:104, 24:88], cv2.COLOR_BGR2GRAY)
    coarse = cv2.resize(grey, (16, 18), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    coarse -= coarse.mean()
    coarse /= max(float(np.linalg.norm(coarse)), 1)
    return coarse
