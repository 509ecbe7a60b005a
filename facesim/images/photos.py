"""Decoding whatever the user calls a photo into upright BGR pixels."""

import hashlib
import io
import math
import os
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from facesim.arrays import Pixels
from facesim.config import MAX_PHOTO_PIXELS
from facesim.errors import UnreadablePhotoError
from facesim.images.budget import budget, bytes_to_decode
from facesim.images.converting import upright_bgr
from facesim.images.encoded import decoded, is_encoded
from facesim.images.formats import is_pdf, load_pixels, open_image, render_page, turn_to_page
from facesim.images.sources import AlignedCrop, BinaryFile, PhotoSource, Picture, Rgb, WithBoxes

# No search looks at more than about half of this, so a larger photo is reduced as it is decoded.
_MAX_KEPT_PIXELS = 36_000_000
MAX_FRAME_PIXELS = 36_000_000
_MAX_KEPT_FRAME_PIXELS = 9_000_000
_LONGEST_PATH = 4096
_MAX_SIDE = 100_000
_BYTES_FOR_A_PDF_PAGE = 150 * 10**6


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    reduction: float = 1.0
    """How many pixels of the upright original one of these pixels spans."""
    page: int = 1
    pages: int = 1
    """More than one only for a PDF or a TIFF."""
    is_at_its_largest: bool = True
    """Whether asking for more pixels would give the same."""


def path_of(source: object) -> str | None:
    """Return the photo's path, or None if it was not given as one."""
    picture = source.photo if isinstance(source, AlignedCrop | WithBoxes) else source
    if not isinstance(picture, str | os.PathLike):
        return None
    path = os.fspath(picture)
    # Such text may be a photo, which must not get into messages and logs.
    return None if is_encoded(path) or len(path) > _LONGEST_PATH else path


def label_of(source: PhotoSource) -> str:
    """Return what to call a photo in a message."""
    path = path_of(source)
    return "the photo" if path is None else path


def rereadable(source: PhotoSource) -> PhotoSource:
    """Return the source in a form that can be read more than once, unlike a pipe.

    A file object and base64 both become bytes.
    """
    if isinstance(source, AlignedCrop | WithBoxes):
        return replace(source, photo=cast(Picture, rereadable(source.photo)))
    if isinstance(source, str) and is_encoded(source):
        return decoded(source)
    if not isinstance(source, BinaryFile):
        return source
    try:
        if isinstance(source, io.TextIOBase):
            raise ValueError("the file is open as text. Open it with 'rb'")
        if hasattr(source, "seekable") and source.seekable():
            cast(BinaryIO, source).seek(0)
        return source.read()
    except (OSError, ValueError) as error:
        raise UnreadablePhotoError(f"Cannot read the photo: {_cause(error)}.") from error


def load_photo(
    source: PhotoSource,
    *,
    enough: int | None = None,
    max_pixels: int = MAX_PHOTO_PIXELS,
    kept_pixels: int = _MAX_KEPT_PIXELS,
    page: int = 1,
) -> Photo:
    """Decode a photo, or one page of a document.

    A JPEG may come out reduced, but with no fewer than `enough` pixels on its long side. A file of any format is
    reduced if it has more than `kept_pixels`.
    """
    source = rereadable(source.photo if isinstance(source, AlignedCrop | WithBoxes) else source)
    if isinstance(source, np.ndarray):
        return Photo(_from_array(source))
    if isinstance(source, Rgb):
        return Photo(cast(Pixels, cv2.cvtColor(_from_array(np.asarray(source.array)), cv2.COLOR_RGB2BGR)))
    if not isinstance(source, str | os.PathLike | bytes | Image.Image):
        got = "None, which is what OpenCV returns when it cannot read" if source is None else type(source).__name__
        raise UnreadablePhotoError(f"A photo is a path, bytes, a file, a Pillow image or an array, but this is {got}.")
    try:
        if isinstance(source, Image.Image):
            _check_size(source, max_pixels)
            source.load()
            return Photo(upright_bgr(source))
        with _opened(source) as file:
            return _decode(file, enough, max_pixels, kept_pixels, page)
    except Exception as error:  # Image decoders raise nearly every built-in error on damaged data.
        raise UnreadablePhotoError(f"Cannot read {label_of(source)}: {_cause(error)}.") from error


