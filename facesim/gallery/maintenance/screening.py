"""A single pass over the padded crops that an earlier facesim stored, to blank the faces of bystanders."""

from collections.abc import Callable, Iterable, Iterator

import sqlalchemy as sa

from facesim.database.schema import samples
from facesim.database.transaction import Transaction
from facesim.gallery.store import Store

Blank = Callable[[Iterable[bytes]], Iterator[bytes]]
"""A function that blanks other people's faces in stored pictures, and keeps their order."""
_AT_ONCE = 200


def is_screened(transaction: Transaction, sample_id: int) -> bool:
    return sample_id <= transaction.state.screened_up_to


def is_due(store: Store) -> bool:
    with store.reading() as transaction:
        return bool(_unscreened(transaction, 1))


def screen(store: Store, blank: Blank) -> None:
    """Blank bystanders in all unscreened pictures. Each batch is saved, so a stopped run resumes where it was."""
    with store.in_bulk() as bulk_store:
        while True:
            with bulk_store.reading() as transaction:
                pictures = _unscreened(transaction, _AT_ONCE)
            if not pictures:
                break
            _screen_batch(bulk_store, pictures, blank)


def _screen_batch(store: Store, pictures: dict[int, bytes], blank: Blank) -> None:
    blanked = dict(zip(pictures, blank(pictures.values()), strict=True))
    with store.writing() as transaction:
        for sample_id, picture in blanked.items():
            if picture != pictures[sample_id]:
                transaction.execute(samples.update().filter_by(id=sample_id), {"surroundings": picture})
                transaction.note_overwritten_text(samples)
        transaction.state.screened_up_to = max(transaction.state.screened_up_to, *pictures)


def _unscreened(transaction: Transaction, limit: int) -> dict[int, bytes]:
    query = sa.select(samples.c.id, samples.c.surroundings).order_by(samples.c.id).limit(limit)
    query = query.where(samples.c.id > transaction.state.screened_up_to, samples.c.surroundings.is_not(None))
    return {row.id: row.surroundings for row in transaction.execute(query)}
