"""Losses that measure how varied one person's embeddings are. A lower loss means more variety."""

import math
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Doubles
from facesim.errors import InvalidInputError
from facesim.matching.vectors import normalise

DIVERSITY_WEIGHT = 0.7
_MIN_GAP = 1e-6
_MAX_SUBSETS_TO_TRY = 20_000


def cosine_loss(vectors: ArrayLike) -> float:
    """Return the mean cosine of all pairs, each vector with itself included.

    Args:
        vectors: A matrix with one vector in each row. They are normalised first.

    Raises:
        InvalidInputError: If there is no row, or a vector is all zeros or not finite.
    """
    units = _units(vectors)
    return float((units @ units.T).mean())


def log_cosine_loss(vectors: ArrayLike) -> float:
    """Return the mean of -log(1 - cosine), which punishes near copies most. A vector with itself counts as 0.

    Args:
        vectors: A matrix with one vector in each row. They are normalised first.

    Raises:
        InvalidInputError: If there is no row, or a vector is all zeros or not finite.
    """
    units = _units(vectors)
    gaps = np.maximum(1 - units @ units.T, _MIN_GAP)
    np.fill_diagonal(gaps, 1)
    return float(-np.log(gaps).mean())


def l2_loss(vectors: ArrayLike) -> float:
    """Return minus the mean squared distance of all pairs.

    Args:
        vectors: A matrix with one vector in each row. They are normalised first.

    Raises:
        InvalidInputError: If there is no row, or a vector is all zeros or not finite.
    """
    units = _units(vectors)
    return float(-np.mean([np.square(units - unit).sum(axis=1).mean() for unit in units]))


def variance_loss(vectors: ArrayLike) -> float:
    """Return minus the total variance of the vectors.

    Args:
        vectors: A matrix with one vector in each row. They are normalised first.

    Raises:
        InvalidInputError: If there is no row, or a vector is all zeros or not finite.
    """
    return float(-_units(vectors).var(axis=0).sum())


def kl_loss(vectors: ArrayLike, temperature: float = 0.1) -> float:
    """Return minus the mean symmetric KL divergence between the softmaxes of two different vectors.

    Args:
        vectors: A matrix with one vector in each row. They are normalised first.
        temperature: Above 0. The lower it is, the sharper each softmax.

    Raises:
        InvalidInputError: If there is no row, or a vector is all zeros or not finite.
    """
    if not 0 < temperature < math.inf:
        raise InvalidInputError(f"The temperature must be above zero, not {temperature}.")
    logits = _units(vectors) / temperature
    logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    cross = np.exp(logs) @ logs.T
    count = len(logs)
    return float(-(cross.diagonal()[:, None] - cross).sum() / max(count * (count - 1), 1))


def choose(vectors: ArrayLike, qualities: ArrayLike, count: int, alpha: float = DIVERSITY_WEIGHT) -> list[int]:
    """The `count` rows with the lowest (1 - alpha) * (1 - mean quality) + alpha * cosine loss."""
    if count < 1:
        raise InvalidInputError(f"At least one photo must be kept, not {count}.")
    units = _units(vectors)
    quality = np.asarray(qualities, np.float64)
    rows = range(len(units))
    if count >= len(units):
        return list(rows)
    cosines = units @ units.T

    def best_of(subsets: list[list[int]]) -> list[int]:
        picks = np.array(subsets)
        alike = cosines[picks[:, :, None], picks[:, None, :]].mean(axis=(1, 2))
        losses = (1 - alpha) * (1 - quality[picks].mean(axis=1)) + alpha * alike
        return subsets[int(np.argmin(losses))]

    if math.comb(len(units), count) * count <= _MAX_SUBSETS_TO_TRY:
        return best_of([list(subset) for subset in combinations(rows, count)])
    # Too many subsets: build one greedily, then offer each of its places to every other row.
    chosen: list[int] = []
    for step in range(3 * count):
        kept = chosen[1:] if step >= count else chosen
        chosen = best_of([[*kept, row] for row in rows if row not in kept])
    return sorted(chosen)


def _units(vectors: ArrayLike) -> Doubles:
    values = np.asarray(vectors, np.float64)
    if values.ndim != 2 or not values.size:
        raise InvalidInputError(f"Give one vector in each row, and at least one row, not the shape {values.shape}.")
    return normalise(values).astype(np.float64)
