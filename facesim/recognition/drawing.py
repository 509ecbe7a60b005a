"""Drawing the recognizer's answer on a photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from facesim.arrays import Pixels
from facesim.images.photos import encode, load_photo
from facesim.images.sources import PhotoSource
from facesim.recognition.results import Face

# The colours are in BGR order.
_KNOWN = (110, 118, 15)
_REFUSED = (9, 83, 180)
_UNKNOWN = (105, 85, 71)
_SPOOF = (28, 28, 185)


def draw_faces(pixels: Pixels, faces: Sequence[Face], reduction: float = 1, *, large: bool = False) -> Pixels:
    """Return a copy of `pixels` with a box and a label on each face.

    `reduction` is how many times smaller `pixels` is than the photo that the boxes refer to. With `large`, the labels
    have no scores, and are readable when the picture is shown 300 pixels wide.
    """
    canvas = pixels.copy()
    font = cv2.FontFace("uni")
    size = canvas.shape[1] // 21 if large else max(canvas.shape) // 45
    size = max(13, size)
    boxes = [[round(edge / reduction) for edge in face.box] for face in faces]
    for face, (left, top, right, bottom) in zip(faces, boxes, strict=True):
        cv2.rectangle(canvas, (left, top), (right, bottom), _colour_of(face), max(2, size // 8))

    # The labels come last, so that no box crosses a neighbour's name.
    for face, (left, top, _, _) in zip(faces, boxes, strict=True):
        label = f"{face.label} {face.score:.2f}" if face.name and not large else face.label
        text_width = cv2.getTextSize((0, 0), label, (0, size), font, size)[2]
        width = text_width + size // 2
        height = size * 3 // 2
        x = max(min(left, canvas.shape[1] - width), 0)
        y = max(top - height, 0)
        cv2.rectangle(canvas, (x, y), (x + width, y + height), _colour_of(face), cv2.FILLED)
        cv2.putText(canvas, label, (x + size // 4, y + size * 9 // 8), (255, 255, 255), font, size)
    return canvas


def _colour_of(face: Face) -> tuple[int, int, int]:
    if face.name:
        return _KNOWN
    if face.person:
        return _REFUSED
    if face.live is False:
        return _SPOOF
    return _UNKNOWN


@dataclass(frozen=True)
class Preview:
    jpeg: bytes
    size: tuple[float, float]
    """The width and height of the upright original, which is what boxes refer to."""


def preview_of(source: PhotoSource, long_side: int, page: int | None = None) -> Preview:
    """Make a small JPEG that any browser can show, whatever the photo's format."""
    photo = load_photo(source, enough=long_side, page=page or 1)
    height, width = photo.pixels.shape[:2]
    jpeg = encode(_reduced(photo.pixels, long_side), ".jpg")
    return Preview(jpeg, (width * photo.reduction, height * photo.reduction))


def annotated_preview(pixels: Pixels, faces: Sequence[Face], long_side: int) -> bytes:
    small = _reduced(pixels, long_side)
    return encode(draw_faces(small, faces, pixels.shape[1] / small.shape[1], large=True), ".jpg")


def _reduced(pixels: Pixels, long_side: int) -> Pixels:
    height, width = pixels.shape[:2]
    zoom = min(long_side / max(height, width), 1)
    shown = max(round(width * zoom), 1), max(round(height * zoom), 1)
    return np.asarray(cv2.resize(pixels, shown, interpolation=cv2.INTER_AREA), np.uint8)


def annotated_jpeg(
    source: PhotoSource, faces: Sequence[Face], *, enough: int | None = None, at_least: int = 0
) -> bytes:
    """Draw the faces on the photo, or on the page of a document where they were found.

    A large JPEG may come out reduced, but with no fewer than `enough` pixels on its long side. A photo that is
    smaller than `at_least` is enlarged, so that the labels do not cover it.
    """
    page = next((face.page for face in faces if face.page), 1)
    photo = load_photo(source, enough=enough, page=page)
    zoom = max(at_least / max(photo.pixels.shape[:2]), 1)
    pixels = photo.pixels if zoom == 1 else np.asarray(cv2.resize(photo.pixels, None, fx=zoom, fy=zoom), np.uint8)
    return encode(draw_faces(pixels, faces, photo.reduction / zoom), ".jpg")
