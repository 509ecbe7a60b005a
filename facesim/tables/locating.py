"""Finding the photo that somebody meant by a path that they typed."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from facesim.errors import InvalidInputError

_PATHS_TO_TRY = 100
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")


class Photos(Protocol):
    place: str
    """Where paths are looked for, in words for a message."""

    def find(self, typed: str) -> str | None:
        """Return a key that is equal for every spelling of one photo's path, or None if there is no such photo."""

    def needs_guessing(self, typed: str, key: str) -> bool:
        """Say whether only the end of the path led to the photo."""

    def is_ambiguous(self, typed: str) -> bool:
        """Say whether the path fits several different photos equally well, so that `find` takes none."""

    def open(self, key: str) -> Path | bytes: ...


@dataclass(frozen=True)
class Location:
    key: str | None
    remark: str | None = None
    """Why somebody should check that this is the photo that was meant, or why none was taken."""


def locate(paths: Iterable[str], photos: Photos) -> dict[str, Location]:
    """Find each path. One file never stands for two paths that contradict each other."""
    keys = {typed: photos.find(typed) for typed in paths}
    claims = defaultdict(list)
    located = dict.fromkeys(keys, Location(None))
    for typed, key in keys.items():
        if key:
            claims[key].append(typed)
        elif photos.is_ambiguous(typed):
            located[typed] = Location(None, "several photos have this name")
    for key, claimants in claims.items():
        # A path that leads to the file as it is typed is right, whatever others claim.
        exact = {typed for typed in claimants if not photos.needs_guessing(typed, key)}
        for typed in claimants:
            if typed in exact:
                located[typed] = Location(key)
            elif any(_contradict(typed, other) for other in claimants):
                located[typed] = Location(None, "another path leads to the same file")
            elif _share_a_folder(typed, key):
                located[typed] = Location(key)
            else:
                located[typed] = Location(key, "folder not found")
    return located


def check_first_paths(typed: list[str], photos: Photos) -> None:
    """Raise at once if the first photos cannot be found, so that a wrong root does not cost a whole run."""
    first = [path for path in typed[:_PATHS_TO_TRY] if path.strip()]
    if not any(map(photos.find, first)):
        example = first[0] if first else ""
        if photos.is_ambiguous(example):
            raise InvalidInputError(
                f"Several different photos are called {example!r}. Add the folder to each name in the table, "
                "or remove the photos and upload only the right folder."
            )
        raise InvalidInputError(
            f"The first photos, such as {example!r}, are not in {photos.place}.",
            flags="Paths are relative to --root, or else to the table.",
        )


def _parts(path: str) -> list[str]:
    """Split a path at either kind of slash, ignoring case and Unicode form. There is always at least one part."""
    parts = re.split(r"[\\/]", _folded(_tidy(path)))
    return [part for part in parts if part not in ("", ".")] or [""]


def _contradict(path: str, other: str) -> bool:
    """Say whether neither path ends with the other.

    A bare file name may lie in another folder, so it contradicts every longer path.
    """
    shorter, longer = sorted((_parts(path), _parts(other)), key=len)
    return shorter != longer[-len(shorter) :] or len(shorter) == 1 < len(longer)


def _share_a_folder(typed: str, key: str) -> bool:
    return len(_parts(typed)) == 1 or _parts(typed)[-2:] == _parts(key)[-2:]


