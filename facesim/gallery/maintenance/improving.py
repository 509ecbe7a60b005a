"""Aligning and embedding again the photos that an earlier facesim stored. A few at a time, so a kill loses nothing."""

from collections.abc import Callable, Iterable, Iterator

import sqlalchemy as sa

from facesim.database.schema import IS_IMPROVABLE, people, samples
from facesim.database.transaction import Transaction
from facesim.errors import GalleryError, PhotoError
from facesim.gallery import samples as stored_samples
from facesim.gallery.sample import Sample
from facesim.gallery.store import NamedEmbedder, Store

Remake = Callable[[Iterable[bytes]], Iterator[Sample | PhotoError]]
"""From stored crops to samples of today's recipe, in order."""
_AT_ONCE, _SHOWN = 100, 20
_REMADE = ("vector", "norm", "crop", "recipe", "original_crop_hash")


def count(store: Store) -> int:
    with store.reading() as transaction:
        return _count(transaction)


def _count(transaction: Transaction) -> int:
    return int(transaction.execute(sa.select(sa.func.count()).where(IS_IMPROVABLE)).scalar_one())


def improve(store: Store, pack: NamedEmbedder, remake: Remake, progress: Callable[[int, int], None]) -> int:
    """Returns how many photos it improved."""
    store.caller.require("owner")
    improved, last_id, damaged = 0, 0, list[int]()
    while True:
        with store.reading() as transaction:
            query = sa.select(samples.c.id, samples.c.crop).where(IS_IMPROVABLE, samples.c.id > last_id)
            crops = {row.id: row.crop for row in transaction.execute(query.order_by(samples.c.id).limit(_AT_ONCE))}
            left = _count(transaction)
        progress(improved, improved + left)
        if not crops:
            _report(store, damaged)
            return improved
        remade = {id: one for id, one in zip(crops, remake(crops.values()), strict=True) if isinstance(one, Sample)}
        last_id, damaged = max(crops), damaged + [id for id in crops if id not in remade]
        with store.writing() as transaction:
            transaction.check_embedder(pack.name, pack.embedder_id)
            if remade and not improved:
                transaction.record("configured", detail="improved the stored photos")
            improved += _replace(transaction, remade)


def _report(store: Store, damaged: list[int]) -> None:
    query = sa.select(samples.c.id, people.c.name).join_from(samples, people).where(samples.c.id.in_(damaged[:_SHOWN]))
    with store.reading() as transaction:
        if listed := ", ".join(f"photo {id} of {name!r}" for id, name in transaction.execute(query)):
            raise GalleryError(f"All photos were improved but those whose crop is damaged. Replace {listed}.")


def _replace(transaction: Transaction, remade: dict[int, Sample]) -> int:
    # Meanwhile a photo may have been erased, given to somebody else, or improved by another process.
    query = sa.select(samples.c.id, samples.c.person_id).where(samples.c.id.in_(remade), IS_IMPROVABLE)
    owners = {row.id: row.person_id for row in transaction.execute(query)}
    for id in owners:
        values = {field: getattr(remade[id], field) for field in _REMADE}
        transaction.execute(samples.update().where(samples.c.id == id), values)
    for owner in set(owners.values()):
        stored_samples.refresh_template(transaction, owner)
    return len(owners)
