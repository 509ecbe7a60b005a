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

_BLOCK_SIZE = 512
_SHARD = 250_000
_FLOAT_ERROR = 1e-5


def _quantised(vectors: Floats) -> tuple[NDArray[np.int8], Floats, Floats]:
    """Round vectors to 8 bits, and return the codes with each row's scale and rounding error."""
    scales = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12) / 127
    codes = np.rint(vectors / scales)
    errors = np.linalg.norm(codes * scales - vectors, axis=1) + _FLOAT_ERROR
    return codes.astype(np.int8), scales.ravel(), errors


def _contenders(scores: Floats, top: int, error: float, at_least: int = 1) -> Integers:
    """Return the indices that could be among the best `top`, if no score is off by more than `error`.

    The indices of the `at_least` highest scores are always included.
    """
    wanted = max(top, at_least)
    if len(scores) <= wanted:
        return np.flatnonzero(scores > -np.inf)
    if len(scores) > 4 * wanted * _BLOCK_SIZE:
        # At least k scores reach the k-th highest of the blocks' maxima, which is far cheaper to find than a sort.
        block_maxima = np.maximum.reduceat(scores, np.arange(0, len(scores), _BLOCK_SIZE))
        peaks = highest(block_maxima, wanted)
    else:
        peaks = highest(scores, wanted)
    cutoff_for_top = peaks[top - 1] - 2 * error
    cutoff_for_at_least = np.nextafter(peaks[at_least - 1], -np.inf)
    return np.flatnonzero(scores > min(cutoff_for_top, cutoff_for_at_least))


def _rows_sorted_by_id(ids: Integers, excluded: Integers) -> Integers:
    rows = np.flatnonzero(~np.isin(ids, excluded))
    return rows[np.argsort(ids[rows])]


@dataclass
class CompactTemplates:
    """The quantised templates of a gallery at one revision, with a row for each person."""

    ids: Integers
    last_days: Integers
    codes: NDArray[np.int8]
    scales: Floats
    errors: Floats
    revision: int
    _dropped: Integers = field(init=False, default_factory=lambda: np.empty(0, np.int64))
    _skipped_on: tuple[date, Integers] | None = field(init=False, default=None)
    _expired_on: tuple[date, Integers, NDArray[np.int8]] | None = field(init=False, default=None)
    # The pool is not global, because a process that forks would leave its child a pool without threads.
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
                columns["revision"] = saved["revision"].item()
                return cls(**columns)
        except Exception:  # A damaged zip or array header can raise nearly anything.
            return None

    def save(self, path: Path, token: str) -> None:
        columns = {item.name: getattr(self, item.name) for item in fields(self) if item.init}
        with replacing(path) as file:
            np.savez(file, token=token, **columns)

    def agrees_with(self, current: "CompactTemplates", changed: Integers) -> bool:
        """Return whether this index and `current` are equal, leaving out the people whose ids are in `changed`."""
        rows = _rows_sorted_by_id(self.ids, excluded=changed)
        current_rows = _rows_sorted_by_id(current.ids, excluded=changed)
        return all(
            np.array_equal(getattr(self, column)[rows], getattr(current, column)[current_rows])
            for column in ("ids", "last_days", "codes", "scales", "errors")
        )

    def drop(self, ids: Integers) -> None:
        """Leave these people out of all later searches."""
        self._dropped = np.union1d(self._dropped, np.flatnonzero(np.isin(self.ids, ids)))
        self._skipped_on = None
        self._expired_on = None

    def count(self, today: date, *, expired: bool) -> int:
        skipped = len(self._skipped(today))
        if expired:
            return skipped - len(self._dropped)
        return len(self.ids) - skipped

    def nominate(self, query: Floats, top: int, today: date) -> Shortlist:
        import numkong

        code, [scale], [query_error] = _quantised(query[None])
        # By Cauchy-Schwarz no score is off by more than this.
        error = (self._worst_error * (1 + query_error) + query_error) / scale
        skipped = self._skipped(today)

        def scan(span: slice) -> tuple[Integers, Floats]:
            [scores] = np.asarray(numkong.cdist(code, self.codes[span], metric="dot", out_dtype="float32"))
            scores *= self.scales[span]
            first, end = skipped.searchsorted([span.start, span.stop])
            scores[skipped[first:end] - span.start] = -np.inf
            indices = _contenders(scores, top, error, 1 + COHORT_SIZE)
            return indices + span.start, scores[indices]

        spans = [slice(start, start + _SHARD) for start in range(0, len(self.ids), _SHARD)]
        shard_rows, shard_scores = zip(*self._threads.map(scan, spans), strict=True)
        rough_scores = np.concatenate(shard_scores)
        rows = np.concatenate(shard_rows)[_contenders(rough_scores, top, error)]
        # Scoring again with the unrounded query and each row's own error spares the database most of these rows.
        refined = self._closest(rows, self.codes[rows], query, top)
        return Shortlist(refined.ids, highest(rough_scores, 1 + COHORT_SIZE) * scale)

    def nominate_expired(self, query: Floats, top: int, today: date) -> Shortlist:
        """Shortlist the expired people.

        They are usually few, so their codes are copied once a day, which avoids a second scan of everybody.
        """
        if self._expired_on is None or self._expired_on[0] != today:
            rows = np.setdiff1d(self._skipped(today), self._dropped)
            self._expired_on = today, rows, self.codes[rows]
        _, rows, codes = self._expired_on
        return self._closest(rows, codes, query, top)

    def _closest(self, rows: Integers, codes: NDArray[np.int8], query: Floats, top: int) -> Shortlist:
        """Shortlist the rows whose highest possible score reaches what the best `top` are certain to reach."""
        scores = np.einsum("ij,j->i", codes, query) * self.scales[rows]
        errors = self.errors[rows]
        surely_reached = highest(scores - errors, top).min(initial=np.inf)
        contenders = rows[scores + errors >= surely_reached]
        return Shortlist(self.ids[contenders].tolist(), highest(scores, 1 + COHORT_SIZE))

    @cached_property
    def _worst_error(self) -> float:
        return float(self.errors.max())

    def _skipped(self, today: date) -> Integers:
        """Return the sorted rows that are dropped or expired. The result is cached for the day."""
        if self._skipped_on is None or self._skipped_on[0] != today:
            expired_rows = np.flatnonzero(expired_among(self.last_days, today))
            self._skipped_on = today, np.union1d(self._dropped, expired_rows)
        return self._skipped_on[1]
