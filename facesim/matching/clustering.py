"""Grouping unlabelled faces by person.

Clusters grow by joining the closest ones, for as long as `match` says that they are one person. That takes several
passes, because a threshold needs a cohort of strangers, and in a collection a face's closest neighbours are its own
person's photos:

1. Without a cohort, the faces are joined into provisional clusters by average linkage.
2. Each face gets a cohort from the other provisional clusters, and each cluster is built again under that cohort.
3. The clusters take in the single faces that are close to their templates.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from facesim.arrays import Flags, Floats, Integers
from facesim.matching.comparisons import COHORT_SIZE, Cohort, Traits
from facesim.matching.decision import match
from facesim.matching.offsets import lowest_threshold
from facesim.matching.policy import Policy
from facesim.matching.vectors import highest

MAX_FACES = 100_000
_SCORES_AT_ONCE = 8_000_000
# The closest cluster may be ruled out, because it has a face in the same photo. Then the next ones are tried.
_PARTNERS = 4
_MAX_COHORT_PEOPLE = 2000
# The score of two clusters lies between the mean cosine of all their pairs (0) and the cosine of their templates (1).
# A template averages out the noise of single photos, but that lifts the scores of strangers too.
_AVERAGE_LINKAGE = 0.0
_HALFWAY_TO_TEMPLATES = 0.5


@dataclass(frozen=True)
class Faces:
    vectors: Floats
    norms: Floats
    obscured: Flags
    photos: Integers
    """The number of each face's photo. Two faces of one photo are never one person."""


@dataclass(frozen=True)
class Clustering:
    labels: Integers
    """For each face, a number that it shares with the other faces of its person, and with no others."""
    cohort: Cohort
    """For each face, its best scores against other people."""


def cluster(
    policy: Policy,
    faces: Faces,
    *,
    for_two_faces: Policy | None = None,
    between_steps: Callable[[], None] = lambda: None,
) -> Clustering:
    """Group the faces. The policy's rate is the share of strangers who are wrongly joined with somebody.

    A cluster of only two faces must match under `for_two_faces` as well. `between_steps` may raise to stop the work.
    """
    count = len(faces.vectors)
    others = max(count - 1, 1)
    no_cohort = Cohort(np.empty((count, 0), np.float32), others, others, np.nan)
    one_block = np.zeros(count, np.int64)
    provisional = _Clusters(policy, faces, no_cohort, between_steps).join_within(one_block)
    cohort = _cohort_of_other_clusters(faces.vectors, provisional)
    clusters = _Clusters(policy, faces, cohort, between_steps)
    clusters.join_within(provisional)
    labels = clusters.grow()
    if for_two_faces:
        # The faces of each such cluster are a block, and are joined once more. Any other face is alone in its block.
        is_one_of_two = np.bincount(labels)[labels] == 2
        blocks = np.where(is_one_of_two, labels, np.arange(count))
        confirmed = _Clusters(for_two_faces, faces, cohort, between_steps).join_within(blocks)
        labels = np.where(is_one_of_two, confirmed, labels)
    return Clustering(labels, cohort)


