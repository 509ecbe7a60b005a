"""Storing what a camera saw."""

from collections.abc import Callable, Iterable

from facesim.database.transaction import Transaction
from facesim.frontdesk import retention
from facesim.gallery.store import Store

Write = Callable[[Transaction], object]
"""One thing that a camera has to store, such as `visits.record` with its arguments."""


def save_together(store: Store, writes: Iterable[Write]) -> None:
    """Store the writes in one transaction, so that no arrival is logged without its event being queued."""
    with store.writing() as transaction:
        for write in writes:
            write(transaction)
        if retention.is_due(transaction):
            retention.prune(transaction)
