"""Drawing boxes and names onto a picture."""

from collections.abc import Sequence

import cv2

from facesim.arrays import Pixels
from facesim.recognition.results import Face

_KNOWN, _REFUSED, _UNKNOWN, _SPOOF = (110, 118, 15), (9, 83, 180), (105, 85, 71), (28, 28, 185)


def draw_faces(pixels: Pixels, faces: Sequence[Face], reduction: float = 1) -> Pixels:
    """Returns a copy. `reduction` is how many of the boxes' pixels one of these spans."""
    canvas = pixels.copy()
    font, size = cv2.FontFace("uni"), max(13, max(canvas.shape) // 45)
    for face in faces:
        left, top, right, bottom = (round(edge / reduction) for edge in face.box)
        colour = _KNOWN if face.name else _REFUSED if face.person else _SPOOF if face.live is False else _UNKNOWN
        label = f"{face.label} {face.score:.2f}" if face.name else face.label
        cv2.rectangle(canvas, (left, top), (right, bottom), colour, max(2, size // 8))
        width, height = cv2.getTextSize((0, 0), label, (0, size), font, size)[2] + size // 2, size * 3 // 2
        x, y = max(min(left, canvas.shape[1] - width), 0), max(top - height, 0)
        cv2.rectangle(canvas, (x, y), (x + width, y + height), colour, cv2.FILLED)
        cv2.putText(canvas, label, (x + size // 4, y + size * 9 // 8), (255, 255, 255), font, size)
    return canvas
