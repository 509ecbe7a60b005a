"""Templates in 8 bits, scanned by NumKong. The rounding error has a known bound, so the search stays exact."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facesim.arrays import Floats, Integers
from facesim.config import cores
from facesim.disk import replacing
from facesim.gallery.search import Shortlist
from facesim.matching.comparisons import COHORT_SIZE
from facesim.matching.vectors import highest
from facesim.person import expired_among

_BLOCK = 512
_SHARD = 250_000
_FLOAT_ERROR = 1e-5


def _quantised(vectors: Floats) -> tuple[NDArray[np.int8], Floats, Floats]:
    """Round vectors to 8 bits. Returns the codes, and each row's scale and rounding error."""
    scales = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12) / 127
    codes = np.rint(vectors / scales)
    return codes.astype(np.int8), scales.ravel(), np.linalg.norm(codes * scales - vectors, axis=1) + _FLOAT_ERROR


def _contenders(scores: Floats, top: int, error: float, at_least: int = 1) -> Integers:
    """The places that could be among the best `top` if no score is off by over `error`, and the best `at_least`."""
    wanted = max(top, at_least)
    if len(scores) <= wanted:
        return np.flatnonzero(scores > -np.inf)
    # At least `top` scores reach the top-th highest of the blocks' maxima, which is far cheaper to find than a sort.
    many = len(scores) > 4 * wanted * _BLOCK
    peaks = highest(np.maximum.reduceat(scores, np.arange(0, len(scores), _BLOCK)) if many else scores, wanted)
    return np.flatnonzero(scores > min(peaks[top - 1] - 2 * error, np.nextafter(peaks[at_least - 1], -np.inf)))


@dataclass
class CompactTemplates:
    ids: Integers
    last_days: Integers
    codes: NDArray[np.int8]
    scales: Floats
    errors: Floats
    revision: int
    _dropped: Integers = field(init=False, default_factory=lambda: np.empty(0, np.int64))
    _skipped_on: tuple[date, Integers] | None = field(init=False, default=None)
    _expired_on: tuple[date, Integers, NDArray[np.int8]] | None = field(init=False, default=None)
    # Not shared by the module: a process that forks would leave its child a pool without threads.
    _threads: ThreadPoolExecutor = field(init=False, default_factory=lambda: ThreadPoolExecutor(cores()))

    @classmethod
    def of(cls, parts: Iterable[tuple[Integers, Integers, Floats]], revision: int) -> "CompactTemplates | None":
        rows = [(ids, last_days, *_quantised(vectors)) for ids, last_days, vectors in parts]
        if not rows:
            return None
        ids, last_days, codes, scales, errors = map(np.concatenate, zip(*rows, strict=True))
        return cls(ids, last_days, codes, scales, errors, revision)

    @classmethod
    def load(cls, path: Path, token: str | None) -> "CompactTemplates | None":
        """Read the saved codes. Returns None if the file is missing, damaged or not the one that `token` names."""
        try:
            with path.open("rb") as file, np.load(file) as saved:
                if str(saved["token"]) != token:
                    return None
                columns = {item.name: saved[item.name][()] for item in fields(cls) if item.init}
                return cls(**columns | {"revision": saved["revision"].item()})
        except Exception:  # A damaged zip or array header can raise nearly anything.
            return None

    def save(self, path: Path, token: str) -> None:
        with replacing(path) as file:
            np.savez(file, token=token, **{item.name: getattr(self, item.name) for item in fields(self) if item.init})

    def agrees_with(self, current: "CompactTemplates", changed: Integers) -> bool:
        """Whether this index and `current` are equal, leaving out the people whose ids are in `changed`."""
        own, theirs = (np.flatnonzero(~np.isin(side.ids, changed)) for side in (self, current))
        own, theirs = own[np.argsort(self.ids[own])], theirs[np.argsort(current.ids[theirs])]
        columns = ("ids", "last_days", "codes", "scales", "errors")
        return all(np.array_equal(vars(self)[key][own], vars(current)[key][theirs]) for key in columns)

    def drop(self, ids: Integers) -> None:
        self._dropped = np.union1d(self._dropped, np.flatnonzero(np.isin(self.ids, ids)))
        self._skipped_on = self._expired_on = None

    def count(self, today: date, *, expired: bool) -> int:
        skipped = len(self._skipped(today))
        return skipped - len(self._dropped) if expired else len(self.ids) - skipped

    def nominate(self, query: Floats, top: int, today: date) -> Shortlist:
        import numkong

        code, [scale], [query_error] = _quantised(query[None])
        # By Cauchy-Schwarz no score is off by more than this.
        error = (self._worst_error * (1 + query_error) + query_error) / scale
        skipped = self._skipped(today)

        def scan(span: slice) -> tuple[Integers, Floats]:
            [scores] = np.asarray(numkong.cdist(code, self.codes[span], metric="dot", out_dtype="float32"))
            scores *= self.scales[span]
            scores[skipped[slice(*skipped.searchsorted([span.start, span.stop]))] - span.start] = -np.inf
            places = _contenders(scores, top, error, 1 + COHORT_SIZE)
            return places + span.start, scores[places]

        spans = [slice(start, start + _SHARD) for start in range(0, len(self.ids), _SHARD)]
        rows, rough = map(np.concatenate, zip(*self._threads.map(scan, spans), strict=True))
        rows = rows[_contenders(rough, top, error)]
        # With the unrounded query and each row's own error, the database is spared most of these.
        return Shortlist(self._closest(rows, self.codes[rows], query, top).ids, highest(rough, 1 + COHORT_SIZE) * scale)

    def nominate_expired(self, query: Floats, top: int, today: date) -> Shortlist:
        """They are usually few, so their codes are set apart once a day, which spares a second scan of all."""
        if self._expired_on is None or self._expired_on[0] != today:
            rows = np.setdiff1d(self._skipped(today), self._dropped)
            self._expired_on = today, rows, self.codes[rows]
        return self._closest(*self._expired_on[1:], query, top)

    def _closest(self, rows: Integers, codes: NDArray[np.int8], query: Floats, top: int) -> Shortlist:
        scores, errors = np.einsum("ij,j->i", codes, query) * self.scales[rows], self.errors[rows]
        surely_reached = highest(scores - errors, top).min(initial=np.inf)
        return Shortlist(self.ids[rows[scores + errors >= surely_reached]].tolist(), highest(scores, 1 + COHORT_SIZE))

    @cached_property
    def _worst_error(self) -> float:
        return float(self.errors.max())

    def _skipped(self, today: date) -> Integers:
        if self._skipped_on is None or self._skipped_on[0] != today:
            self._skipped_on = today, np.union1d(self._dropped, np.flatnonzero(expired_among(self.last_days, today)))
        return self._skipped_on[1]
