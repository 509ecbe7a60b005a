"""Running the detector over a whole photo, at one size and one angle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Doubles, Pixels
from facesim.vision.alignment import composed, inverted, rotation
from facesim.vision.detection import SIZE_STEP, Detection, Detector

# The long sides at which the detector runs, coarse to fine. Each scan finds faces down to about 12 of its pixels.
COARSE, MEDIUM, FINEST = 128, 640, 2048
MIN_PHOTO_SIZE = _COARSE_SHORT_SIDE = 96
# A panorama is scanned until its short side is that of a 16:9 photo at the finest, within a bound on the work.
_FINEST_SHORT_SIDE = FINEST * 9 // 16
_MAX_PIXELS_SCANNED = 8_000_000
# With a longer step, a face could be too large for the seams of one scan's tiles and too small for the scan before.
_MAX_STEP = FINEST / MEDIUM
# A face that is tiny in a fine scan scores little there, though a close-up of the photo's own pixels shows it well.
_FINE_SCAN_FLOOR_SHARE = 0.55
# A larger piece falls out of the processor's cache, and each of its pixels then costs a third more.
_MAX_CORE = 640
# A face that overhangs this margin is large enough for the coarser look before this one.
_MARGIN = 32

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


@dataclass(frozen=True)
class Scan:
    side: float
    """The long side that the photo is brought to."""
    roll: float = 0
    """It finds the faces that are turned clockwise by about this many degrees."""
    margin: int = 0
    """The black border that is put around the photo."""
    region: Region | None = None
    """The part that stands for the photo."""


class Scanner:
    """Scans one photo, and keeps its smaller copies from one scan to the next."""

    def __init__(self, detector: Detector, pixels: Pixels) -> None:
        self._detector, self._halvings = detector, [pixels]
        self._of_regions: dict[Region, Scanner] = {}

    def __call__(self, scan: Scan) -> list[Detection]:
        """Even the faintest detections, in the photo's pixels."""
        if scan.region:
            left, top, right, bottom = scan.region
            part = Scanner(self._detector, self._halvings[0][top:bottom, left:right])
            faces = self._of_regions.setdefault(scan.region, part)(replace(scan, region=None))
            return [face.moved(np.array([[1.0, 0, left], [0, 1, top]]), face.zoom) for face in faces]
        zoom = scan.side / max(self._halvings[0].shape[:2])
        small, to_photo = self._resized(zoom)
        if scan.roll:
            small, to_unturned = _turned(small, scan.roll)
            to_photo = composed(to_unturned, to_photo)
        bottom, right = (scan.margin + -side % SIZE_STEP for side in small.shape[:2])
        padded = cast(Pixels, cv2.copyMakeBorder(small, scan.margin, bottom, scan.margin, right, cv2.BORDER_CONSTANT))
        if scan.margin:
            to_photo[:, 2] -= scan.margin * to_photo[:, :2].sum(axis=1)
        floor = self._detector.faint * (_FINE_SCAN_FLOOR_SHARE if scan.side > MEDIUM else 1)
        return [face.moved(to_photo, zoom) for face in _detect_in_tiles(self._detector, padded, floor)]

    def _resized(self, zoom: float) -> tuple[Pixels, Doubles]:
        """The photo at another size, and the transform from that back to the photo."""
        height, width = self._halvings[0].shape[:2]
        size = max(round(width * zoom), 1), max(round(height * zoom), 1)

        def can_be_halved(copy: Pixels) -> bool:
            return bool(copy.shape[1] >= 2 * size[0] and copy.shape[0] >= 2 * size[1])

        # Halving first gives what INTER_AREA would, several times faster.
        while can_be_halved(last := self._halvings[-1]):
            self._halvings.append(cast(Pixels, cv2.resize(last, (last.shape[1] // 2, last.shape[0] // 2))))
        nearest = next(copy for copy in self._halvings if not can_be_halved(copy))
        x, y = width / size[0], height / size[1]
        resized = nearest if nearest.shape[1::-1] == size else cast(Pixels, cv2.resize(nearest, size))
        return resized, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]])


def finest_side(pixels: Pixels) -> float:
    """The longest side that a photo of this shape is scanned at, if it has that many pixels."""
    short_side, long_side = sorted(pixels.shape[:2])
    aspect = long_side / short_side
    return float(max(FINEST, min(_FINEST_SHORT_SIDE * aspect, math.sqrt(_MAX_PIXELS_SCANNED * aspect))))


def scan_sides(pixels: Pixels) -> list[float]:
    """The long sides that together show every size of face, coarse to fine."""
    short_side, long_side = sorted(pixels.shape[:2])
    last = min(finest_side(pixels), max(long_side, MIN_PHOTO_SIZE))
    sides = [min(COARSE, _COARSE_SHORT_SIDE * long_side / short_side, last)]
    while sides[-1] < last:
        sides.append(min(MEDIUM if len(sides) == 1 else sides[-1] * _MAX_STEP, last))
    return sides


def _turned(pixels: Pixels, roll: float) -> tuple[Pixels, Doubles]:
    """The whole picture turned so that a head with this roll stands upright, and the transform from that back."""
    height, width = pixels.shape[:2]
    matrix = rotation(((width - 1) / 2, (height - 1) / 2), roll)
    size = (np.abs(matrix[:, :2]) @ [width, height]).round().astype(int)
    matrix[:, 2] += (size - [width, height]) / 2
    if roll % 90 == 0:
        how = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}[round(roll) % 360]
        return cast(Pixels, cv2.rotate(pixels, how)), inverted(matrix)
    return cast(Pixels, cv2.warpAffine(pixels, matrix, size.tolist())), inverted(matrix)


def _detect_in_tiles(detector: Detector, image: Pixels, floor: float) -> Iterator[Detection]:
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
    step = math.ceil(side / math.ceil(side / _MAX_CORE) / SIZE_STEP) * SIZE_STEP
    return [(start, start + step) for start in range(0, side, step)]
