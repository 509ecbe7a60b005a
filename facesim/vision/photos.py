"""Decoding whatever the user calls a photo into upright BGR pixels."""

import hashlib
import io
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from facesim.arrays import Pixels
from facesim.config import MOST_PHOTO_PIXELS
from facesim.errors import UnreadablePhotoError
from facesim.vision.formats import load_pixels, open_image, turn_to_page, upright
from facesim.vision.pdf import is_pdf, render_page

PhotoSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]

_PIXELS_A_STRIP = 1_000_000


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    reduction: float = 1.0
    """How many pixels of the upright original one of these pixels spans."""
    page: int = 1
    pages: int = 1
    """More than one only for a PDF or a TIFF."""


def label_of(source: PhotoSource) -> str:
    """What to call a photo in a message."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the photo"


def load_photo(
    source: PhotoSource, *, enough: int | None = None, max_pixels: int = MOST_PHOTO_PIXELS, page: int = 1
) -> Photo:
    """Decode a photo, or one page of a document.

    A JPEG may come out reduced, but with no fewer than `enough` pixels on its long side.
    """
    if isinstance(source, np.ndarray):
        return Photo(_from_array(source))
    if not isinstance(source, str | os.PathLike | bytes | Image.Image):
        got = "None, which is what OpenCV returns when it cannot read" if source is None else type(source).__name__
        raise UnreadablePhotoError(f"A photo is a path, bytes, a Pillow image or a BGR array, but this is {got}.")
    try:
        if isinstance(source, Image.Image):
            _check_size(source, max_pixels)
            return Photo(_to_bgr(upright(source)))
        with _opened(source) as file:
            return _decode(file, enough, max_pixels, page)
    except Exception as error:  # Image decoders raise nearly every built-in error on damaged data.
        raise UnreadablePhotoError(f"Cannot read {label_of(source)}: {_cause(error)}.") from error


def content_hash(source: PhotoSource) -> str:
    """SHA-256 of a readable photo's file or, if it never was one, of its pixels."""
    if isinstance(source, np.ndarray | Image.Image):
        return hashlib.sha256(load_photo(source).pixels.tobytes()).hexdigest()
    try:
        with _opened(source) as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
    except (OSError, ValueError) as error:
        raise UnreadablePhotoError(f"Cannot read {label_of(source)}: {_cause(error)}.") from error


def is_image(source: Path | bytes) -> bool:
    """Whether the file starts like a photo, whatever its name. A PDF and a RAW file do not."""
    try:
        with _opened(source) as file, open_image(file):
            return True
    except Exception:  # As in `load_photo`.
        return False


def is_document(source: Path | bytes) -> bool:
    """Whether the file starts like a PDF, whatever its name."""
    try:
        with _opened(source) as file:
            return is_pdf(file)
    except (OSError, ValueError):
        return False


def encode(pixels: Pixels, suffix: str) -> bytes:
    return cv2.imencode(suffix, pixels)[1].tobytes()


def _opened(source: str | os.PathLike[str] | bytes) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    path = Path(source)
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file")
    return path.open("rb")


def _decode(file: BinaryIO, enough: int | None, max_pixels: int, page: int) -> Photo:
    if not file.read(1):
        raise ValueError("the file is empty")
    if is_pdf(file):
        pixels, pages = render_page(file, page, max_pixels)
        return Photo(pixels, page=page, pages=pages)
    image = open_image(file)
    pages = turn_to_page(image, page)
    _check_size(image, max_pixels)
    long_side = max(image.size)
    if enough and long_side >= 2 * enough:
        image.draft(None, (math.ceil(image.width * enough / long_side), math.ceil(image.height * enough / long_side)))
    load_pixels(image)
    reduction, turned = long_side / max(image.size), upright(image)
    if turned is not image:
        # Otherwise a large photo would be in memory three times.
        image.close()
    return Photo(_to_bgr(turned), reduction, page, pages)


def _check_size(image: Image.Image, max_pixels: int) -> None:
    if not 0 < image.width * image.height <= max_pixels:
        raise ValueError(f"{image.width} x {image.height} is outside the limit of {max_pixels // 10**6} megapixels")


def _cause(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return "it is not an image in a known format"
    if isinstance(error, Image.DecompressionBombError):
        return (
            f"it is over the limit of {MOST_PHOTO_PIXELS // 10**6} megapixels, or the lower one that Pillow is set to"
        )
    if isinstance(error, OSError):
        return error.strerror.lower() if error.strerror else "the image is cut off or damaged"
    return " ".join(str(error).split()).rstrip(".") or "the image is cut off or damaged"


def _to_bgr(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these to white. Scanners fill 10, 12 or 16 bits, so the brightest pixel sets the scale.
        grey = np.nan_to_num(np.asarray(image, dtype=np.float32)).clip(min=0)
        image = Image.fromarray((grey * (255 / (grey.max() or 1))).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    pixels, rows = np.empty((image.height, image.width, 3), np.uint8), math.ceil(_PIXELS_A_STRIP / image.width)
    # In strips, because `tobytes` holds two copies of whatever it is given.
    for top in range(0, image.height, rows):
        strip = image if rows >= image.height else image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows].ravel()[:] = np.frombuffer(strip.tobytes("raw", "BGR"), np.uint8)
    return pixels


def _from_array(array: NDArray[Any]) -> Pixels:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.dtype != np.uint8 or array.ndim not in (2, 3) or channels not in (1, 3, 4) or not array.size:
        raise UnreadablePhotoError(
            f"An array must be uint8, height x width x 3 in BGR order, but this is {array.dtype}, {array.shape}."
        )
    if array.size // channels > MOST_PHOTO_PIXELS:
        raise UnreadablePhotoError(f"The array is over the limit of {MOST_PHOTO_PIXELS // 10**6} megapixels.")
    array = np.ascontiguousarray(array)
    if channels == 3:
        return array
    return cast(Pixels, cv2.cvtColor(array, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR))
