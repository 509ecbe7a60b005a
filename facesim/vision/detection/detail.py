"""Where a picture has the detail that a face needs. A plain wall, a backdrop or the sky has none."""

import cv2
import numpy as np

from facesim.arrays import Pixels

# In grey levels between neighbours. A camera's noise stays below it in a copy of a quarter of the size.
_LEAST_CONTRAST = 8
_MOSTLY_PLAIN_BELOW = 0.5
# The detector needs to see around a face. This is in the copy's pixels.
_SURROUNDINGS = 16

Part = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture's sides."""


def detailed_parts(small: Pixels) -> list[Part] | None:
    """None unless the picture is mostly plain."""
    contrast = cv2.morphologyEx(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    around = np.ones((2 * _SURROUNDINGS + 1,) * 2, np.uint8)
    detail = cv2.dilate((contrast > _LEAST_CONTRAST).astype(np.uint8), around)
    boxes = [cv2.boundingRect(one) for one in cv2.findContours(detail, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]
    height, width = detail.shape
    if sum(across * down for *_, across, down in boxes) >= _MOSTLY_PLAIN_BELOW * width * height:
        return None
    return [(x / width, y / height, (x + across) / width, (y + down) / height) for x, y, across, down in boxes]
