"""Vectors labelled with their people, and the scores among them, computed without holding all pairs in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facesim.arrays import Floats, Integers
from facesim.matching.comparisons import COHORT_SIZE, Cohort
from facesim.matching.vectors import highest

_SCORES_AT_ONCE = 4_000_000
_COPY_COSINE = 0.995


@dataclass(frozen=True)
class Labelled:
    vectors: Floats
    owners: Integers
    """Each vector's person, numbered from 0 without gaps, in rising order."""

    @cached_property
    def starts(self) -> Integers:
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.owners)

    @property
    def people(self) -> int:
        return len(self.starts)

    @cached_property
    def totals(self) -> Floats:
        return np.add.reduceat(self.vectors, self.starts)

    @cached_property
    def templates(self) -> Floats:
        return _directions(self.totals)

    def rows_of(self, person: int) -> range:
        return range(self.starts[person], self.starts[person] + self.counts[person])

    def originals(self) -> Integers:
        """Return the rows that are not a copy of an earlier photo of the same person. A copy would match itself."""
        keep = np.ones(len(self.owners), bool)
        for person in np.flatnonzero(self.counts > 1).tolist():
            rows = self.rows_of(person)
            vectors = self.vectors[rows]
            is_copy = np.triu(vectors @ vectors.T > _COPY_COSINE, 1).any(axis=0)
            keep[rows] = ~is_copy
        return np.flatnonzero(keep)

    def genuine_scores(self) -> Floats:
        """Score each photo against the template of its person's other photos. A person's only photo gets NaN."""
        scores = np.vecdot(self.vectors, _directions(self.totals[self.owners] - self.vectors))
        return np.where(self.counts[self.owners] > 1, scores, np.nan).astype(np.float32)

    def scores_against_others(self, rows: Integers) -> Iterator[tuple[Integers, Floats]]:
        """Yield chunks of the rows, each with its scores against every template. A photo's own person gets -1."""
        step = max(_SCORES_AT_ONCE // self.people, 1)
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            scores = self.vectors[chunk] @ self.templates.T
            scores[np.arange(len(chunk)), self.owners[chunk]] = -1
            yield chunk, scores


def cohort_among(scores: Floats) -> Cohort:
    """Return the cohort for a chunk of scores from `Labelled.scores_against_others`."""
    others = scores.shape[1] - 1
    return Cohort.of(highest(scores, min(1 + COHORT_SIZE, others))[:, 1:], others)


def _directions(totals: Floats) -> Floats:
    directions: Floats = totals / np.maximum(np.linalg.norm(totals, axis=1, keepdims=True), 1e-6)
    return directions
