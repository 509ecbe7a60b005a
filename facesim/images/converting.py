"""From a decoded image of any mode to upright BGR pixels, a strip at a time, so that it is never in memory twice."""

import math
from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np
from PIL import ExifTags, Image

from facesim.arrays import Floats, Pixels

# A strip of this size stays in the processor's cache, and its memory is reused for the next one.
_PIXELS_A_STRIP = 65_000
# Up to the size of a webcam's frame, cutting strips costs more than it saves.
_MAX_PIXELS_IN_ONE_PIECE = 640 * 480
# For each EXIF orientation: whether to swap the axes, and then how to flip.
_UNDO_ORIENTATION = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}


def upright_bgr(image: Image.Image, factor: int = 1) -> Pixels:
    """Return the image as upright BGR pixels, each of which is the mean of `factor` by `factor` of the image's."""
    pixels = np.empty((math.ceil(image.height / factor), math.ceil(image.width / factor), 3), np.uint8)
    # Pillow would clip these modes to white. Scanners fill 10, 12 or 16 bits, so the brightest pixel sets the scale.
    is_deep = image.mode.startswith(("I", "F"))
    brightest = max(_grey(strip).max() for _, strip in _strips(image, factor)) if is_deep else 0
    for top, strip in _strips(image, factor):
        if is_deep:
            strip = Image.fromarray((_grey(strip) * (255 / (brightest or 1))).round().astype(np.uint8))
        if strip.has_transparency_data:
            strip = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
        if strip.mode != "RGB":
            strip = strip.convert("RGB")
        if factor > 1:
            strip = strip.reduce(factor)
        # Pillow keeps four bytes a pixel, and OpenCV is the quicker at dropping the fourth.
        padded = np.frombuffer(strip.tobytes("raw", "RGBX"), np.uint8).reshape(strip.height, strip.width, 4)
        first_row = top // factor
        cv2.cvtColor(padded, cv2.COLOR_RGBA2BGR, pixels[first_row : first_row + strip.height])
    swaps, flip = _undoing_orientation(image)
    if swaps:
        pixels = cast(Pixels, cv2.transpose(pixels))
    if flip is None:
        return pixels
    return cast(Pixels, cv2.flip(pixels, flip, pixels))


def _strips(image: Image.Image, factor: int) -> Iterator[tuple[int, Image.Image]]:
    """Yield each horizontal strip of the image with the number of its first row."""
    if image.width * image.height <= _MAX_PIXELS_IN_ONE_PIECE:
        yield 0, image
        return
    rows = factor * math.ceil(_PIXELS_A_STRIP / image.width / factor)
    for top in range(0, image.height, rows):
        yield top, image.crop((0, top, image.width, min(top + rows, image.height)))


def _grey(strip: Image.Image) -> Floats:
    return np.nan_to_num(np.asarray(strip, dtype=np.float32)).clip(min=0)


def _undoing_orientation(image: Image.Image) -> tuple[bool, int | None]:
    """Return whether to swap the axes, and how to flip, to make the image upright.

    Pillow's own function is not used, because it also rewrites the other tags, and fails on odd ones.
    """
    try:
        return _UNDO_ORIENTATION[image.getexif()[ExifTags.Base.Orientation]]
    except Exception:  # Damaged EXIF raises nearly every built-in error, and the pixels are good without it.
        return False, None
