"""Whether new photos belong to the person whom they are added to.

A photo is judged by its mean cosine to the others. Their template would not do: averaging lifts a stranger's score
with every photo, and one photo that resembles two people would join them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from facesim.arrays import Flags, Floats
from facesim.matching.pairs import resemble
from facesim.matching.policy import Policy
from facesim.matching.thresholds import DEFAULT_FMR, Rule
from facesim.matching.vectors import template_of

# All but this share of strangers score below the refusal, and about one in a hundred of a person's own photos do.
_STRANGERS_NOT_REFUSED = 0.006
_SHARE_OF_PUBLISHERS_COSINE = 0.75
# Five in six of the members who are missed score as high as this share of strangers.
_STRANGERS_NEARLY_MATCHED = 0.2
# One person's folder may hold this many photos in which they cannot be found, however small it is.
_FEW_PHOTOS = 2
_MAX_GROUP_PHOTOS_PER_PORTRAIT = 3


@dataclass(frozen=True)
class Belonging:
    verdict: Literal["belongs", "doubtful", "somebody_else", "no_majority"]
    score: float = 1.0


@dataclass(frozen=True)
class RefusedPhoto:
    """A photo that cannot be enrolled, but still tells whether the photos that it came with are one person's."""

    vectors: Floats
    """A row for each face that could be its main one."""
    is_a_group: bool


def belonging(policy: Policy, stored: Floats, fresh: Floats, refused: Sequence[RefusedPhoto] = ()) -> list[Belonging]:
    """Judge each fresh vector against the person's stored ones or, for a newcomer, against most of the others.

    The user's own threshold plays no part, so that a strict or a loose one does not change what is enrolled.
    """
    refusal = _refusal(policy)
    doubt = replace(policy, rule=Rule(fmr=DEFAULT_FMR if policy.curve else None))

    def judged(vector: Floats, references: Floats, *, is_theirs: bool) -> Belonging:
        if not len(references):
            return Belonging("belongs")
        score = float((references @ vector).mean())
        if not is_theirs:
            return Belonging("somebody_else", score)
        resembles = resemble(doubt, vector, template_of(references))
        return Belonging("belongs" if resembles else "doubtful", score)

    if len(stored) or not len(fresh):
        return [judged(vector, stored, is_theirs=_are_one(refusal, vector[None], stored)) for vector in fresh]
    largest = max(_clusters(refusal, fresh), key=np.count_nonzero)
    if not _is_the_subject(refusal, fresh[largest], len(fresh), refused):
        return [Belonging("no_majority")] * len(fresh)
    return [
        judged(vector, fresh[largest & (np.arange(len(fresh)) != row)], is_theirs=largest[row])
        for row, vector in enumerate(fresh)
    ]


def nearly_matching(policy: Policy) -> Policy:
    """The policy by which a face resembles somebody enough to ask a human whether it is them."""
    refusal = _refusal(policy)
    if policy.curve is None:
        return refusal
    return replace(policy, rule=Rule(fmr=_STRANGERS_NEARLY_MATCHED), floor=refusal.threshold(1).cosine)


def _refusal(policy: Policy) -> Policy:
    if policy.curve is None:
        return Policy.fixed(_SHARE_OF_PUBLISHERS_COSINE * replace(policy, rule=Rule()).threshold(1).cosine)
    calibration = None if policy.pack_curve else policy.curve
    return replace(policy, rule=Rule(fmr=_STRANGERS_NOT_REFUSED), calibration=calibration)


def _is_the_subject(policy: Policy, portraits: Floats, usable: int, refused: Sequence[RefusedPhoto]) -> bool:
    """Return whether a newcomer's photos are about the person in `portraits`, and are not those of an event.

    `usable` is the number of photos that could be enrolled, including the `portraits`.
    """
    if 2 * len(portraits) <= usable:
        return False
    group_photos = sum(photo.is_a_group for photo in refused)
    if group_photos > _MAX_GROUP_PHOTOS_PER_PORTRAIT * len(portraits):
        return False
    with_them = len(portraits)
    for photo in refused:
        with_them += any(_are_one(policy, vector[None], portraits) for vector in photo.vectors)
    without_them = usable + len(refused) - with_them
    return without_them <= max(with_them, _FEW_PHOTOS)


def _are_one(policy: Policy, first: Floats, second: Floats) -> bool:
    # The product of two means is the mean of all products.
    return resemble(policy, first.mean(axis=0), second.mean(axis=0))


def _clusters(policy: Policy, vectors: Floats) -> list[Flags]:
    """Join the two closest clusters, by average linkage, for as long as they are one person."""
    if len(vectors) == 1:
        return [np.ones(1, bool)]
    from scipy.cluster.hierarchy import linkage

    # SciPy numbers the single vectors first, and then each cluster that it makes.
    clusters = dict(enumerate(np.eye(len(vectors), dtype=bool)))
    joins = linkage(vectors, method="average", metric="cosine")[:, :2].astype(int).tolist()
    for number, (first, second) in enumerate(joins, start=len(vectors)):
        if not _are_one(policy, vectors[clusters[first]], vectors[clusters[second]]):
            break
        clusters[number] = clusters.pop(first) | clusters.pop(second)
    return list(clusters.values())
