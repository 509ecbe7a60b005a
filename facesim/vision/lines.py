"""Taking thin lines off a face, such as those that are printed over the photo of an identity card."""

from typing import cast

import cv2
import numpy as np

from facesim.arrays import Pixels

_FACE_REGION = np.s_[24:104, 24:88]
_PATCH_GRID = (8, 10)
# One ordinary photo in 200 has this much fine detail, in grey levels, even on the smoothest quarter of the face.
_LINED_FROM = 4.0
_WIDENED_BY = 4


def seems_lined(crop: Pixels) -> bool:
    """Return whether even the smooth parts of an aligned face hold fine detail, as they do under printed lines."""
    grey = cv2.cvtColor(crop[_FACE_REGION], cv2.COLOR_BGR2GRAY)
    # With AVX-512, OpenCV's median is ten times as fast on a picture that is a little wider than 64 pixels.
    widened = cv2.copyMakeBorder(grey, 0, 0, 0, _WIDENED_BY, cv2.BORDER_REPLICATE)
    detail = cv2.absdiff(grey, cv2.medianBlur(widened, 5)[:, :-_WIDENED_BY]).astype(np.float32)
    patches = np.sort(cv2.resize(detail, _PATCH_GRID, interpolation=cv2.INTER_AREA), axis=None)
    lower_quartile = patches[len(patches) // 4]
    return bool(lower_quartile > _LINED_FROM)


def without_lines(pixels: Pixels, width: int) -> list[Pixels]:
    """Return two copies: one without the dark lines that are thinner than `width`, and one without the light ones.

    A median filter would remove both at once, but it leaves a trace of each line, and blurs the face far more.
    """
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    without_dark = cast(Pixels, cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, kernel))
    without_light = cast(Pixels, cv2.morphologyEx(pixels, cv2.MORPH_OPEN, kernel))
    return [without_dark, without_light]
