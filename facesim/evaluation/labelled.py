"""Vectors whose people are known, and the scores among them, without ever holding all pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facesim.arrays import Floats, Integers
from facesim.matching.comparisons import COHORT_SIZE, Cohort
from facesim.matching.vectors import highest

_SCORES_AT_ONCE = 4_000_000
_COPY = 0.995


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
        """The rows that are not a copy of an earlier photo of the same person. A copy would match itself."""
        keep = np.ones(len(self.owners), bool)
        for person in np.flatnonzero(self.counts > 1).tolist():
            rows = self.rows_of(person)
            own = self.vectors[rows]
            keep[rows] = ~np.triu(own @ own.T > _COPY, 1).any(axis=0)
        return np.flatnonzero(keep)

    def own_scores(self) -> Floats:
        """Each photo against the template of its person's other photos; NaN for an only photo."""
        scores = np.vecdot(self.vectors, _directions(self.totals[self.owners] - self.vectors))
        return np.where(self.counts[self.owners] > 1, scores, np.nan).astype(np.float32)

    def scores_against_others(self, rows: Integers) -> Iterator[tuple[Integers, Floats]]:
        """Some rows at a time against every template. A photo's own person gets -1."""
        step = max(_SCORES_AT_ONCE // self.people, 1)
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            scores = self.vectors[part] @ self.templates.T
            scores[np.arange(len(part)), self.owners[part]] = -1
            yield part, scores


def cohort_among(scores: Floats) -> Cohort:
    """The cohort in rows of `Labelled.scores_against_others`."""
    others = scores.shape[1] - 1
    return Cohort.of(highest(scores, min(1 + COHORT_SIZE, others))[:, 1:], others)


def _directions(totals: Floats) -> Floats:
    directions: Floats = totals / np.maximum(np.linalg.norm(totals, axis=1, keepdims=True), 1e-6)
    return directions
