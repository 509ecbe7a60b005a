"""Drawing a camera's ignored areas on its picture."""

from collections.abc import Sequence

import cv2

from facesim.access_policy import Area
from facesim.arrays import Pixels

_LABEL = "Ignored"
_WHITE = (255, 255, 255)


def draw_ignored_areas(pixels: Pixels, areas: Sequence[Area]) -> Pixels:
    """Return the picture with each area darkened, outlined and labelled. `pixels` itself is not changed."""
    if not areas:
        return pixels
    canvas = pixels.copy()
    height, width = canvas.shape[:2]
    font = cv2.FontFace("uni")
    size = max(width // 26, 13)
    label_width = cv2.getTextSize((0, 0), _LABEL, (0, size), font, size)[2]
    for area in areas:
        left, top, right, bottom = (round(share * side) for share, side in zip(area, (width, height) * 2, strict=True))
        canvas[top:bottom, left:right] //= 3
        cv2.rectangle(canvas, (left, top), (right, bottom), _WHITE, max(size // 12, 1))
        has_room_for_label = right - left > label_width + size // 2 and bottom - top > size * 3 // 2
        if has_room_for_label:
            cv2.putText(canvas, _LABEL, (left + size // 4, top + size * 9 // 8), _WHITE, font, size)
    return canvas
