"""Where a picture has the detail that a face needs. A plain wall, a backdrop or the sky has none."""

import cv2
import numpy as np

from facesim.arrays import Pixels

# In grey levels between neighbours. A camera's noise stays below it in a copy of a quarter of the size.
_LEAST_CONTRAST = 8
_MOSTLY_PLAIN_BELOW = 0.5
# The detector needs to see this far around a face, in the copy's pixels.
_PADDING = 16

Part = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture's sides."""


def detailed_parts(small: Pixels) -> list[Part] | None:
    """Return the parts of a picture that have detail, or None unless it is mostly plain."""
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    kernel = np.ones((2 * _PADDING + 1, 2 * _PADDING + 1), np.uint8)
    detail = cv2.dilate((contrast > _LEAST_CONTRAST).astype(np.uint8), kernel)
    contours, _ = cv2.findContours(detail, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [cv2.boundingRect(contour) for contour in contours]
    height, width = detail.shape
    if sum(across * down for *_, across, down in boxes) >= _MOSTLY_PLAIN_BELOW * width * height:
        return None
    return [(x / width, y / height, (x + across) / width, (y + down) / height) for x, y, across, down in boxes]
