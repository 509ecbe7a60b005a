"""Unit vectors, templates and their scores."""

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Floats
from facesim.errors import InvalidInputError

MAX_LEARNED_GAIN = 0.1
"""It is multiplied by the pack's `scale`."""
# Fewer may well be one person under several names.
_PEOPLE_TO_TELL = 5


def normalise(vectors: ArrayLike) -> Floats:
    """Scale a vector, or each row of a matrix, to length one."""
    values = np.asarray(vectors, dtype=np.float64)
    lengths = np.linalg.norm(values, axis=-1, keepdims=True)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        raise InvalidInputError("A vector that is all zeros, or holds NaN or infinity, has no direction.")
    return np.asarray(values / lengths, dtype=np.float32)


def template_of(samples: Floats) -> Floats:
    """The normalised mean of one person's unit vectors."""
    total = samples.sum(axis=0, dtype=np.float64)
    # Samples that cancel out have no mean direction; the first one at least belongs to the person.
    return normalise(total if np.linalg.norm(total) > 1e-6 else samples[0])


def row_scores(first: Floats, second: Floats) -> Floats:
    """The cosine of each pair of unit vectors, kept inside [-1, 1] despite rounding."""
    return np.asarray(np.clip(np.einsum("...i,...i->...", first, second), -1, 1), dtype=np.float32)


def anchored_scores(probes: Floats, templates: Floats, anchors: Floats, scale: float) -> Floats:
    """Scores against templates with learned photos: never below those against the anchors, and at most a little above.

    One learned photo that lies between two people would otherwise be enough to give the second the name of the first.
    """
    anchored = row_scores(probes, anchors)
    return np.clip(row_scores(probes, templates), anchored, anchored + scale * MAX_LEARNED_GAIN)


def highest(scores: Floats, count: int) -> Floats:
    """The `count` highest of each row, the highest first."""
    if scores.shape[-1] > count:
        scores = np.partition(scores, -count)[..., -count:]
    return np.sort(scores)[..., ::-1]


def are_too_alike(vectors: Floats, publishers_cosine: float) -> bool:
    """Whether unit vectors of different people score as no embedder with this published threshold would make them.

    Another model's vectors can have the same length, and yet make every stranger match. dlib's all score over 0.7.
    """
    if len(vectors) < _PEOPLE_TO_TELL:
        return False
    scores = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
    # Even infants, whom a model tells apart worst, have a median far below this.
    return bool(np.median(scores) > publishers_cosine + (1 - publishers_cosine) / 3)