def _tidy(typed: str) -> str:
    """Strip the quotes that Explorer's "Copy as path" adds, and the apostrophe that a CSV export may put in front."""
    return re.sub(r"^'(?=[=+@-])", "", typed.strip().strip('"\u202a\u202c'))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class PhotosOnDisk:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.place = str(root.absolute())
        self._listing = cache(_listing)

    def open(self, key: str) -> Path:
        return Path(key)

    def needs_guessing(self, typed: str, key: str) -> bool:
        text = _tidy(typed)
        return bool(_WINDOWS_ROOT.match(text)) and not _is_file(self._root / text)

    def is_ambiguous(self, typed: str) -> bool:
        return False

    def find(self, typed: str) -> str | None:
        text = _tidy(typed)
        if not text or "\0" in text:
            return None
        for path in (self._root / typed, self._root / text):
            if _is_file(path):
                return os.path.realpath(path)
        parts = Path(text.replace("\\", "/")).parts
        # Another machine's drive is not here, so ever shorter ends of its path are tried under the root.
        starts = range(1, len(parts)) if _WINDOWS_ROOT.match(text) else [0]
        for start in starts:
            if found := self._walk(parts[start:]):
                return os.path.realpath(found)
        return None

    def _walk(self, parts: tuple[str, ...]) -> Path | None:
        """Follow the parts from the root, ignoring case and Unicode form as Windows and macOS do."""
        path = self._root
        for part in parts:
            alike = [part] if os.path.lexists(path / part) else self._listing(path).get(_folded(part), [])
            normalized = unicodedata.normalize("NFC", part)
            same_case = [name for name in alike if unicodedata.normalize("NFC", name) == normalized]
            names = same_case or alike
            if len(names) != 1:
                return None
            path /= names[0]
        return path if _is_file(path) else None


def _is_file(path: Path) -> bool:
    # Unlike Path.is_file, this never raises.
    return os.path.isfile(path)  # noqa: PTH113


def _listing(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    try:
        for entry in folder.iterdir():
            names[_folded(entry.name)].append(entry.name)
    except OSError:
        return {}
    return names


class UploadedPhotos:
    """Photos that are looked up only among the uploads: a table from a browser must not reach the server's files."""

    place = "the uploaded photos"

    @classmethod
    def of(cls, uploads: Iterable[tuple[str, bytes]]) -> "UploadedPhotos":
        files: dict[str, bytes] = {}
        for name, content in uploads:
            if files.setdefault(name, content) != content:
                raise InvalidInputError(
                    f"Two different photos are both called {name!r}, so a table cannot tell them apart. "
                    "Upload the folder that holds them, or rename one."
                )
        return cls(files)

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._by_name = defaultdict(list)
        for key in files:
            self._by_name[_parts(key)[-1]].append(key)

    def open(self, key: str) -> bytes:
        return self._files[key]

    def needs_guessing(self, typed: str, key: str) -> bool:
        # A browser puts the chosen folder's own name in front of each path.
        return _parts(typed) not in (_parts(key), _parts(key)[1:])

    def is_ambiguous(self, typed: str) -> bool:
        return not self._are_copies(self._best_fits(typed))

    def find(self, typed: str) -> str | None:
        """Return the upload that fits the typed path best. Copies of one file in several folders count as one."""
        best = self._best_fits(typed)
        return best[0] if best and self._are_copies(best) else None

    def namesakes_of(self, path: str, content: bytes) -> list[str]:
        """Return the different uploads that a new photo may be meant to replace.

        That is the one with the same path or, failing that, those with the same file name. Two photos that are in
        different folders are not namesakes.
        """
        parts = _parts(path)
        same_name = self._by_name.get(parts[-1], [])
        same_path = [key for key in same_name if _parts(key) == parts]
        candidates = same_path or [key for key in same_name if len(parts) == 1 or len(_parts(key)) == 1]
        is_known = any(self._files[key] == content for key in candidates)
        return [] if is_known else candidates

    def _are_copies(self, keys: list[str]) -> bool:
        return all(self._files[key] == self._files[keys[0]] for key in keys[1:])

    def _best_fits(self, typed: str) -> list[str]:
        """Return the uploads whose paths end most like the typed one, and do not contradict it."""
        if typed in self._files:
            return [typed]
        wanted = _parts(typed)
        shared_lengths = {}
        for key in self._by_name.get(wanted[-1], []):
            uploaded = _parts(key)
            length = len(os.path.commonprefix([uploaded[::-1], wanted[::-1]]))  # noqa: RUF071 - lists of parts
            # The uploaded folder itself may have been renamed since the table was made, so its name may differ.
            ends_agree = length >= min(len(uploaded) - 1, len(wanted))
            is_a_bare_name = len(uploaded) == 1 or len(wanted) == 1
            if ends_agree and (length > 1 or is_a_bare_name):
                shared_lengths[key] = length
        longest = max(shared_lengths.values(), default=0)
        return [key for key, length in shared_lengths.items() if length == longest]
