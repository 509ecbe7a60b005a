"""Finding the photos in folders."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from facesim.disk import is_same_file
from facesim.errors import InvalidInputError
from facesim.images.photos import is_document, is_image
from facesim.words import counted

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
_LITTER = (
    "thumbs.db",
    "__macosx",
    "@eadir",
    "desktop.ini",
    "#recycle",
    "@recycle",
    "$recycle.bin",
    "#snapshot",
    "system volume information",
)
_MAX_KINDS_LISTED = 6


class SkippedFiles:
    """A tally of the files that are neither photos nor system litter, so that the user can be told about them."""

    def __init__(self) -> None:
        self._kinds = Counter[str]()

    def add(self, name: str) -> None:
        self._kinds[PurePath(name).suffix.lower() or "without an extension"] += 1

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def __str__(self) -> str:
        listed = self._kinds.most_common(_MAX_KINDS_LISTED)
        others = self._kinds.total() - sum(number for _, number in listed)
        if others:
            listed.append(("of other kinds", others))
        files = counted(self._kinds.total(), "file that is not read as a photo", "files that are not read as photos")
        hint = " A PDF is read only when it is given by itself." if ".pdf" in self._kinds else ""
        kinds = ", ".join(f"{number:,} {kind}" for kind, number in listed)
        return f"Skipped {files}: {kinds}.{hint}"


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def is_photo_in_folder(name: str, content: Path | bytes) -> bool:
    """Say whether a file is a photo. A damaged one with a photo's extension counts, so that it is reported by name."""
    if PurePath(name).suffix.lower() in PHOTO_SUFFIXES:
        return not is_document(content)
    return is_image(content)


def photo_files(
    paths: Iterable[Path], skipped: SkippedFiles | None = None, *, without: Path | None = None
) -> list[Path]:
    """List the paths, with each folder replaced by the photos in it, at any depth and in sorted order.

    The subfolder `without` is not searched.
    """
    found: list[Path] = []
    skipped = SkippedFiles() if skipped is None else skipped
    for path in paths:
        inside = list(_walk(path, frozenset(), skipped, without)) if _is_folder(path) else [path]
        if not inside:
            about_skipped = f" {skipped}" if skipped else ""
            raise InvalidInputError(f"There are no photos in {path}.{about_skipped}")
        found += inside
    return found


def name_in(relative: PurePath) -> str:
    """Take a person's name from a path such as `Name/photo.jpg` or `Name.jpg`."""
    return relative.parts[0] if len(relative.parts) > 1 else relative.stem


def named_photos(folder: Path, skipped: SkippedFiles | None = None) -> list[tuple[str, Path]]:
    if not folder.is_dir():
        raise InvalidInputError(f"{folder} is not a folder.")
    return [(name_in(path.relative_to(folder)), path) for path in photo_files([folder], skipped)]


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - it never raises


def _walk(folder: Path, above: frozenset[Path], skipped: SkippedFiles, without: Path | None) -> Iterator[Path]:
    if without and is_same_file(folder, without):
        return
    real = folder.resolve()
    # A link to one of the folders above would repeat the same photos without end.
    if any(outer.is_relative_to(real) for outer in above):
        return
    try:
        with os.scandir(folder) as listing:
            names = sorted(entry.name for entry in listing if not is_litter(entry.name))
    except OSError:
        yield folder  # The caller then reports it like any photo that cannot be read.
        return
    for path in map(folder.joinpath, names):
        if _is_folder(path):
            yield from _walk(path, above | {real}, skipped, without)
        elif is_photo_in_folder(path.name, path):
            yield path
        else:
            skipped.add(path.name)
