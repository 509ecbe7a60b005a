"""Storing what a camera saw."""

from collections.abc import Callable, Iterable

from facesim.database.transaction import Transaction
from facesim.frontdesk import retention
from facesim.gallery.store import Store

Write = Callable[[Transaction], object]
"""One thing that a camera has to store, such as `visits.record` with its arguments."""


def save_together(store: Store, writes: Iterable[Write]) -> None:
    """All or none, so that no logged arrival goes unsent."""
    with store.writing() as transaction:
        for write in writes:
            write(transaction)
        if retention.is_due(transaction):
            retention.prune(transaction)
