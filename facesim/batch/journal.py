"""What a batch has learnt about each photo, kept as it goes so that another run need not repeat it."""

import base64
import json
import math
import os
from collections.abc import Iterator, Sequence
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
    """On how its path was found."""
    key: str | None = None
    """What opens the photo."""
    person_id: int | None = None
    other_faces: Floats | None = None
    """The vectors of the faces beside the main one. None until they have been looked for."""
    stands_out: bool = True
    anchor: Floats | None = None
    """For an enrolled person, as in their `Reference`."""
    sketch: bytes | None = None
    """By which a copy of the photo is told."""
    other_norms: Sequence[float] = ()
    """Of the `other_faces`. It is 0 for one that is too poor to be searched for."""
    face: int = 0
    """Which of the photo's faces it is, the main one first."""
    other_sizes: Sequence[float] = ()
    """Of the `other_faces`, as multiples of the main face's size."""
    flaw: Reason | None = None
    liveness: Liveness | None = None


class Journal(Protocol):
    def recall(self, key: str) -> BatchInput | None: ...

    def note(self, key: str, photo: BatchInput) -> None: ...


class JournalInMemory:
    """For photos that do not change, such as uploads."""

    def __init__(self) -> None:
        self._photos: dict[str, BatchInput] = {}

    def recall(self, key: str) -> BatchInput | None:
        return self._photos.get(key)

    def note(self, key: str, photo: BatchInput) -> None:
        self._photos[key] = photo


class _JournalOnDisk:
    def __init__(self, file: TextIO, earlier: dict[str, BatchInput]) -> None:
        self._file, self._earlier = file, earlier

    def recall(self, key: str) -> BatchInput | None:
        return self._earlier.get(_stamp(key))

    def note(self, key: str, photo: BatchInput) -> None:
        vectors = {"vector": _packed(photo.vector), "other_faces": _packed(photo.other_faces)}
        vectors["sketch"] = base64.b64encode(photo.sketch).decode() if photo.sketch else None
        liveness = {"liveness": photo.liveness and vars(photo.liveness)}
        print(json.dumps([_stamp(key), vars(photo) | vectors | liveness]), file=self._file, flush=True)


def journal_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.resume")


@contextmanager
def keeping_journal(out: Path, models: str, *, resume: bool) -> Iterator[Journal]:
    """`models` names what made the vectors. The file holds biometric data, so it goes as soon as the block succeeds."""
    path, earlier = journal_path(out), {}
    if resume and path.is_file():
        with path.open(errors="replace") as file:
            if file.readline().strip() == models:
                earlier = dict(filter(None, map(_parsed, file)))
    with open(path, "a" if earlier else "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # After a kill the last line may be unfinished.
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
    try:
        stamp, fields = json.loads(line)
        vector, others = _unpacked(fields["vector"]), _unpacked(fields["other_faces"])
        if vector is not None and others is not None:
            others = others.reshape(-1, len(vector))
        sketch = fields["sketch"] and base64.b64decode(fields["sketch"])
        fields["flaw"] = _reason_in(fields["flaw"])
        if liveness := fields["liveness"]:
            fields["liveness"] = Liveness(_reason_in(liveness["reason"]), liveness["score"])
        return stamp, BatchInput(**fields | {"vector": vector, "other_faces": others, "sketch": sketch})
    except (ValueError, TypeError, KeyError):
        return None
