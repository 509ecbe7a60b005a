"""Templates in 8 bits, scanned with SIMD. The rounding error has a known bound, so the search stays exact."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

import numkong
import numpy as np
from numpy.typing import NDArray

from facesim.arrays import Floats, Integers
from facesim.disk import replacing
from facesim.machine import cores

_BLOCK = 512
_SHARD = 125_000
_FLOAT_ERROR = 1e-5


def _quantised(vectors: Floats) -> tuple[NDArray[np.int8], Floats, float]:
    """Codes, each row's scale, and the furthest that any row has moved."""
    scales = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12) / 127
    codes = np.rint(vectors / scales)
    return codes.astype(np.int8), scales.ravel(), float(np.linalg.norm(codes * scales - vectors, axis=1).max())


@dataclass
class CompactTemplates:
    ids: Integers
    last_days: Integers
    codes: NDArray[np.int8]
    scales: Floats
    error: float
    revision: int
    _dropped: Integers = field(init=False, default_factory=lambda: np.empty(0, np.int64))
    _skipped_on: tuple[int, Integers] | None = field(init=False, default=None)
    # Not shared by the module: a process that forks would leave its child a pool without threads.
    _scanners: ThreadPoolExecutor = field(init=False, default_factory=lambda: ThreadPoolExecutor(cores()))

    @classmethod
    def of(cls, parts: Iterable[tuple[Integers, Integers, Floats]], revision: int) -> "CompactTemplates | None":
        rows = [(ids, last_days, *_quantised(vectors)) for ids, last_days, vectors in parts]
        if not rows:
            return None
        *columns, errors = zip(*rows, strict=True)
        ids, last_days, codes, scales = map(np.concatenate, columns)
        return cls(ids, last_days, codes, scales, max(errors), revision)

    @classmethod
    def load(cls, path: Path, token: str | None) -> "CompactTemplates | None":
        """None if the file is missing, damaged (the zip's checksums tell) or not the one that `token` names."""
        try:
            with path.open("rb") as file, np.load(file) as saved:
                if str(saved["token"]) != token:
                    return None
                columns = {item.name: saved[item.name][()] for item in fields(cls) if item.init}
                return cls(**columns | {"revision": saved["revision"].item()})
        except Exception:  # A damaged zip or array header can raise nearly anything.
            return None

    def save(self, path: Path, token: str) -> None:
        with replacing(path, private=True) as file:
            np.savez(file, token=token, **{item.name: getattr(self, item.name) for item in fields(self) if item.init})

    def agrees_with(self, current: "CompactTemplates", changed: Integers) -> bool:
        """Whether both hold the same for everybody but the `changed`."""
        own, theirs = (np.flatnonzero(~np.isin(side.ids, changed)) for side in (self, current))
        own, theirs = own[np.argsort(self.ids[own])], theirs[np.argsort(current.ids[theirs])]
        columns = ("ids", "last_days", "codes", "scales")
        return all(np.array_equal(vars(self)[key][own], vars(current)[key][theirs]) for key in columns)

    def drop(self, ids: Integers) -> None:
        self._dropped = np.union1d(self._dropped, np.flatnonzero(np.isin(self.ids, ids)))
        self._skipped_on = None

    def matchable(self, today: int) -> int:
        return len(self.ids) - len(self._skipped(today))

    def nominate(self, query: Floats, top: int, today: int) -> list[int]:
        code, scale, query_error = _quantised(query[None])
        scores = np.empty(len(self.ids), np.float32)

        def scan(rows: slice, packed: numkong.PackedMatrix) -> None:
            dots = np.asarray(numkong.dots_packed(code, packed))[0]
            np.multiply(dots, self.scales[rows], out=scores[rows], dtype=np.float32)

        for scanning in [self._scanners.submit(scan, *shard) for shard in self._shards]:
            scanning.result()
        scores[self._skipped(today)] = -np.inf
        # At least `top` rows reach the top-th highest of the blocks' maxima, which is far cheaper to find than a sort.
        peaks = (
            np.maximum.reduceat(scores, np.arange(0, len(scores), _BLOCK)) if len(scores) > 4 * top * _BLOCK else scores
        )
        rank = min(top, len(peaks))
        reached = np.partition(peaks, -rank)[-rank]
        # By Cauchy-Schwarz no score is off by more than this, neither the ones that reach it nor a rival's.
        bound = self.error + query_error + self.error * query_error + _FLOAT_ERROR
        return list(self.ids[np.flatnonzero(scores > reached - 2 * bound / scale[0])].tolist())

    @cached_property
    def _shards(self) -> list[tuple[slice, numkong.PackedMatrix]]:
        parts = (slice(start, start + _SHARD) for start in range(0, len(self.ids), _SHARD))
        return [(rows, numkong.dots_pack(self.codes[rows], dtype="int8")) for rows in parts]

    def _skipped(self, today: int) -> Integers:
        if self._skipped_on is None or self._skipped_on[0] != today:
            self._skipped_on = today, np.union1d(self._dropped, np.flatnonzero(self.last_days < today))
        return self._skipped_on[1]
