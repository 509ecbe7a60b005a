"""Who appears more than once in a folder of photos that has no names."""

from collections.abc import Iterable, Iterator

import numpy as np

from facesim.arrays import Floats, Integers
from facesim.batch.reviews import NEAR
from facesim.errors import InvalidInputError
from facesim.evaluation.labelled import Labelled, cohort_among
from facesim.matching.comparisons import NO_FACE, Cohort, Traits
from facesim.matching.decision import Decisions, match
from facesim.matching.offsets import lowest_threshold
from facesim.matching.policy import Policy

MAX_PHOTOS = 100_000
# One face in a thousand photos would otherwise make half a million pairs. Fewer still join them into one group.
_MAX_PARTNERS = 10


def check_size(photos: int) -> None:
    if photos < 2:
        raise InvalidInputError("It takes at least two photos to make a pair.")
    if photos > MAX_PHOTOS:
        raise InvalidInputError(f"Every photo is compared with every other, so a folder may hold {MAX_PHOTOS:,}.")


def close_pairs(
    policy: Policy, vectors: Floats, traits: Traits, photos: Integers, padding: int
) -> tuple[Integers, Integers, Decisions]:
    """The pairs that match or nearly do, the closest first. Each face is a search among all the others.

    `photos` says which photo each face is in. After the pairs come `padding` decisions without a score.
    """
    people, rows = max(len(vectors) - 1, 1), np.arange(len(vectors))
    lowest, found = lowest_threshold(policy, people) - NEAR, dict[tuple[int, int], tuple[float, Floats]]()
    for part, scores in Labelled(vectors, rows).scores_against_others(rows) if len(rows) > 1 else ():
        close = np.flatnonzero(scores.max(axis=1) >= lowest)
        for place, own_cohort in zip(close, cohort_among(scores[close]).scores, strict=True):
            for other in _partners(scores[place], lowest, int(part[place])):
                first, second = sorted((int(part[place]), other))
                if photos[first] != photos[second]:
                    found.setdefault((first, second), (min(float(scores[place, other]), 1), own_cohort))
    ordered = sorted(found, key=lambda pair: -found[pair][0])
    firsts, seconds = np.array(ordered, np.int64).reshape(-1, 2).T
    if not ordered:
        nobody = Cohort.of(np.empty((padding, 0), np.float32), people)
        return firsts, seconds, match(policy, np.full(padding, np.nan), NO_FACE, NO_FACE, nobody)
    pair_scores = np.round([found[pair][0] for pair in ordered] + [np.nan] * padding, 6)
    padded = np.minimum(np.arange(len(pair_scores)), len(ordered) - 1)
    # A photo may well match several others, so none of them is a runner-up.
    cohort = Cohort(np.array([found[pair][1] for pair in ordered], np.float32)[padded], people, people, np.nan)
    return firsts, seconds, match(policy, pair_scores, traits[firsts[padded]], traits[seconds[padded]], cohort)


def _partners(scores: Floats, lowest: float, own: int) -> Iterator[int]:
    close = np.flatnonzero(scores >= lowest)
    return (
        other for other in close[np.argsort(-scores[close], kind="stable")[:_MAX_PARTNERS]].tolist() if other != own
    )


def groups_of(pairs: Iterable[tuple[int, int]]) -> list[set[int]]:
    """The faces that matches join, directly or through others."""
    group_of: dict[int, set[int]] = {}
    for pair in pairs:
        smaller, larger = sorted((group_of.setdefault(face, {face}) for face in pair), key=len)
        if smaller is not larger:
            larger |= smaller
            group_of |= dict.fromkeys(smaller, larger)
    return list({id(group): group for group in group_of.values()}.values())
