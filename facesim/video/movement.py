"""Where a camera's picture has changed."""

import math
from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from facesim.access_policy import Area
from facesim.arrays import Pixels
from facesim.vision.detection.scans import Region

_COLUMNS = 96
_ROWS = 54
# A cell of the thumbnail averages dozens of pixels, so a sensor's noise stays far below this.
_CHANGED_LEVELS = 10
_CHANGED_CELLS = 2
# A head may change only at its edge. The margin takes in the rest of a small one.
_MARGIN_CELLS = 2
_MAX_REGIONS = 4
# Somebody who has just stopped may not have been found yet.
_LINGER_SECONDS = 0.5


def thumbnail_of(picture: Pixels) -> Pixels:
    """Return a grey thumbnail. Each cell is the mean of 64 samples, which is far cheaper than that of all pixels."""
    samples = cv2.resize(picture, (4 * _COLUMNS, 4 * _ROWS), interpolation=cv2.INTER_LINEAR)
    cells = cv2.resize(samples, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    return cast(Pixels, cells if cells.ndim == 2 else cv2.cvtColor(cells, cv2.COLOR_BGR2GRAY))


def changed_cells(thumbnail: Pixels, earlier: Pixels, ignored: Sequence[Area]) -> NDArray[np.bool_]:
    """Return a mask of the cells that differ between two thumbnails, outside the `ignored` areas."""
    if thumbnail.shape != earlier.shape:
        return np.ones(thumbnail.shape, bool)
    changed = cv2.absdiff(thumbnail, earlier) > _CHANGED_LEVELS
    rows, columns = thumbnail.shape
    for left, top, right, bottom in ignored:
        changed[int(top * rows) : math.ceil(bottom * rows), int(left * columns) : math.ceil(right * columns)] = False
    return changed if np.count_nonzero(changed) >= _CHANGED_CELLS else np.zeros_like(changed)


class Movement:
    """Compares each frame that is searched with the one before."""

    def __init__(self) -> None:
        self._earlier: Pixels | None = None
        self._changed_at = np.full((_ROWS, _COLUMNS), -math.inf)

    def regions(self, pixels: Pixels, ignored: Sequence[Area], time: float) -> list[Region]:
        """Return the regions of this frame that have changed lately."""
        thumbnail = thumbnail_of(pixels)
        if self._earlier is not None:
            self._changed_at[changed_cells(thumbnail, self._earlier, ignored)] = time
        self._earlier = thumbnail
        changed_lately = np.abs(time - self._changed_at) <= _LINGER_SECONDS
        kernel = np.ones((2 * _MARGIN_CELLS + 1, 2 * _MARGIN_CELLS + 1), np.uint8)
        widened = cv2.dilate(changed_lately.astype(np.uint8), kernel)
        _, _, statistics, _ = cv2.connectedComponentsWithStats(widened)
        boxes = statistics[1:, :4].tolist()  # The first component is the background.
        if len(boxes) > _MAX_REGIONS or sum(width * height for _, _, width, height in boxes) > widened.size:
            boxes = [cv2.boundingRect(widened)]
        across = pixels.shape[1] / _COLUMNS
        down = pixels.shape[0] / _ROWS
        return [
            (int(x * across), int(y * down), math.ceil((x + width) * across), math.ceil((y + height) * down))
            for x, y, width, height in boxes
        ]
