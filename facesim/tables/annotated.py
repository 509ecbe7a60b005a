"""Writing copies of photos with boxes and names, in the same subfolders as the originals."""

import os
from collections.abc import Sequence
from pathlib import Path

from facesim.disk import replacing
from facesim.recognition.drawing import annotated_jpeg
from facesim.recognition.results import Face
from facesim.tables.file_names import file_key, numbered_names

# Each copy has this JPEG comment. It tells the copies of an earlier run, which may be replaced, from other files.
_COMMENT = b"Annotated by facesim"
_COMMENT_SEGMENT = b"\xff\xfe" + (len(_COMMENT) + 2).to_bytes(2) + _COMMENT
# The comment follows the start marker and the JFIF segment, which must come first.
_COMMENT_OFFSET = 20
_MAX_STEM_BYTES = 240


class AnnotatedCopies:
    """The copies of one run. None overwrites a photo, or the copy of another photo."""

    def __init__(self, folder: Path, given: Sequence[Path], photos: Sequence[Path]) -> None:
        """`given` are the paths that the user named, and `photos` the files that were found in them."""
        self._folder = folder
        self._given = set(given)
        self._taken = {_path_key(photo) for photo in photos}

    def write(self, photo: Path, faces: Sequence[Face]) -> None:
        folder = self._folder
        for part in self._subfolders_of(photo):
            folder /= part
            folder.mkdir(0o700, exist_ok=True)
        stem = os.fsencode(photo.stem)[:_MAX_STEM_BYTES].decode(errors="ignore")
        targets = (folder / name for name in numbered_names(stem, ".jpg"))
        target = next(filter(self._is_free, targets))
        self._taken.add(_path_key(target))
        jpeg = annotated_jpeg(photo, faces)
        with replacing(target, sweep_once=True) as file:
            file.write(jpeg[:_COMMENT_OFFSET] + _COMMENT_SEGMENT + jpeg[_COMMENT_OFFSET:])

    def _subfolders_of(self, photo: Path) -> tuple[str, ...]:
        """Return the folders from the given one down to the photo. Of several given ones, each keeps its own name."""
        if photo in self._given:
            return ()
        top = next(parent for parent in photo.parents if parent in self._given)
        below = photo.parent.relative_to(top).parts
        return (top.resolve().name, *below) if len(self._given) > 1 else below

    def _is_free(self, target: Path) -> bool:
        if _path_key(target) in self._taken:
            return False
        return not os.path.lexists(target) or _is_annotated(target)


def without_earlier_copies(photos: Sequence[Path], given: Sequence[Path], folder: Path) -> list[Path]:
    """Leave out the copies that an earlier run wrote to `folder`, unless the user named them."""
    named = set(given)
    real_folder = folder.resolve()

    def is_a_copy(photo: Path) -> bool:
        return photo.parent.resolve().is_relative_to(real_folder) and _is_annotated(photo)

    return [photo for photo in photos if photo in named or not is_a_copy(photo)]


def _is_annotated(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            file.seek(_COMMENT_OFFSET)
            return file.read(len(_COMMENT_SEGMENT)) == _COMMENT_SEGMENT
    except OSError:
        return False


def _path_key(path: Path) -> str:
    """Return a key that is equal for two paths to one file, also where the file system ignores case."""
    return file_key(os.path.realpath(path))