def load_frame(source: PhotoSource, *, enough: int | None = None) -> Photo:
    """Decode a video frame. Each camera holds on to its last frame, so frames are kept smaller than photos."""
    return load_photo(source, enough=enough, max_pixels=MAX_FRAME_PIXELS, kept_pixels=_MAX_KEPT_FRAME_PIXELS)


def content_hash(source: PhotoSource) -> str:
    """Return the SHA-256 of a readable photo's file or, if it never was a file, of its pixels."""
    if isinstance(source, WithBoxes):
        return hashlib.sha256(content_hash(source.photo).encode() + source.corners.tobytes()).hexdigest()
    source = rereadable(source.photo if isinstance(source, AlignedCrop) else source)
    if not isinstance(source, str | os.PathLike | bytes):
        return hashlib.sha256(load_photo(source).pixels.tobytes()).hexdigest()
    try:
        with _opened(source) as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
    except (OSError, ValueError) as error:
        raise UnreadablePhotoError(f"Cannot read {label_of(source)}: {_cause(error)}.") from error


def is_image(source: Path | bytes) -> bool:
    """Return whether the file starts like a photo, whatever its name. A PDF and a RAW file do not."""
    try:
        with _opened(source) as file, open_image(file):
            return True
    except Exception:  # As in `load_photo`.
        return False


def is_document(source: Path | bytes) -> bool:
    """Return whether the file starts like a PDF, whatever its name."""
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


def _decode(file: BinaryIO, enough: int | None, max_pixels: int, kept_pixels: int, page: int) -> Photo:
    if not file.read(1):
        raise ValueError("the file is empty")
    if is_pdf(file):
        with budget.taking(_BYTES_FOR_A_PDF_PAGE):
            pixels, pages = render_page(file, page, max_pixels)
        return Photo(pixels, page=page, pages=pages)
    image = open_image(file)
    pages = turn_to_page(image, page)
    _check_size(image, max_pixels)
    long_side = max(image.size)
    full_pixels = image.width * image.height
    # A JPEG's decoder can halve it up to three times, at no cost.
    required_halvings = max(math.ceil(math.log(full_pixels / kept_pixels, 4)), 0)
    allowed_halvings = int(math.log2(long_side / (enough or long_side)))
    halvings = max(required_halvings, allowed_halvings)
    if halvings:
        image.draft(None, (max(image.width >> halvings, 1), max(image.height >> halvings, 1)))
    is_at_its_largest = max(image.size) >= long_side >> required_halvings
    # Whatever the decoder did not reduce is averaged down during the conversion.
    factor = math.ceil(math.sqrt(image.width * image.height / kept_pixels))
    result_bytes = 3 * image.width * image.height // factor**2
    with budget.taking(bytes_to_decode(image, full_pixels) + result_bytes), closing(image):
        load_pixels(image)
        pixels = upright_bgr(image, factor)
        reduction = long_side / max(image.size) * factor
        return Photo(pixels, reduction, page, pages, is_at_its_largest)


def _check_size(image: Image.Image, max_pixels: int) -> None:
    if not 0 < image.width * image.height <= max_pixels:
        raise ValueError(f"{image.width} x {image.height} is outside the limit of {max_pixels // 10**6} megapixels")
    if max(image.size) > _MAX_SIDE:
        raise ValueError(f"{image.width} x {image.height} is over the limit of {_MAX_SIDE:,} pixels a side")


def _cause(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return "it is not an image in a known format"
    if isinstance(error, Image.DecompressionBombError):
        return f"it is over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels, or the lower one that Pillow is set to"
    if isinstance(error, OSError):
        return error.strerror.lower() if error.strerror else "the image is cut off or damaged"
    return " ".join(str(error).split()).rstrip(".") or "the image is cut off or damaged"


def _from_array(array: NDArray[Any]) -> Pixels:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.dtype != np.uint8 or array.ndim not in (2, 3) or channels not in (1, 3, 4) or not array.size:
        raise UnreadablePhotoError(
            f"An array must be uint8, height x width x 3 in BGR order, but this is {array.dtype}, {array.shape}."
        )
    if array.size // channels > MAX_PHOTO_PIXELS:
        raise UnreadablePhotoError(f"The array is over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels.")
    array = np.ascontiguousarray(array)
    if channels == 3:
        return array
    return cast(Pixels, cv2.cvtColor(array, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR))
