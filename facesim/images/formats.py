"""Opening image files with Pillow, without touching its settings, which belong to the host program.

`Image.open` holds every file to a process-wide size limit that would refuse the 200-megapixel photos of some phones,
and knows HEIC only after a process-wide registration. So each format's own reader is called here instead.
"""

import math
import struct
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib import import_module
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from facesim.arrays import Pixels

# Each format with its plugin. They are listed because Pillow hands some others, such as EPS, to an outside program.
_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "WEBP": "WebP",
    "BMP": "Bmp",
    "GIF": "Gif",
    "TIFF": "Tiff",
    "PPM": "Ppm",
    "AVIF": "Avif",
    "JPEG2000": "Jpeg2K",
}
_NOT_THIS_FORMAT = (SyntaxError, IndexError, TypeError, struct.error)
_MAX_PAGES_COUNTED = 100
# The signatures of RAW files, by offset: Canon's CR2, CR3 and CRW, Fujifilm, Olympus, Panasonic, Minolta and Sigma.
_RAW_SIGNATURES = (
    (8, (b"CR\x02\x00", b"crx \x00")),
    (6, (b"HEAPCCDR",)),
    (0, (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\x00", b"\x00MRM", b"FOVb")),
)
_BYTE_ORDERS = {b"II*\x00": "<", b"MM\x00*": ">"}
# TIFF's tag numbers, and the values that mark a RAW file.
_SUBFILE_TYPE = 254
_COMPRESSION = 259
_PHOTOMETRIC = 262
_SUB_DIRECTORIES = 330
_DNG_VERSION = 50706
_REDUCED_IMAGE = 1
_SENSOR_DATA = {(_PHOTOMETRIC, 32803), (_PHOTOMETRIC, 34892), (_COMPRESSION, 32767), (_COMPRESSION, 65535)}
_SHORT = 3
_ENTRY_BYTES = 12
# An A4 page gets about 300 dots an inch. A scanner may state any size of page, so the stated one is not used.
_PAGE_PIXELS = 8_700_000
_MAX_SIDE = 20_000
# PDFium must not be entered by two threads at once, not even for different documents.
_PDFIUM = threading.Lock()


def open_image(file: BinaryIO) -> ImageFile.ImageFile:
    """Read the header only. The caller checks the size."""
    if is_raw(file):
        raise ValueError("it is a camera's RAW file. Export it as a JPEG first")
    file.seek(0)
    start = file.read(16)
    if start[4:8] == b"ftyp" and start[8:11] != b"avi":
        from pillow_heif import HeifImageFile

        with suppress(*_NOT_THIS_FORMAT):
            file.seek(0)
            return HeifImageFile(file)  # type: ignore[no-untyped-call]
    for name, plugin in _PLUGINS.items():
        import_module(f"PIL.{plugin}ImagePlugin")
        reader, accepts = Image.OPEN[name]
        with suppress(*_NOT_THIS_FORMAT):
            if accepts and accepts(start):
                file.seek(0)
                return reader(file, "")
    raise UnidentifiedImageError


def turn_to_page(image: ImageFile.ImageFile, page: int) -> int:
    """Return how many pages there are. Only a TIFF has several: the frames of an animation are not pages."""
    if image.format != "TIFF":
        return 1
    pages = 1
    # The pages end with an EOFError, or with whatever a damaged one raises, which must not spoil those before it.
    with suppress(Exception):
        while pages < _MAX_PAGES_COUNTED:
            image.seek(pages)
            pages += 1
    image.seek(page - 1)
    return pages


def load_pixels(image: ImageFile.ImageFile) -> None:
    if image.format == "TIFF":
        # The TIFF reader applies Pillow's limit once more, but only where it has to allocate the pixels itself.
        tags = image.getexif()
        image.im = Image.new(image.mode, (tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength])).im
    image.load()


def is_raw(file: BinaryIO) -> bool:
    file.seek(0)
    start = file.read(16)
    order = _BYTE_ORDERS.get(start[:4])
    if order:
        tags = dict(_first_directory(file, order))
        # Nikon's and Sony's files start with a preview, and keep the picture in a sub-directory.
        is_preview = _SUB_DIRECTORIES in tags and tags.get(_SUBFILE_TYPE, 0) & _REDUCED_IMAGE
        if is_preview or _DNG_VERSION in tags or _SENSOR_DATA & tags.items():
            return True
    return any(start.startswith(signatures, offset) for offset, signatures in _RAW_SIGNATURES)


def _first_directory(file: BinaryIO, order: str) -> Iterator[tuple[int, int]]:
    """Yield each tag of a TIFF's first directory with its first value.

    Pillow is not used, because it cannot open a file of sensor data at all.
    """
    with suppress(struct.error):
        file.seek(4)
        [offset] = struct.unpack(f"{order}I", file.read(4))
        file.seek(offset)
        [entries] = struct.unpack(f"{order}H", file.read(2))
        for tag, kind, _, value in struct.iter_unpack(f"{order}HHI4s", file.read(entries * _ENTRY_BYTES)):
            value_format = "H" if kind == _SHORT else "I"
            yield tag, struct.unpack_from(order + value_format, value)[0]


def is_pdf(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-")


def render_page(file: BinaryIO, number: int, max_pixels: int) -> tuple[Pixels, int]:
    """Return the pixels of a PDF's page, counted from 1, and how many pages there are."""
    import pypdfium2

    file.seek(0)
    # Everything is closed under the lock, so that the garbage collector has nothing to close outside it.
    with _PDFIUM:
        try:
            with closing(pypdfium2.PdfDocument(file)) as document, closing(document[number - 1]) as page:
                width, height = page.get_size()
                pixels = min(_PAGE_PIXELS, max_pixels)
                scale = min(math.sqrt(pixels / (width * height)), _MAX_SIDE / max(width, height))
                with closing(page.render(scale, force_bitmap_format=pypdfium2.raw.FPDFBitmap_BGR)) as bitmap:
                    return np.array(bitmap.to_numpy(), order="C"), len(document)
        except pypdfium2.PdfiumError as error:
            is_locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
            raise ValueError("the PDF needs a password" if is_locked else "the PDF is cut off or damaged") from error
