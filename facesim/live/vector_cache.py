"""Sparing the embedder a face on video that has not changed since it was last embedded."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.vision.detectors import Detection
from facesim.vision.pipeline import EmbeddedFace, Pipeline, Scene

MOST_REUSES = 2
# Well above any two of ORL's people, who share a camera, a pose and a backdrop.
UNCHANGED_FROM = 0.96
_SAME_PLACE_OVERLAP = 0.6


@dataclass(frozen=True)
class Still:
    face: EmbeddedFace
    outline: Floats
    """Of the crop that the vector came from, so that small changes cannot add up unnoticed."""
    reuses: int = 0

    def stands_for(self, face: Detection, outline: Floats) -> bool:
        return (
            self.reuses < MOST_REUSES
            and self.face.detection.overlap(face) >= _SAME_PLACE_OVERLAP
            and float(self.outline @ outline) >= UNCHANGED_FROM
        )


def outline_of(crop: Pixels) -> Floats:
    """The eyes, nose and mouth in coarse grey. The product of two outlines is their correlation."""
    grey = cv2.cvtColor(crop[32:104, 24:88], cv2.COLOR_BGR2GRAY)
    coarse = cv2.resize(grey, (16, 18), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    coarse -= coarse.mean()
    coarse /= max(float(np.linalg.norm(coarse)), 1)
    return coarse


def embed_changed(pipeline: Pipeline, scene: Scene, faces: Sequence[Detection], before: list[Still]) -> list[Still]:
    """A still for each face, with the vector of one from `before` if it looks the same."""
    crops = [scene.crop_of(face) for face in faces]
    outlines = [outline_of(crop) for crop in crops]
    olds = [next((old for old in before if old.stands_for(*new)), None) for new in zip(faces, outlines, strict=True)]
    fresh = iter(pipeline.embed_crops([crop for crop, old in zip(crops, olds, strict=True) if old is None]))
    stills = []
    for face, crop, outline, old in zip(faces, crops, outlines, olds, strict=True):
        vector, norm = (old.face.vector, old.face.norm) if old else next(fresh)
        embedded = EmbeddedFace(face, scene.box_of(face), crop, vector, norm)
        stills.append(Still(embedded, old.outline, old.reuses + 1) if old else Still(embedded, outline))
    return stills
