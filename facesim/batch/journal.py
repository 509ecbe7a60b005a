"""A journal of each examined photo, written as a batch runs so that a resumed run need not repeat the work."""

import base64
import json
import math
import os
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TextIO

import numpy as np

from facesim.arrays import Floats
from facesim.matching.comparisons import Liveness
from facesim.reasons import Reason


@dataclass(frozen=True)
class BatchInput:
    """What a batch knows about one cell of its table: a photo, or an enrolled person."""

    status: str
    vector: Floats | None = None
    several_faces: bool = False
    poor: bool = False
    content_hash: str | None = None
    expired: bool = False
    norm: float = math.nan
    obscured: bool = False
    remark: str | None = None
    """A note for the reviewer, such as how the photo's path was found."""
    key: str | None = None
    """The key that opens the photo."""
    person_id: int | None = None
    other_faces: Floats | None = None
    """The vectors of the faces beside the main one. None until they have been looked for."""
    stands_out: bool = True
    anchor: Floats | None = None
    """An enrolled person's anchor, as in their `Reference`."""
    sketch: bytes | None = None
    """A thumbnail of the crop, by which copies of the photo are recognised."""
    other_norms: Sequence[float] = ()
    """The embedding norms of the `other_faces`, with 0 for a face that is too poor to be searched for."""
    face: int = 0
    """Which of the photo's faces it is, the main one first."""
    other_sizes: Sequence[float] = ()
    """The sizes of the `other_faces`, as multiples of the main face's size."""
    flaw: Reason | None = None
    liveness: Liveness | None = None
    person_label: str | None = None
    """An enrolled person's name, with their external id."""


class Journal(Protocol):
    def recall(self, key: str) -> BatchInput | None: ...

    def note(self, key: str, photo: BatchInput) -> None: ...


class JournalInMemory:
    """A journal for photos that do not change, such as uploads."""

    def __init__(self) -> None:
        self._photos: dict[str, BatchInput] = {}

    def recall(self, key: str) -> BatchInput | None:
        return self._photos.get(key)

    def note(self, key: str, photo: BatchInput) -> None:
        self._photos[key] = photo

    def without(self, keys: Container[str]) -> "JournalInMemory":
        """Return a copy that lacks these photos. A run that is still going writes only to the original."""
        journal = JournalInMemory()
        journal._photos = {key: photo for key, photo in self._photos.copy().items() if key not in keys}
        return journal


class _JournalOnDisk:
    def __init__(self, file: TextIO, earlier: dict[str, BatchInput]) -> None:
        self._file = file
        self._earlier = earlier

    def recall(self, key: str) -> BatchInput | None:
        return self._earlier.get(_stamp(key))

    def note(self, key: str, photo: BatchInput) -> None:
        fields = vars(photo) | {
            "vector": _packed(photo.vector),
            "other_faces": _packed(photo.other_faces),
            "sketch": base64.b64encode(photo.sketch).decode() if photo.sketch else None,
            "liveness": vars(photo.liveness) if photo.liveness else None,
        }
        print(json.dumps([_stamp(key), fields]), file=self._file, flush=True)


def journal_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.resume")


@contextmanager
def keeping_journal(out: Path, models: str, *, resume: bool) -> Iterator[Journal]:
    """Yield a journal in a file beside `out`. It holds biometric data, so it is deleted as soon as the block succeeds.

    `models` names what made the vectors. A journal that other models made is not resumed.
    """
    path = journal_path(out)
    earlier: dict[str, BatchInput] = {}
    if resume and path.is_file():
        with path.open(errors="replace") as file:
            if file.readline().strip() == models:
                entries = (_parsed(line) for line in file)
                earlier = dict(entry for entry in entries if entry is not None)
    with open(path, "a" if earlier else "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # A killed run may have left its last line unfinished, so a resumed run starts a new one.
        print("" if earlier else models, file=file, flush=True)
        yield _JournalOnDisk(file, earlier)
    path.unlink(missing_ok=True)


def _stamp(path: str) -> str:
    """Return a value that changes whenever the photo's file does."""
    with suppress(OSError):
        status = Path(path).stat()
        return f"{status.st_size} {status.st_mtime_ns} {path}"
    return path


def _packed(vectors: Floats | None) -> str | None:
    return None if vectors is None else base64.b64encode(vectors.tobytes()).decode()


def _unpacked(text: str | None) -> Floats | None:
    return None if text is None else np.frombuffer(base64.b64decode(text), np.float32)


def _reason_in(code: str | None) -> Reason | None:
    return Reason(code) if code else None


def _parsed(line: str) -> tuple[str, BatchInput] | None:
    """Return the stamp and the input that a line of the journal holds, or None if the line is damaged."""
    try:
        stamp, fields = json.loads(line)
        vector = _unpacked(fields["vector"])
        others = _unpacked(fields["other_faces"])
        if vector is not None and others is not None:
            others = others.reshape(-1, len(vector))
        fields["vector"] = vector
        fields["other_faces"] = others
        if fields["sketch"]:
            fields["sketch"] = base64.b64decode(fields["sketch"])
        fields["flaw"] = _reason_in(fields["flaw"])
        if liveness := fields["liveness"]:
            fields["liveness"] = Liveness(_reason_in(liveness["reason"]), liveness["score"])
        return stamp, BatchInput(**fields)
    except (ValueError, TypeError, KeyError):
        return None
