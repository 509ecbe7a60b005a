"""The ways from a detected face to the pixels that are embedded. A gallery records which one made each vector."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.vision.alignment import (
    REFERENCE_LANDMARKS,
    SURROUNDINGS_LANDMARKS,
    SURROUNDINGS_SIZE,
    crop_of,
    inverted,
    similarity_transform,
    surroundings_of,
    transformed,
    warp,
)
from facesim.vision.lines import seems_lined, without_lines

Refiner = Callable[[Pixels, Floats], Floats]
"""From a photo and the detector's five landmarks of one face to those that the face is aligned by."""
_IN_A_CROP = REFERENCE_LANDMARKS.astype(np.float32)
# Lines are taken off at twice the size of a crop, where they have not yet run into the face.
_ENLARGED, _WIDEST_LINE = 2, 7


@dataclass(frozen=True, eq=False)
class View:
    """One way to show a face to the embedder."""

    landmarks: Floats
    """Those that it was aligned by, in the photo."""
    surroundings: Pixels = field(repr=False)


@dataclass(frozen=True)
class Aligner:
    name: str
    refine: Refiner | None = None
    looks_behind_lines: bool = True

    def views(self, pixels: Pixels, detected: Floats) -> list[View]:
        """The face as it is and then, if it seems to have lines across it, without them."""
        plain = self._view(pixels, detected)
        if not (self.looks_behind_lines and seems_lined(crop_of(plain.surroundings))):
            return [plain]
        window = similarity_transform(detected, SURROUNDINGS_LANDMARKS * _ENLARGED)
        enlarged = warp(pixels, window, SURROUNDINGS_SIZE * _ENLARGED)
        cleaned = (self._view(one, transformed(detected, window)) for one in without_lines(enlarged, _WIDEST_LINE))
        return [plain, *(replace(one, landmarks=transformed(one.landmarks, inverted(window))) for one in cleaned)]

    def realigned(self, crop: Pixels) -> Pixels:
        """The surroundings of a crop that was stored without any, as this recipe would have aligned it."""
        landmarks = self.refine(crop, _IN_A_CROP) if self.refine else _IN_A_CROP
        matrix, side = similarity_transform(landmarks, SURROUNDINGS_LANDMARKS), SURROUNDINGS_SIZE
        # These pixels were interpolated once already, so a second linear pass would blur them.
        return cast(Pixels, cv2.warpAffine(crop, matrix, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE))

    def _view(self, pixels: Pixels, detected: Floats) -> View:
        landmarks = self.refine(pixels, detected) if self.refine else detected
        return View(landmarks, surroundings_of(pixels, landmarks))


AS_GIVEN = Aligner("given", lambda crop, detected: _IN_A_CROP, looks_behind_lines=False)
"""For a crop that its sender has aligned."""