def clusters_of(labels: Integers) -> list[Integers]:
    """Return the rows of each cluster that has several faces. The largest comes first, and of equals the earliest."""
    order = np.argsort(labels, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return sorted((rows for rows in groups if len(rows) > 1), key=lambda rows: (-len(rows), rows[0]))


def _cohort_of_other_clusters(vectors: Floats, labels: Integers) -> Cohort:
    """Score each face against one face of each other cluster, or of a sample of them."""
    count = len(vectors)
    _, representatives = np.unique(labels, return_index=True)
    if len(representatives) > _MAX_COHORT_PEOPLE:
        representatives = np.random.default_rng(0).choice(representatives, _MAX_COHORT_PEOPLE, replace=False)
    width = min(COHORT_SIZE, max(len(representatives) - 2, 0))
    cohort_scores = np.empty((count, width), np.float32)
    for rows in _in_chunks(np.arange(count), len(representatives)):
        scores = vectors[rows] @ vectors[representatives].T
        scores[labels[rows, None] == labels[representatives]] = -1
        # A cohort begins at the second place of a search. The first may be this person again.
        cohort_scores[rows] = highest(scores, 1 + width)[:, 1:]
    return Cohort(cohort_scores, max(len(representatives) - 1, 1), max(count - 1, 1), np.nan)


def _in_chunks(rows: Integers, columns: int) -> Iterator[Integers]:
    step = max(_SCORES_AT_ONCE // max(columns, 1), 1)
    for start in range(0, len(rows), step):
        yield rows[start : start + step]


class _Clusters:
    """Clusters that begin as single faces, and are joined in rounds. A cluster has the number of one of its faces."""

    def __init__(self, policy: Policy, faces: Faces, cohort: Cohort, between_steps: Callable[[], None]) -> None:
        count = len(faces.vectors)
        self._policy = policy
        self._cohort = cohort
        self._between_steps = between_steps
        self._lowest = lowest_threshold(policy, cohort.gallery_size)
        # Each of these holds the sum over a cluster's faces, in the row of the cluster's number.
        self._sizes = np.ones(count, np.int64)
        self._vectors = faces.vectors.copy()
        self._norms = np.array(faces.norms, np.float64)
        self._obscured = faces.obscured.astype(np.int64)
        self._cohort_scores = cohort.scores.copy()
        self._photos = [{photo} for photo in faces.photos.tolist()]
        self._labels = np.arange(count)

    def join_within(self, blocks: Integers) -> Integers:
        """Join faces that have the same number in `blocks`, by average linkage. Return each face's cluster."""
        is_not_alone = np.bincount(blocks)[blocks] > 1
        return self._join_in_rounds(np.flatnonzero(is_not_alone), blocks, _AVERAGE_LINKAGE)

    def grow(self) -> Integers:
        """Let the clusters of several faces take in single faces. Return each face's cluster."""
        one_block = np.zeros(len(self._sizes), np.int64)
        return self._join_in_rounds(np.flatnonzero(self._sizes > 1), one_block, _HALFWAY_TO_TEMPLATES)

    def _join_in_rounds(self, active: Integers, blocks: Integers, averaging: float) -> Integers:
        while len(active):
            first, second, scores = self._close_pairs(active, blocks, averaging)
            if not len(scores):
                break
            accepted = self._are_one_person(first, second, scores, averaging)
            if averaging:
                # With averaging on both sides, the templates of two look-alikes would pass for one person's.
                accepted &= self._sizes[second] == 1
            order = np.argsort(-scores[accepted], kind="stable")
            active = self._join(first[accepted][order], second[accepted][order])
        return self._labels

    def _close_pairs(
        self, active: Integers, all_blocks: Integers, averaging: float
    ) -> tuple[Integers, Integers, Floats]:
        """Find the closest clusters of each active one, among those whose score could be a match."""
        clusters = np.flatnonzero(self._sizes)
        clusters = clusters[np.argsort(all_blocks[clusters], kind="stable")]
        blocks = all_blocks[clusters]
        centres = self._centres_of(clusters, averaging)
        firsts = [np.empty(0, np.int64)]
        seconds = [np.empty(0, np.int64)]
        pair_scores = [np.empty(0, np.float32)]
        for rows in _in_chunks(np.flatnonzero(np.isin(clusters, active)), len(clusters)):
            self._between_steps()
            start = np.searchsorted(blocks, blocks[rows[0]])
            end = np.searchsorted(blocks, blocks[rows[-1]], side="right")
            scores = centres[rows] @ centres[start:end].T
            scores[np.arange(len(rows)), rows - start] = -1
            if blocks[start] != blocks[end - 1]:
                scores[blocks[rows, None] != blocks[start:end]] = -1
            for _ in range(_PARTNERS):
                columns = scores.argmax(axis=1)
                best = scores[np.arange(len(rows)), columns]
                scores[np.arange(len(rows)), columns] = -1
                is_close = best >= max(self._lowest, -0.99)
                if not is_close.any():
                    break
                firsts.append(clusters[rows[is_close]])
                seconds.append(clusters[start + columns[is_close]])
                pair_scores.append(best[is_close])
        return np.concatenate(firsts), np.concatenate(seconds), np.concatenate(pair_scores)

    def _are_one_person(self, first: Integers, second: Integers, scores: Floats, averaging: float) -> Flags:
        """A pair must match from both sides, because each side has a cohort of its own."""
        first_traits = self._traits_of(first, averaging)
        second_traits = self._traits_of(second, averaging)
        forward = match(self._policy, scores, first_traits, second_traits, self._cohort_of(first))
        backward = match(self._policy, scores, second_traits, first_traits, self._cohort_of(second))
        return forward.matches & backward.matches

    def _centres_of(self, clusters: Integers, averaging: float) -> Floats:
        """Return the vectors whose dot product is the score of two clusters."""
        means = self._vectors[clusters] / self._sizes[clusters, None].astype(np.float32)
        centres: Floats = means / np.linalg.norm(means, axis=1, keepdims=True) ** averaging
        return centres

    def _traits_of(self, clusters: Integers, averaging: float) -> Traits:
        distinct, rows = np.unique(clusters, return_inverse=True)
        sizes = self._sizes[distinct]
        are_all_obscured = self._obscured[distinct] == sizes
        centres = self._centres_of(distinct, averaging)
        return self._policy.traits(centres, self._norms[distinct] / sizes, are_all_obscured)[rows]

    def _cohort_of(self, clusters: Integers) -> Cohort:
        scores = np.divide(self._cohort_scores[clusters], self._sizes[clusters, None], dtype=np.float32)
        return Cohort(scores, self._cohort.size, self._cohort.gallery_size, np.nan)

    def _join(self, first: Integers, second: Integers) -> Integers:
        """Join these pairs, which are sorted by falling score, and return the clusters to search for again.

        A cluster may take in several others in one round. But no faces are joined through a chain of pairs, so a pair
        whose smaller side has grown, or whose larger side is gone, waits for the next round.
        """
        is_first_smaller = self._sizes[first] <= self._sizes[second]
        smaller_sides = np.where(is_first_smaller, first, second).tolist()
        larger_sides = np.where(is_first_smaller, second, first).tolist()
        joined_into: dict[int, int] = {}
        grown: set[int] = set()
        waiting: set[int] = set()
        for smaller, larger in zip(smaller_sides, larger_sides, strict=True):
            if smaller in grown and self._sizes[smaller] == self._sizes[larger]:
                smaller, larger = larger, smaller
            if smaller in joined_into or not self._photos[smaller].isdisjoint(self._photos[larger]):
                continue
            if smaller in grown or smaller in waiting or larger in joined_into:
                waiting.add(smaller)
                continue
            joined_into[smaller] = larger
            grown.add(larger)
            self._photos[larger] |= self._photos[smaller]
        sources = np.array(list(joined_into), np.int64)
        targets = np.array(list(joined_into.values()), np.int64)
        for sums in (self._sizes, self._vectors, self._norms, self._obscured, self._cohort_scores):
            np.add.at(sums, targets, sums[sources])
        self._sizes[sources] = 0
        new_labels = np.arange(len(self._labels))
        new_labels[sources] = targets
        self._labels = new_labels[self._labels]
        return np.array(sorted(grown | waiting), np.int64)
