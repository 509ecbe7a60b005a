"""Working through many rows a few at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def in_batches(items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    """Yield the items in lists of at most `size`, because a statement's parameters and memory are both limited."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
