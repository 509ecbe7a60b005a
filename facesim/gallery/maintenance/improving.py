"""Aligning and embedding again the photos that an earlier facesim stored.

The photos are saved a few at a time, so that a process that is killed loses nothing.
"""

from collections.abc import Callable, Iterable, Iterator

import sqlalchemy as sa

from facesim.database.schema import IS_IMPROVABLE, people, samples
from facesim.database.transaction import Transaction
from facesim.errors import GalleryError, PhotoError
from facesim.gallery import samples as stored_samples
from facesim.gallery.sample import Sample
from facesim.gallery.store import NamedEmbedder, Store

Remake = Callable[[Iterable[bytes]], Iterator[Sample | PhotoError]]
"""A function that turns stored crops into samples from the current aligner, in the same order."""

_AT_ONCE = 100
_SHOWN = 20
_REMADE_FIELDS = ("vector", "norm", "crop", "recipe", "original_crop_hash")


def count(store: Store) -> int:
    with store.reading() as transaction:
        return _count(transaction)


def _count(transaction: Transaction) -> int:
    return int(transaction.execute(sa.select(sa.func.count()).where(IS_IMPROVABLE)).scalar_one())


def improve(store: Store, pack: NamedEmbedder, remake: Remake, progress: Callable[[int, int], None]) -> int:
    """Remake every improvable photo, and return how many were improved."""
    store.caller.require("owner")
    improved = 0
    last_id = 0
    damaged: list[int] = []
    while True:
        with store.reading() as transaction:
            query = sa.select(samples.c.id, samples.c.crop).where(IS_IMPROVABLE, samples.c.id > last_id)
            query = query.order_by(samples.c.id).limit(_AT_ONCE)
            crops = {row.id: row.crop for row in transaction.execute(query)}
            remaining = _count(transaction)
        progress(improved, improved + remaining)
        if not crops:
            _report_damaged(store, damaged)
            return improved

        remade = {}
        for sample_id, result in zip(crops, remake(crops.values()), strict=True):
            if isinstance(result, Sample):
                remade[sample_id] = result
            else:
                damaged.append(sample_id)
        last_id = max(crops)

        with store.writing() as transaction:
            transaction.check_embedder(pack.name, pack.embedder_id)
            if remade and not improved:
                transaction.record("configured", detail="improved the stored photos")
            improved += _replace(transaction, remade)


def _report_damaged(store: Store, damaged: list[int]) -> None:
    """Raise an error that lists the damaged photos, if any of them are still in the gallery."""
    query = sa.select(samples.c.id, people.c.name).join_from(samples, people).where(samples.c.id.in_(damaged[:_SHOWN]))
    with store.reading() as transaction:
        listed = ", ".join(f"photo {sample_id} of {name!r}" for sample_id, name in transaction.execute(query))
        if listed:
            raise GalleryError(f"All photos were improved but those whose crop is damaged. Replace {listed}.")


def _replace(transaction: Transaction, remade: dict[int, Sample]) -> int:
    # Meanwhile a photo may have been erased, given to somebody else, or improved by another process.
    query = sa.select(samples.c.id, samples.c.person_id).where(samples.c.id.in_(remade), IS_IMPROVABLE)
    owners = {row.id: row.person_id for row in transaction.execute(query)}
    for sample_id in owners:
        values = {field: getattr(remade[sample_id], field) for field in _REMADE_FIELDS}
        transaction.execute(samples.update().where(samples.c.id == sample_id), values)
    for owner in set(owners.values()):
        stored_samples.refresh_template(transaction, owner)
    return len(owners)
