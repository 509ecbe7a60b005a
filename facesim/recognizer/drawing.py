"""Drawing the recognizer's answer on a photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from facesim.results import Face
from facesim.vision.photos import PhotoSource, encode, load_photo

_KNOWN, _UNKNOWN, _SPOOF = (110, 118, 15), (105, 85, 71), (28, 28, 185)


@dataclass(frozen=True)
class Preview:
    jpeg: bytes
    size: tuple[float, float]
    """The width and height of the upright original, which is what boxes refer to."""


def preview_of(source: PhotoSource, long_side: int, page: int | None = None) -> Preview:
    """A small JPEG that any browser shows, whatever the photo's format."""
    photo = load_photo(source, enough=long_side, page=page or 1)
    height, width = photo.pixels.shape[:2]
    zoom = min(long_side / max(height, width), 1)
    shown = max(round(width * zoom), 1), max(round(height * zoom), 1)
    small = cv2.resize(photo.pixels, shown, interpolation=cv2.INTER_AREA)
    return Preview(encode(np.asarray(small, np.uint8), ".jpg"), (width * photo.reduction, height * photo.reduction))


def annotated_jpeg(source: PhotoSource, faces: Sequence[Face], *, enough: int | None = None) -> bytes:
    """Draw the faces on the photo, or on the page of a document where they were found.

    A large JPEG may come out reduced, but with no fewer than `enough` pixels on its long side.
    """
    photo = load_photo(source, enough=enough, page=next((face.page for face in faces if face.page), 1))
    canvas = photo.pixels.copy()
    font, size = cv2.FontFace("uni"), max(13, max(canvas.shape) // 45)
    for face in faces:
        left, top, right, bottom = (round(edge / photo.reduction) for edge in face.box)
        colour = _KNOWN if face.name else _SPOOF if face.live is False else _UNKNOWN
        label = f"{face.label}{'?' if face.warnings else ''} {face.score:.2f}" if face.name else face.label
        cv2.rectangle(canvas, (left, top), (right, bottom), colour, max(2, size // 8))
        width, height = cv2.getTextSize((0, 0), label, (0, size), font, size)[2] + size // 2, size * 3 // 2
        x, y = max(min(left, canvas.shape[1] - width), 0), max(top - height, 0)
        cv2.rectangle(canvas, (x, y), (x + width, y + height), colour, cv2.FILLED)
        cv2.putText(canvas, label, (x + size // 4, y + size * 9 // 8), (255, 255, 255), font, size)
    return encode(canvas, ".jpg")
