"""Finding the photos in folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from facesim.errors import InvalidInputError
from facesim.vision.photos import is_image

PHOTO_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".heic",
    ".heif",
    ".avif",
    ".webp",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
    ".pgm",
    ".ppm",
    ".jp2",
)
_LITTER = ("thumbs.db", "__macosx", "@eadir")


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def photo_files(paths: Iterable[Path]) -> list[Path]:
    """List the paths, with each folder replaced by the photos in it, at any depth and in sorted order."""
    found: list[Path] = []
    for path in paths:
        inside = list(_walk(path, frozenset())) if os.path.isdir(path) else [path]  # noqa: PTH112 - it never raises
        if not inside:
            raise InvalidInputError(f"There are no photos in {path}.")
        found += inside
    return found


def name_in(relative: PurePath) -> str:
    """Take a person's name from a path such as `Name/photo.jpg` or `Name.jpg`."""
    return relative.parts[0] if len(relative.parts) > 1 else relative.stem


def named_photos(folder: Path) -> list[tuple[str, Path]]:
    if not folder.is_dir():
        raise InvalidInputError(f"{folder} is not a folder.")
    return [(name_in(path.relative_to(folder)), path) for path in photo_files([folder])]


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    # A link back up would repeat the same photos without end.
    if any(outer.is_relative_to(real) for outer in above):
        return
    try:
        with os.scandir(folder) as listing:
            names = sorted(entry.name for entry in listing if not is_litter(entry.name))
    except OSError:
        yield folder  # To be reported like any photo that cannot be read.
        return
    for path in map(folder.joinpath, names):
        if os.path.isdir(path):  # noqa: PTH112
            yield from _walk(path, above | {real})
        elif path.suffix.lower() in PHOTO_SUFFIXES or is_image(path):
            yield path
