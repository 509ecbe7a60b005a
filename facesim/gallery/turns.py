"""Making many writes in a row without keeping other writers out."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from facesim.database.transaction import Transaction
from facesim.gallery.store import Store


class Turns:
    """A series of write transactions that leaves the gallery free for at least half of the time.

    SQLite does not queue its writers. One that waits tries again now and then, and so it gets its turn only if the
    lock is free for a good share of the time.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._next_turn_at = -float("inf")

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        if not self._store.database.backend.queues_writers:
            time.sleep(max(self._next_turn_at - time.monotonic(), 0))
        with self._store.writing() as transaction:
            locked_at = time.monotonic()
            yield transaction
        unlocked_at = time.monotonic()
        self._next_turn_at = unlocked_at + (unlocked_at - locked_at)
