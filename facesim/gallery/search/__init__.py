"""Finding the people who are closest to a face. Each kind of database has its own index."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from facesim.arrays import Floats
from facesim.database.transaction import Transaction


class Shortlist(NamedTuple):
    """The candidates that an index nominates for one query."""

    ids: list[int]
    """The people among whom the best are to be found."""
    best_scores: Floats
    """The highest scores of the whole gallery, the highest first: the best one and its cohort. They may be rounded."""


class SearchIndex(Protocol):
    lock: AbstractContextManager[Any]
    """The lock to hold around a search and its transaction, for an index that serves one thread at a time."""

    def count(self, transaction: Transaction, *, expired: bool) -> int:
        """Return how many people can be matched today or, with `expired`, how many have expired."""

    def nominate(self, transaction: Transaction, query: Floats, top: int, *, expired: bool) -> Shortlist:
        """Shortlist the people who could be among the best `top`. With `expired`, search the expired people instead."""

    def before_commit(self, transaction: Transaction) -> None:
        """Apply a write's changes to the index, inside that write's transaction."""

    def save(self) -> None:
        """Save what a search built, for other processes. This is called outside any transaction."""

    def erase_removed(self) -> None:
        """Delete whatever the index still stores about removed people. It is called outside any transaction."""

    def is_sound(self, transaction: Transaction) -> bool: ...

    def rebuild(self, transaction: Transaction) -> None: ...
