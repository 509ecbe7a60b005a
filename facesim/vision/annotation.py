"""Drawing boxes and labels on a photo."""

from collections.abc import Iterable
from typing import Literal, cast

import cv2

from facesim.arrays import Pixels

Tone = Literal["known", "unknown", "spoof"]
_COLOURS = {"known": (61, 128, 21), "unknown": (105, 85, 71), "spoof": (28, 28, 185)}


def annotated(pixels: Pixels, marks: Iterable[tuple[tuple[int, int, int, int], str, Tone]]) -> Pixels:
    canvas = pixels.copy()
    font, size = cv2.FontFace("uni"), max(13, max(pixels.shape) // 45)
    for (left, top, right, bottom), label, tone in marks:
        cv2.rectangle(canvas, (left, top), (right, bottom), _COLOURS[tone], max(2, size // 8))
        width, height = cv2.getTextSize((0, 0), label, (0, size), font, size)[2] + size // 2, size * 3 // 2
        x, y = max(min(left, canvas.shape[1] - width), 0), max(top - height, 0)
        cv2.rectangle(canvas, (x, y), (x + width, y + height), _COLOURS[tone], cv2.FILLED)
        cv2.putText(canvas, label, (x + size // 4, y + size * 9 // 8), (255, 255, 255), font, size)
    return cast(Pixels, canvas)
