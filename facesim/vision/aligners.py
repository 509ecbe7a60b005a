"""Aligners turn a detected face into the pixels that are embedded. A gallery records which one made each vector."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.vision.alignment import (
    PADDED_LANDMARKS,
    PADDED_SIZE,
    REFERENCE_LANDMARKS,
    crop_of,
    inverted,
    padded_crop_of,
    similarity_transform,
    transformed,
    warp,
)
from facesim.vision.lines import seems_lined, without_lines

Refiner = Callable[[Pixels, Floats], Floats]
"""Takes a photo and the detector's five landmarks of one face, and returns the landmarks to align the face by."""
_CROP_LANDMARKS = REFERENCE_LANDMARKS.astype(np.float32)
# Lines are removed at twice the size of a crop, where they have not yet blended into the face.
_ENLARGEMENT = 2
_WIDEST_LINE = 7


@dataclass(frozen=True, eq=False)
class View:
    """One way to show a face to the embedder."""

    landmarks: Floats
    """The landmarks that the face was aligned by, in the photo's coordinates."""
    surroundings: Pixels = field(repr=False)
    """The padded crop: the aligned crop with a margin around it."""


@dataclass(frozen=True)
class Aligner:
    """Cuts faces out of a photo, after refining their landmarks if it has a refiner."""

    name: str
    refine: Refiner | None = None
    removes_lines: bool = True

    def views(self, pixels: Pixels, detected: Floats) -> list[View]:
        """Return the face as it is and then, if it seems to have lines across it, versions without the lines."""
        plain = self._view(pixels, detected)
        if not (self.removes_lines and seems_lined(crop_of(plain.surroundings))):
            return [plain]
        to_enlarged = similarity_transform(detected, PADDED_LANDMARKS * _ENLARGEMENT)
        enlarged = warp(pixels, to_enlarged, PADDED_SIZE * _ENLARGEMENT)
        views = [plain]
        for cleaned in without_lines(enlarged, _WIDEST_LINE):
            view = self._view(cleaned, transformed(detected, to_enlarged))
            landmarks_in_photo = transformed(view.landmarks, inverted(to_enlarged))
            views.append(replace(view, landmarks=landmarks_in_photo))
        return views

    def realigned(self, crop: Pixels) -> Pixels:
        """Return a padded crop for a crop that was stored without a margin, as this aligner would have cut it."""
        landmarks = self.refine(crop, _CROP_LANDMARKS) if self.refine else _CROP_LANDMARKS
        matrix = similarity_transform(landmarks, PADDED_LANDMARKS)
        side = PADDED_SIZE
        # These pixels were interpolated once already, so a second linear pass would blur them.
        return cast(Pixels, cv2.warpAffine(crop, matrix, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE))

    def _view(self, pixels: Pixels, detected: Floats) -> View:
        landmarks = self.refine(pixels, detected) if self.refine else detected
        return View(landmarks, padded_crop_of(pixels, landmarks))


AS_GIVEN = Aligner("given", lambda crop, detected: _CROP_LANDMARKS, removes_lines=False)
"""The aligner for a crop that the caller has already aligned."""
