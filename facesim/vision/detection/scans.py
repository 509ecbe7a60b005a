"""Running the detector over a whole photo, at one size and one angle."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Doubles, Pixels
from facesim.idle_cores import spread
from facesim.vision.alignment import composed, inverted, rotation, warp
from facesim.vision.detection import SIZE_STEP, Detection, Detector
from facesim.vision.detection.detail import Part, detailed_parts

# The long sides at which the detector runs, coarse to fine. Each scan finds faces down to about 12 of its pixels.
COARSE = 128
MEDIUM = 640
FINEST = 2048
MIN_PHOTO_SIZE = 96
_COARSE_SHORT_SIDE = MIN_PHOTO_SIZE
# A panorama is scanned until its short side is that of a 16:9 photo at the finest, within a bound on the work.
_FINEST_SHORT_SIDE = FINEST * 9 // 16
_MAX_PIXELS_SCANNED = 8_000_000
# With a longer step, a face could be too large for the seams of one scan's tiles and too small for the scan before.
_MAX_STEP = FINEST / MEDIUM
# A face that is tiny in a fine scan scores little there, though a close-up of the photo's own pixels shows it well.
_FINE_SCAN_FLOOR_SHARE = 0.55
# A larger piece falls out of the processor's cache, and each of its pixels then costs a third more.
_MAX_CORE = 640
# Up to this side, the overlap of tiles would cost as much as they save.
LARGEST_UNTILED = 832
# A face that overhangs this margin of a tile is large enough for the previous, coarser scan.
_MARGIN = 32
# A mosaic shows each spot in a square cell. A large face is shrunk so that the whole head fits.
_CELL = 64
_CELLS_ACROSS = 8
_LARGEST_IN_A_CELL = 48
_WHOLE: Part = (0, 0, 1, 1)
_QUARTER_TURN_CODES = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


@dataclass(frozen=True)
class Scan:
    side: float
    """The long side that the photo is brought to."""
    roll: float = 0
    """The scan finds faces that are turned clockwise by about this many degrees."""
    margin: int = 0
    """The black border that is put around the photo."""
    region: Region | None = None
    """The part of the photo to scan, if not all of it. `side` then refers to this part."""
    skips_plain_parts: bool = False
    """For an upright scan of a photo that is mostly plain."""

    @property
    def floor_share(self) -> float:
        """The share of the detector's faint score from which this scan's detections count as sightings."""
        return _FINE_SCAN_FLOOR_SHARE if self.side > MEDIUM else 1


class Scanner:
    """Scans one photo, and keeps its smaller copies from one scan to the next. Several threads may scan at once."""

    def __init__(self, detector: Detector, pixels: Pixels) -> None:
        self._detector = detector
        self._halvings = [pixels]
        self._halving = threading.Lock()
        self._region_scanners: dict[Region, Scanner] = {}

    def __call__(self, scan: Scan, floor: float) -> list[Detection]:
        """Return the detections that score at least `floor`, in the photo's pixels."""
        if scan.region:
            left, top, right, bottom = scan.region
            if scan.region not in self._region_scanners:
                self._region_scanners[scan.region] = Scanner(self._detector, self._halvings[0][top:bottom, left:right])
            faces = self._region_scanners[scan.region](replace(scan, region=None), floor)
            return [face.moved(np.array([[1.0, 0, left], [0, 1, top]]), face.zoom) for face in faces]
        zoom = scan.side / max(self._halvings[0].shape[:2])
        small, to_photo = self._resized(zoom)
        if scan.roll:
            small, to_unturned = _turned(small, scan.roll)
            to_photo = composed(to_unturned, to_photo)
        # The padding also brings both sides up to a multiple of the detector's step.
        bottom = scan.margin + -small.shape[0] % SIZE_STEP
        right = scan.margin + -small.shape[1] % SIZE_STEP
        padded = cast(Pixels, cv2.copyMakeBorder(small, scan.margin, bottom, scan.margin, right, cv2.BORDER_CONSTANT))
        if scan.margin:
            to_photo[:, 2] -= scan.margin * to_photo[:, :2].sum(axis=1)
        parts = self._detailed_parts if scan.skips_plain_parts else None
        if parts is None:
            parts = [_WHOLE]
        tiles = [tile for part in parts for tile in _tiles(part, small, scan.margin)]
        by_tile = spread(lambda tile: list(_detect_in(self._detector, padded, tile, floor)), tiles)
        return [face.moved(to_photo, zoom) for faces in by_tile for face in faces]

    @property
    def is_mostly_plain(self) -> bool:
        return self._detailed_parts is not None

    @cached_property
    def _detailed_parts(self) -> list[Part] | None:
        pixels = self._halvings[0]
        finest_zoom = min(finest_side(pixels) / max(pixels.shape[:2]), 1)
        quarter_size, _ = self._resized(finest_zoom / 4)
        return detailed_parts(quarter_size)

    def at_spots(self, side: float, spots: Sequence[Detection], floor: float) -> Iterator[Detection]:
        """Yield what an upright scan at this side would find at these spots, from a mosaic of crops around them."""
        zoom = side / max(self._halvings[0].shape[:2])
        fine, to_photo = self._resized(zoom)
        to_fine = inverted(to_photo)
        for start in range(0, len(spots), _CELLS_ACROSS**2):
            windows = [_window_on(spot.moved(to_fine)) for spot in spots[start : start + _CELLS_ACROSS**2]]
            mosaic = _mosaic([warp(fine, window, _CELL) for window in windows])
            for face in self._detector(mosaic, floor):
                centre_x, centre_y = face.centre.tolist()
                column, across = divmod(round(centre_x), _CELL)
                row, down = divmod(round(centre_y), _CELL)
                cell = row * _CELLS_ACROSS + column
                # A detection far from its cell's centre is an artefact of the seams, or has a cell of its own.
                is_central = max(abs(across - _CELL / 2), abs(down - _CELL / 2)) < _CELL / 4
                if is_central and 0 <= column < _CELLS_ACROSS and 0 <= cell < len(windows):
                    to_mosaic = windows[cell] + np.array([[0, 0, column], [0, 0, row]]) * _CELL
                    yield face.moved(composed(inverted(to_mosaic), to_photo), zoom * to_mosaic[0, 0])

    def _resized(self, zoom: float) -> tuple[Pixels, Doubles]:
        """Return the photo at another size, and the transform from that back to the photo."""
        height, width = self._halvings[0].shape[:2]
        size = max(round(width * zoom), 1), max(round(height * zoom), 1)

        def can_be_halved(copy: Pixels) -> bool:
            return bool(copy.shape[1] >= 2 * size[0] and copy.shape[0] >= 2 * size[1])

        # Halving first gives what INTER_AREA would, several times faster.
        with self._halving:
            while can_be_halved(self._halvings[-1]):
                last = self._halvings[-1]
                self._halvings.append(cast(Pixels, cv2.resize(last, (last.shape[1] // 2, last.shape[0] // 2))))
        nearest = next(copy for copy in self._halvings if not can_be_halved(copy))
        scale_x = width / size[0]
        scale_y = height / size[1]
        resized = nearest if nearest.shape[1::-1] == size else cast(Pixels, cv2.resize(nearest, size))
        return resized, np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2]])


def finest_side(pixels: Pixels) -> float:
    """Return the longest side that a photo of this shape is scanned at, if it has that many pixels."""
    short_side, long_side = sorted(pixels.shape[:2])
    aspect = long_side / short_side
    return float(max(FINEST, min(_FINEST_SHORT_SIDE * aspect, math.sqrt(_MAX_PIXELS_SCANNED * aspect))))


def scan_sides(pixels: Pixels) -> list[float]:
    """Return the long sides of the scans that together show every size of face, coarse to fine."""
    short_side, long_side = sorted(pixels.shape[:2])
    last = min(finest_side(pixels), max(long_side, MIN_PHOTO_SIZE))
    sides = [min(COARSE, _COARSE_SHORT_SIDE * long_side / short_side, last)]
    while sides[-1] < last:
        next_side = MEDIUM if len(sides) == 1 else sides[-1] * _MAX_STEP
        sides.append(min(next_side, last))
    return sides


def spots_within(share: float, side: float, pixels: Pixels) -> int:
    """Return how many spots a mosaic can show for this share of the cost of a whole scan."""
    short_side, long_side = sorted(pixels.shape[:2])
    return int(share * side**2 * short_side / long_side / _CELL**2)


def _window_on(spot: Detection) -> Doubles:
    zoom = min(_LARGEST_IN_A_CELL / max(spot.size, 1), 1)
    x, y = spot.centre.tolist()
    # A shift by whole pixels does not blur the face.
    return np.array([[zoom, 0, round(_CELL / 2 - zoom * x)], [0, zoom, round(_CELL / 2 - zoom * y)]], np.float64)


def _mosaic(cells: Sequence[Pixels]) -> Pixels:
    rows = math.ceil(len(cells) / _CELLS_ACROSS)
    columns = min(len(cells), _CELLS_ACROSS)
    mosaic = np.zeros((rows, _CELL, columns, _CELL, 3), np.uint8)
    for number, cell in enumerate(cells):
        mosaic[number // _CELLS_ACROSS, :, number % _CELLS_ACROSS] = cell
    return mosaic.reshape(rows * _CELL, columns * _CELL, 3)


def _turned(pixels: Pixels, roll: float) -> tuple[Pixels, Doubles]:
    """Return the whole picture turned so that a head with this roll is upright, and the transform back."""
    height, width = pixels.shape[:2]
    matrix = rotation(((width - 1) / 2, (height - 1) / 2), roll)
    size = (np.abs(matrix[:, :2]) @ [width, height]).round().astype(int)
    matrix[:, 2] += (size - [width, height]) / 2
    if roll % 90 == 0:
        return cast(Pixels, cv2.rotate(pixels, _QUARTER_TURN_CODES[round(roll) % 360])), inverted(matrix)
    return cast(Pixels, cv2.warpAffine(pixels, matrix, size.tolist())), inverted(matrix)


def _tiles(part: Part, image: Pixels, margin: int) -> Iterator[Region]:
    """Return the cores of the tiles that cover this part of a picture, on the detector's grid."""
    height, width = image.shape[:2]
    columns = _tile_spans(part[0], part[2], width + 2 * margin)
    rows = _tile_spans(part[1], part[3], height + 2 * margin)
    return ((left, top, right, bottom) for (left, right), (top, bottom) in product(columns, rows))


def _tile_spans(start: float, end: float, side: int) -> list[tuple[int, int]]:
    """Return the pixel ranges of the tiles along one axis. `start` and `end` are shares of `side`."""
    first = math.floor(start * side / SIZE_STEP) * SIZE_STEP
    last = math.ceil(end * side / SIZE_STEP) * SIZE_STEP
    return [(first + low, first + high) for low, high in _cores(last - first)]


def _detect_in(detector: Detector, image: Pixels, core: Region, floor: float) -> Iterator[Detection]:
    """Yield the faces of one tile. Tiles overlap, so a face on the seam between two may be reported twice."""
    left, top, right, bottom = core
    x = max(left - _MARGIN, 0)
    y = max(top - _MARGIN, 0)
    for face in detector(image[y : bottom + _MARGIN, x : right + _MARGIN], floor):
        if x or y:
            shift = np.array([x, y], np.float32)
            face = Detection(face.box + np.tile(shift, 2), face.landmarks + shift, face.score)
        across, down = face.centre.tolist()
        # Further out, the tile may have cut it, and its neighbour sees it whole.
        if left - SIZE_STEP < across < right + SIZE_STEP and top - SIZE_STEP < down < bottom + SIZE_STEP:
            yield face


def _cores(side: int) -> list[tuple[int, int]]:
    """Split a side into equal ranges, which are the tiles without their overlap."""
    if side <= LARGEST_UNTILED:
        return [(0, side)]
    tiles = math.ceil(side / _MAX_CORE)
    step = math.ceil(side / tiles / SIZE_STEP) * SIZE_STEP
    return [(start, start + step) for start in range(0, side, step)]
