"""Finding people who appear more than once in a folder of unnamed photos."""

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
# Without a limit, one person in a thousand photos would make half a million pairs. A few for each face are enough to
# join them into one group.
_MAX_PARTNERS = 10


def check_size(photos: int) -> None:
    if photos < 2:
        raise InvalidInputError("A batch needs at least two photos.")
    if photos > MAX_PHOTOS:
        raise InvalidInputError(f"A folder may hold at most {MAX_PHOTOS:,} photos. Split it.")


def close_pairs(
    policy: Policy, vectors: Floats, traits: Traits, photos: Integers, padding: int
) -> tuple[Integers, Integers, Decisions]:
    """Search each face among all the others, and return the pairs that match or nearly do, the closest first.

    `photos` says which photo each face is in. After the pairs come `padding` decisions without a score.
    """
    people = max(len(vectors) - 1, 1)
    rows = np.arange(len(vectors))
    lowest = lowest_threshold(policy, people) - NEAR
    # Each pair has its score, and the cohort scores of the face whose search found it first.
    found: dict[tuple[int, int], tuple[float, Floats]] = {}
    chunks = Labelled(vectors, rows).scores_against_others(rows) if len(rows) > 1 else ()
    for probes, scores in chunks:
        close = np.flatnonzero(scores.max(axis=1) >= lowest)
        for index, cohort_scores in zip(close, cohort_among(scores[close]).scores, strict=True):
            probe = int(probes[index])
            for partner in _partners(scores[index], lowest, probe):
                first, second = sorted((probe, partner))
                if photos[first] != photos[second]:
                    score = min(float(scores[index, partner]), 1)
                    found.setdefault((first, second), (score, cohort_scores))

    ordered = sorted(found, key=lambda pair: -found[pair][0])
    firsts, seconds = np.array(ordered, np.int64).reshape(-1, 2).T
    if not ordered:
        empty_cohort = Cohort.of(np.empty((padding, 0), np.float32), people)
        return firsts, seconds, match(policy, np.full(padding, np.nan), NO_FACE, NO_FACE, empty_cohort)

    pair_scores = np.round([found[pair][0] for pair in ordered] + [np.nan] * padding, 6)
    # The padding borrows the last pair's traits and cohort.
    padded = np.minimum(np.arange(len(pair_scores)), len(ordered) - 1)
    # A photo may well match several others, so none of them is a runner-up.
    cohort = Cohort(np.array([found[pair][1] for pair in ordered], np.float32)[padded], people, people, np.nan)
    return firsts, seconds, match(policy, pair_scores, traits[firsts[padded]], traits[seconds[padded]], cohort)


def _partners(scores: Floats, lowest: float, probe: int) -> Iterator[int]:
    """Return the faces that are closest to the probe and score at least `lowest`."""
    close = np.flatnonzero(scores >= lowest)
    closest = close[np.argsort(-scores[close], kind="stable")[:_MAX_PARTNERS]]
    return (face for face in closest.tolist() if face != probe)


def groups_of(pairs: Iterable[tuple[int, int]]) -> list[set[int]]:
    """Group the faces that are joined by matches, directly or through other faces."""
    group_of: dict[int, set[int]] = {}
    for pair in pairs:
        smaller, larger = sorted((group_of.setdefault(face, {face}) for face in pair), key=len)
        if smaller is not larger:
            larger |= smaller
            group_of |= dict.fromkeys(smaller, larger)
    return list({id(group): group for group in group_of.values()}.values())
