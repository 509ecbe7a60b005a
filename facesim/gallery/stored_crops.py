"""Reading stored crops to embed them again. The reads are short, so that an erasure elsewhere need not wait."""

from collections.abc import Iterator

import numpy as np
import sqlalchemy as sa

from facesim.database.batches import in_batches
from facesim.database.schema import IS_LEARNED, IS_MATCHABLE, people, samples
from facesim.database.transaction import Transaction
from facesim.gallery.store import Store

HAS_CROP = samples.c.crop.is_not(None)
_CROPS_AT_ONCE = 100


def sample_of_photos(store: Store, max_people: int, max_each: int) -> dict[int, int]:
    """Return the person's id for each photo's id, in a seeded sample that prefers people with several photos.

    Learned photos are left out, because the present embedder chose them for matching well.
    """
    query = sa.select(samples.c.person_id, samples.c.id).join_from(samples, people)
    query = query.where(IS_MATCHABLE, HAS_CROP, ~IS_LEARNED).order_by(samples.c.person_id, samples.c.id)
    photos_of: dict[int, list[int]] = {}
    with store.reading() as transaction:
        for person_id, photo_id in transaction.execute(query):
            photos_of.setdefault(person_id, []).append(photo_id)
    shuffled = np.random.default_rng(0).permutation(list(photos_of)).tolist()
    shuffled.sort(key=lambda person_id: len(photos_of[person_id]) == 1)
    chosen = sorted(shuffled[:max_people])
    return {photo_id: person_id for person_id in chosen for photo_id in photos_of[person_id][:max_each]}


def each_crop(store: Store, photo_ids: list[int]) -> Iterator[tuple[int, bytes]]:
    """Yield each photo's id and crop, in the given order. A photo that was erased meanwhile is skipped."""
    for batch in in_batches(photo_ids, _CROPS_AT_ONCE):
        with store.reading() as transaction:
            crops = crops_by_id(transaction, batch)
        yield from ((photo_id, crops[photo_id]) for photo_id in batch if photo_id in crops)


def crops_by_id(transaction: Transaction, photo_ids: list[int]) -> dict[int, bytes]:
    query = sa.select(samples.c.id, samples.c.crop).where(samples.c.id.in_(photo_ids))
    return {row.id: row.crop for row in transaction.execute(query)}
