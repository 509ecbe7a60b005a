"""Finding people who appear more than once in a folder of unnamed photos."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from facesim.arrays import Doubles, Flags, Integers
from facesim.batch.reviews import NEAR
from facesim.errors import InvalidInputError
from facesim.matching.clustering import Faces, cluster, clusters_of
from facesim.matching.comparisons import NO_FACE, Cohort
from facesim.matching.decision import Decisions, match
from facesim.matching.offsets import lowest_threshold
from facesim.matching.policy import Policy
from facesim.matching.vectors import row_scores
from facesim.reasons import Reason

MAX_PHOTOS = 100_000
NO_ROW = -1
"""Stands for a side of a pair that has no face."""
# Without a limit, one person in a thousand photos would make half a million pairs. A few for each face are enough to
# join them into one group.
_MAX_PARTNERS = 10
_SCORES_AT_ONCE = 8_000_000
_PAIRS_AT_ONCE = 20_000


def check_size(photos: int) -> None:
    if photos < 2:
        raise InvalidInputError("A batch needs at least two photos.")
    if photos > MAX_PHOTOS:
        raise InvalidInputError(f"A folder may hold at most {MAX_PHOTOS:,} photos. Split it.")


class RepeatSearch:
    """Groups faces by person, and finds the pairs that show why. A pair is the rows of two faces, the lower first.

    Clustering says who may be in one group, and gives each face a cohort without its own person's photos. Within a
    cluster, only pairs that match by their own scores link the faces, so a reviewer can check every link.
    """

    def __init__(self, policy: Policy, faces: Faces, between_steps: Callable[[], None] = lambda: None) -> None:
        """Run the search. `between_steps` may raise to stop it."""
        count = len(faces.vectors)
        self._policy = policy
        self._faces = faces
        self._between_steps = between_steps
        self._traits = policy.traits(faces.vectors, faces.norms, faces.obscured)
        self._lowest = lowest_threshold(policy, max(count - 1, 1)) - policy.scale * NEAR
        self.groups = np.arange(count)
        """For each face, a number that it shares with the other faces of its group."""
        self.pairs = np.empty((0, 2), np.int64)
        """The links within each group, and the closest pair of any two groups that are alike. The closest is first."""
        if count < 2:
            return

        clustering = cluster(policy, faces, between_steps=between_steps)
        self._cohort = clustering.cohort
        links = [self._link(rows) for rows in clusters_of(clustering.labels)]
        across_groups = self._closest_in_other_groups(np.arange(count))
        links.append(self._link_lone_faces(across_groups))
        self.pairs = self._closest_first(np.concatenate([*links, self._one_for_two_groups(across_groups)]))

    def decide(self, pairs: Integers) -> Decisions:
        """Decide any pairs. One whose score is a match is only uncertain if its faces are in different groups."""
        has_faces = (pairs != NO_ROW).all(axis=1)
        if not has_faces.any():
            no_cohort = Cohort.of(np.empty((len(pairs), 0), np.float32), 1)
            return match(self._policy, np.full(len(pairs), np.nan), NO_FACE, NO_FACE, no_cohort)
        # A pair without faces borrows the traits and the cohort of the last face.
        decisions = self._match(pairs, np.where(has_faces, self._scores(pairs), np.nan))
        is_contradicted = decisions.matches & ~self._are_in_one_group(pairs)
        cautions = decisions.cautions | {Reason.ANOTHER_PERSON_MATCHES: is_contradicted}
        decisions = decisions.overruled(dict.fromkeys(np.flatnonzero(is_contradicted).tolist(), "uncertain"))
        return replace(decisions, cautions=cautions)

    def are_confirmed(self, pairs: Integers) -> Flags:
        """Flag the pairs within a group of more than two faces, which does not rest on one comparison."""
        confirmed: Flags = (pairs != NO_ROW).all(axis=1)
        of_faces = pairs[confirmed]
        sizes = np.bincount(self.groups)[self.groups[of_faces[:, 0]]]
        confirmed[confirmed.copy()] = self._are_in_one_group(of_faces) & (sizes > 2)
        return confirmed

    def _link(self, rows: Integers) -> Integers:
        """Group the faces of one cluster by their closest pairs that match, and return those pairs."""
        links = self._matching(self._closest_in_other_groups(rows))
        self._join(links)
        # A burst of photos fills its own faces' lists of partners, so further rounds link it with the person's others.
        while len(np.unique(self.groups[rows])) > 1:
            bridges = self._one_for_two_groups(self._matching(self._closest_in_other_groups(rows)))
            if not len(bridges):
                break
            links = np.concatenate([links, bridges])
            self._join(links)
        return links

    def _link_lone_faces(self, pairs: Integers) -> Integers:
        """Group two faces that match, if neither is in a group yet. Return those pairs.

        Clustering misses some of them: it starts without a cohort, which may lower the threshold, and then asks for a
        match under each face's own cohort.
        """
        is_alone = np.bincount(self.groups)[self.groups] == 1
        links = []
        for first, second in self._matching(pairs[is_alone[pairs].all(axis=1)]).tolist():
            if is_alone[first] and is_alone[second]:
                is_alone[[first, second]] = False
                self.groups[second] = self.groups[first]
                links.append((first, second))
        return np.array(links, np.int64).reshape(-1, 2)

    def _join(self, links: Integers) -> None:
        for group in groups_of(links.tolist()):
            self.groups[list(group)] = min(group)

    def _closest_in_other_groups(self, rows: Integers) -> Integers:
        """Pair each of these faces with its closest among them, if that is in another group and another photo."""
        vectors = self._faces.vectors[rows]
        photos = self._faces.photos[rows]
        groups = self.groups[rows]
        found = [np.empty((0, 2), np.int64)]
        step = max(_SCORES_AT_ONCE // len(rows), 1)
        for start in range(0, len(rows), step):
            self._between_steps()
            for probe, scores in enumerate(vectors[start : start + step] @ vectors.T, start):
                partners = np.flatnonzero(scores >= self._lowest)
                partners = partners[(groups[partners] != groups[probe]) & (photos[partners] != photos[probe])]
                if len(partners) > _MAX_PARTNERS:
                    partners = partners[np.argpartition(-scores[partners], _MAX_PARTNERS)[:_MAX_PARTNERS]]
                if len(partners):
                    found.append(np.column_stack([np.full(len(partners), probe), partners]))
        pairs = np.sort(rows[np.concatenate(found)], axis=1)
        return self._closest_first(np.unique(pairs, axis=0))

    def _one_for_two_groups(self, pairs: Integers) -> Integers:
        """Of the pairs between any two groups, keep the first."""
        pairs = pairs[~self._are_in_one_group(pairs)]
        _, firsts = np.unique(np.sort(self.groups[pairs], axis=1), axis=0, return_index=True)
        return pairs[np.sort(firsts)]

    def _are_in_one_group(self, pairs: Integers) -> Flags:
        in_one_group: Flags = self.groups[pairs[:, 0]] == self.groups[pairs[:, 1]]
        return in_one_group

    def _closest_first(self, pairs: Integers) -> Integers:
        return pairs[np.argsort(-self._scores(pairs), kind="stable")]

    def _scores(self, pairs: Integers) -> Doubles:
        vectors = self._faces.vectors
        scores = np.empty(len(pairs))
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            first, second = pairs[start : start + _PAIRS_AT_ONCE].T
            scores[start : start + _PAIRS_AT_ONCE] = row_scores(vectors[first], vectors[second])
        return scores.round(6)

    def _matching(self, pairs: Integers) -> Integers:
        if not len(pairs):
            return pairs
        return pairs[self._match(pairs, self._scores(pairs)).matches]

    def _match(self, pairs: Integers, scores: Doubles) -> Decisions:
        """Each face of a pair has a cohort of its own, and their mean counts."""
        first, second = pairs.T
        cohort_scores = (self._cohort.scores[first] + self._cohort.scores[second]) / 2
        cohort = replace(self._cohort, scores=cohort_scores)
        return match(self._policy, scores, self._traits[first], self._traits[second], cohort)


def groups_of(pairs: Iterable[tuple[int, int]]) -> list[set[int]]:
    """Group the faces that are joined by matches, directly or through other faces."""
    group_of: dict[int, set[int]] = {}
    for pair in pairs:
        smaller, larger = sorted((group_of.setdefault(face, {face}) for face in pair), key=len)
        if smaller is not larger:
            larger |= smaller
            group_of |= dict.fromkeys(smaller, larger)
    return list({id(group): group for group in group_of.values()}.values())
