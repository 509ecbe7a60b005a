"""Taking thin lines off a face, such as those that are printed over the photo of an identity card."""

from typing import cast

import cv2
import numpy as np

from facesim.arrays import Pixels

_FACE, _PATCHES = np.s_[24:104, 24:88], (8, 10)
# One ordinary photo in 200 has this much fine detail, in grey levels, even on the smoothest quarter of the face.
_LINED_FROM = 4.0
_WIDENED_BY = 4


def seems_lined(crop: Pixels) -> bool:
    grey = cv2.cvtColor(crop[_FACE], cv2.COLOR_BGR2GRAY)
    # With AVX-512, OpenCV's median is ten times as fast on a picture that is a little wider than 64 pixels.
    widened = cv2.copyMakeBorder(grey, 0, 0, 0, _WIDENED_BY, cv2.BORDER_REPLICATE)
    detail = cv2.absdiff(grey, cv2.medianBlur(widened, 5)[:, :-_WIDENED_BY]).astype(np.float32)
    patches = np.sort(cv2.resize(detail, _PATCHES, interpolation=cv2.INTER_AREA), axis=None)
    return bool(patches[len(patches) // 4] > _LINED_FROM)


def without_lines(pixels: Pixels, width: int) -> list[Pixels]:
    """The picture without the dark lines that are thinner than `width`, and without the light ones.

    A median would take both at once, but it leaves a trace of each line, and blurs the face far more.
    """
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    return [cast(Pixels, cv2.morphologyEx(pixels, how, brush)) for how in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)]
