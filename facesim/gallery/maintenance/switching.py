"""Moving a gallery to another embedder. The old vectors serve until one last transaction swaps them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.database.batches import in_batches
from facesim.database.schema import IS_IMPROVABLE, IS_LEARNED, people, samples
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError
from facesim.gallery.sample import PhotoOrigin
from facesim.gallery.samples import derived_from
from facesim.gallery.store import Store
from facesim.settings import Binding

EmbedCrops = Callable[[Iterable[bytes]], Iterator[tuple[Floats, float]]]
"""From stored crops to their unit vectors and lengths, in order."""
_Owned = dict[int, dict[int, PhotoOrigin]]
"""Each person's photos, by their ids."""
_NAMES_SHOWN = 20
_HAS_CROP = samples.c.crop.is_not(None)


def switch(store: Store, binding: Binding, embed: EmbedCrops, progress: Callable[[int, int], None]) -> None:
    fresh: dict[int, tuple[Floats, float]] = {}
    with store.reading() as transaction:
        _check_crops(transaction)
        ids = list(transaction.execute(sa.select(samples.c.id).where(_HAS_CROP)).scalars())
        improvable = _improvable(transaction)
    for batch in in_batches(ids, 100):
        # Short reads, so that an erasure elsewhere need not wait for the whole switch.
        with store.reading() as transaction:
            crops = _crops(transaction, batch)
        fresh.update(zip(crops, embed(crops.values()), strict=True))
        progress(len(fresh), len(ids))
    with store.writing() as transaction:
        _check_crops(transaction)
        transaction.record("configured", detail=f"moved to the pack {binding.pack}")
        transaction.execute(samples.delete().where(~_HAS_CROP))
        owned: _Owned = {}
        everything = sa.select(*samples.c["id", "person_id", "origin"]).order_by(samples.c.id)
        for id, owner, origin in transaction.execute(everything):
            owned.setdefault(owner, {})[id] = origin
        realigned = improvable - _improvable(transaction)
        for latecomers in in_batches(id for own in owned.values() for id in own if id not in fresh or id in realigned):
            crops = _crops(transaction, latecomers)
            fresh.update(zip(crops, embed(crops.values()), strict=True))
        _swap(transaction, binding, owned, fresh)


def _improvable(transaction: Transaction) -> set[int]:
    return set(transaction.execute(sa.select(samples.c.id).where(IS_IMPROVABLE)).scalars())


def _crops(transaction: Transaction, ids: list[int]) -> dict[int, bytes]:
    query = sa.select(samples.c.id, samples.c.crop).where(samples.c.id.in_(ids))
    return {row.id: row.crop for row in transaction.execute(query)}


def _check_crops(transaction: Transaction) -> None:
    without = ~sa.exists().where(samples.c.person_id == people.c.id, _HAS_CROP, ~IS_LEARNED)
    query = (
        sa.select(people.c.name).where(people.c.photos > 0, without).order_by(people.c.name_key).limit(_NAMES_SHOWN + 1)
    )
    if names := list(map(repr, transaction.execute(query).scalars())):
        shown = ", ".join(names[:_NAMES_SHOWN]) + (" and more" if len(names) > _NAMES_SHOWN else "")
        raise ConflictError(
            f"Nothing was changed: these people were imported as bare vectors, with no crop to embed again: {shown}. "
            "Enroll a photo of each, or remove them."
        )


def _swap(transaction: Transaction, binding: Binding, owned: _Owned, fresh: dict[int, tuple[Floats, float]]) -> None:
    for batch in in_batches(owned.items(), 500):
        faces = [{"row": id, "vector": fresh[id][0], "norm": fresh[id][1]} for _, own in batch for id in own]
        transaction.execute(samples.update().where(samples.c.id == sa.bindparam("row")), faces)
        templates = [
            {"row": owner, **derived_from([(fresh[id][0], origin) for id, origin in own.items()])}
            for owner, own in batch
        ]
        update = people.update().where(people.c.id == sa.bindparam("row")).values(revision=transaction.revision)
        transaction.execute(update, templates)
    transaction.binding = binding
    # Both are cosines of the old embedder. A false match rate means the same under any.
    transaction.settings = replace(transaction.settings, threshold=None, calibration=None)
    transaction.note_removal()
