"""Four ways to compare raw embeddings. Each takes two vectors, or two matrices row by row."""

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Doubles
from facesim.errors import InvalidInputError


def cosine(a: ArrayLike, b: ArrayLike) -> Doubles:
    """Return the cosine of the angle between the vectors, from -1 to 1. It is 0 if one is all zeros.

    Args:
        a: A vector, or a matrix with one in each row.
        b: The same, with vectors of the same length.

    Raises:
        InvalidInputError: If the lengths differ, or a value is NaN or infinite.
    """
    return np.clip(tempered_dot(a, b, 0), -1, 1)


def euclidean(a: ArrayLike, b: ArrayLike) -> Doubles:
    """Return the Euclidean distance between the vectors.

    Args:
        a: A vector, or a matrix with one in each row.
        b: The same, with vectors of the same length.

    Raises:
        InvalidInputError: If the lengths differ, or a value is NaN or infinite.
    """
    first, second = _checked(a, b)
    distances: Doubles = np.linalg.norm(first - second, axis=-1)
    return distances


def dot(a: ArrayLike, b: ArrayLike) -> Doubles:
    """Return the dot product of the vectors.

    Args:
        a: A vector, or a matrix with one in each row.
        b: The same, with vectors of the same length.

    Raises:
        InvalidInputError: If the lengths differ, or a value is NaN or infinite.
    """
    first, second = _checked(a, b)
    products: Doubles = np.vecdot(first, second)
    return products


def tempered_dot(a: ArrayLike, b: ArrayLike, alpha: float) -> Doubles:
    """Return the cosine times both lengths to the power of `alpha`.

    Args:
        a: A vector, or a matrix with one in each row.
        b: The same, with vectors of the same length.
        alpha: From 0, which gives the cosine, to 1, which gives the dot product.

    Raises:
        InvalidInputError: If the lengths differ, or a value is NaN or infinite.
    """
    if not 0 <= alpha <= 1:
        raise InvalidInputError(f"alpha runs from 0 to 1, not {alpha}.")
    first, second = _checked(a, b)
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    products: Doubles = np.vecdot(first, second) / np.where(lengths > 0, lengths, 1) ** (1 - alpha)
    return products


def unit_distance(score: float) -> float:
    """The Euclidean distance between two unit vectors with this cosine."""
    return float(max(2 - 2 * score, 0) ** 0.5)


def _checked(a: ArrayLike, b: ArrayLike) -> tuple[Doubles, Doubles]:
    first = np.asarray(a, np.float64)
    second = np.asarray(b, np.float64)
    if not first.ndim or first.shape[-1:] != second.shape[-1:]:
        raise InvalidInputError(f"Vectors of the shapes {first.shape} and {second.shape} cannot be compared.")
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise InvalidInputError("A vector holds NaN or infinity.")
    return first, second
