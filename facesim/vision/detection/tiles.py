"""Detecting in a large image piece by piece: whole, it takes the detector about 100 bytes a pixel on every core."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from facesim.arrays import Pixels
from facesim.vision.detection import SIZE_STEP, Detection, Detector

# A larger piece falls out of the processor's cache, and each of its pixels then costs a third more.
_LARGEST_CORE = 640
# A face that overhangs this margin is large enough for the coarser look before this one.
_MARGIN = 32


def detect_in_tiles(detector: Detector, image: Pixels, floor: float) -> Iterator[Detection]:
    """Run the detector on overlapping tiles. A face on the seam between two may be reported twice."""
    for (top, bottom), (left, right) in product(_cores(image.shape[0]), _cores(image.shape[1])):
        x, y = max(left - _MARGIN, 0), max(top - _MARGIN, 0)
        for face in detector(image[y : bottom + _MARGIN, x : right + _MARGIN], floor):
            if x or y:
                shift = np.array([x, y], np.float32)
                face = Detection(face.box + np.tile(shift, 2), face.landmarks + shift, face.score)
            across, down = face.centre.tolist()
            # Further out, the tile may have cut it, and its neighbour sees it whole.
            if left - SIZE_STEP < across < right + SIZE_STEP and top - SIZE_STEP < down < bottom + SIZE_STEP:
                yield face


def _cores(side: int) -> list[tuple[int, int]]:
    step = math.ceil(side / math.ceil(side / _LARGEST_CORE) / SIZE_STEP) * SIZE_STEP
    return [(start, start + step) for start in range(0, side, step)]
