"""Saving work on video: an unchanged face skips the embedder, and one whose outcome is clear skips the face mesh."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.vision.faces import AlignedFace, EmbeddedFace
from facesim.vision.pipeline import Pipeline, Scene

MAX_REUSES = 2
# This is well above the correlation of any two of ORL's people, who share a camera, a pose and a backdrop.
UNCHANGED_FROM = 0.96
_SAME_PLACE_OVERLAP = 0.6


class _Entry(NamedTuple):
    thumbnail: Floats
    """The thumbnail of the crop that the vector came from, so that small changes cannot add up unnoticed."""
    reuses: int


class VectorCache:
    """Remembers the faces of the last frame with their vectors."""

    def __init__(self) -> None:
        self._entries: dict[EmbeddedFace, _Entry] = {}
        self.settled: list[EmbeddedFace] = []
        """The faces whose outcome better landmarks would not change."""

    def embed(self, pipeline: Pipeline, scene: Scene, at_most: int) -> list[EmbeddedFace]:
        """Embed the faces of the next frame. One that looks as it did in the last keeps its vector."""
        without_mesh = replace(scene.recipe, refine=None)
        faces = replace(scene, recipe=without_mesh).all_faces(at_most)
        thumbnails = [thumbnail_of(face.crop) for face in faces]
        earlier = [self._unchanged_from(face, thumbnail) for face, thumbnail in zip(faces, thumbnails, strict=True)]
        changed = [face for face, old in zip(faces, earlier, strict=True) if old is None]
        refined = [face if self._is_settled(face) else scene.aligned(face.detection) for face in changed]
        fresh = iter(pipeline.embed(refined))
        entries = {}
        for face, thumbnail, old in zip(faces, thumbnails, earlier, strict=True):
            if old is None:
                entries[next(fresh)] = _Entry(thumbnail, 0)
            else:
                entry = self._entries[old]
                kept = replace(face.with_vector(old.vector, old.norm), unchanged_from=old)
                entries[kept] = _Entry(entry.thumbnail, entry.reuses + 1)
        self._entries = entries
        return list(entries)

    def discard(self, faces: Iterable[EmbeddedFace]) -> None:
        for face in faces:
            self._entries.pop(face, None)

    def clear(self) -> None:
        self._entries.clear()
        self.settled.clear()

    def _is_settled(self, face: AlignedFace) -> bool:
        return any(old.detection.overlap(face.detection) >= _SAME_PLACE_OVERLAP for old in self.settled)

    def _unchanged_from(self, face: AlignedFace, thumbnail: Floats) -> EmbeddedFace | None:
        for old, entry in self._entries.items():
            if (
                entry.reuses < MAX_REUSES
                and old.detection.overlap(face.detection) >= _SAME_PLACE_OVERLAP
                and float(entry.thumbnail @ thumbnail) >= UNCHANGED_FROM
            ):
                return old
        return None


def thumbnail_of(crop: Pixels) -> Floats:
    """Return the eyes, nose and mouth in coarse grey. The dot product of two thumbnails is their correlation."""
    grey = cv2.cvtColor(crop[32:104, 24:88], cv2.COLOR_BGR2GRAY)
    coarse = cv2.resize(grey, (16, 18), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    coarse -= coarse.mean()
    coarse /= max(float(np.linalg.norm(coarse)), 1)
    return coarse
