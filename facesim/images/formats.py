"""Opening image files with Pillow, without touching its settings, which belong to the host program.

`Image.open` holds every file to a process-wide size limit that would refuse the 200-megapixel photos of some phones,
and knows HEIC only after a process-wide registration. So each format's own reader is called here instead.
"""

import struct
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO

from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from facesim.images.raw import is_raw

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
_MOST_PAGES_COUNTED = 100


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
        while pages < _MOST_PAGES_COUNTED:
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
