"""From a path as somebody typed it to the photo that they meant."""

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
    """Where paths are looked for, for a message."""

    def find(self, typed: str) -> str | None:
        """Return a key that is equal for every spelling of one photo's path, or None if there is no such photo."""

    def needs_guessing(self, typed: str, key: str) -> bool:
        """Whether only the end of the path led to the photo."""

    def open(self, key: str) -> Path | bytes: ...


@dataclass(frozen=True)
class Location:
    key: str | None
    remark: str | None = None
    """Why somebody should check that this is the photo that was meant, or why none was taken."""


def locate(paths: Iterable[str], photos: Photos) -> dict[str, Location]:
    """Find each path. One file never stands for two paths that contradict each other."""
    keys, claims = {typed: photos.find(typed) for typed in paths}, defaultdict(list)
    for typed, key in keys.items():
        if key:
            claims[key].append(typed)
    located = dict.fromkeys(keys, Location(None))
    for key, claimants in claims.items():
        # A path that leads to the file as it is typed is right, whatever others claim.
        exact = {typed for typed in claimants if not photos.needs_guessing(typed, key)}
        for typed in claimants:
            if typed not in exact and any(_contradict(typed, other) for other in claimants):
                located[typed] = Location(None, "another path leads to the same file")
            else:
                located[typed] = Location(
                    key, None if typed in exact or _share_a_folder(typed, key) else "folder not found"
                )
    return located


def check_first_paths(typed: list[str], photos: Photos) -> None:
    """Raise at once if the first photos cannot be found, so that a wrong root does not cost a whole run."""
    first = [path for path in typed[:_PATHS_TO_TRY] if path.strip()]
    if not any(map(photos.find, first)):
        raise InvalidInputError(
            f"The first photos, such as {next(iter(first), '')!r}, are not in {photos.place}.",
            flags="Paths are relative to --root, or else to the table.",
        )


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", _folded(_tidy(path))) if part not in ("", ".")] or [""]


def _contradict(path: str, other: str) -> bool:
    """Whether neither is an end of the other. A bare file name may lie elsewhere, so it counts as no end."""
    shorter, longer = sorted((_parts(path), _parts(other)), key=len)
    return shorter != longer[-len(shorter) :] or len(shorter) == 1 < len(longer)


def _share_a_folder(typed: str, key: str) -> bool:
    return len(_parts(typed)) == 1 or _parts(typed)[-2:] == _parts(key)[-2:]


def _tidy(typed: str) -> str:
    """Explorer's "Copy as path" adds quotes, and a spreadsheet's CSV may put an apostrophe in front."""
    return re.sub(r"^'(?=[=+@-])", "", typed.strip().strip('"\u202a\u202c'))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class PhotosOnDisk:
    def __init__(self, root: Path) -> None:
        self._root, self.place = root, str(root.absolute())
        self._listing = cache(_listing)

    def open(self, key: str) -> Path:
        return Path(key)

    def needs_guessing(self, typed: str, key: str) -> bool:
        return bool(_WINDOWS_ROOT.match(_tidy(typed))) and not os.path.isfile(self._root / _tidy(typed))  # noqa: PTH113

    def find(self, typed: str) -> str | None:
        text = _tidy(typed)
        if not text or "\0" in text:
            return None
        found = next((path for path in (self._root / typed, self._root / text) if os.path.isfile(path)), None)  # noqa: PTH113
        parts = Path(text.replace("\\", "/")).parts
        # Another machine's drive is not here, so ever shorter ends of its path are tried under the root.
        for start in range(1, len(parts)) if _WINDOWS_ROOT.match(text) else [0]:
            found = found or self._walk(parts[start:])
        return os.path.realpath(found) if found else None

    def _walk(self, parts: tuple[str, ...]) -> Path | None:
        """Windows and macOS ignore case and Unicode form, so paths that were typed there do too."""
        path = self._root
        for part in parts:
            alike = [part] if os.path.lexists(path / part) else self._listing(path).get(_folded(part), [])
            same_case = [
                name for name in alike if unicodedata.normalize("NFC", name) == unicodedata.normalize("NFC", part)
            ]
            if len(names := same_case or alike) != 1:
                return None
            path /= names[0]
        return path if os.path.isfile(path) else None  # noqa: PTH113


def _listing(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    try:
        for entry in folder.iterdir():
            names[_folded(entry.name)].append(entry.name)
    except OSError:
        return {}
    return names


class UploadedPhotos:
    """Only what was uploaded: a table from a browser must not reach the server's own files."""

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

    def find(self, typed: str) -> str | None:
        """The one upload whose path ends most like the typed one, and does not contradict it."""
        if typed in self._files:
            return typed
        wanted, shared = _parts(typed), {}
        for key in self._by_name.get(wanted[-1], []):
            own = _parts(key)
            length = len(os.path.commonprefix([own[::-1], wanted[::-1]]))  # noqa: RUF071 - lists of parts
            # The uploaded folder itself may have been renamed since the table was made.
            if length >= min(len(own) - 1, len(wanted)) and (length > 1 or 1 in (len(own), len(wanted))):
                shared[key] = length
        best = [key for key, length in shared.items() if length == max(shared.values())]
        return best[0] if len(best) == 1 else None
