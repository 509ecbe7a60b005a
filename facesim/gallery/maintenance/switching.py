"""Moving a gallery to another embedder. The old vectors serve until one last transaction swaps them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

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
"""A function that returns the unit vector and the norm of each stored crop, in the same order."""
_PhotosByPerson = dict[int, dict[int, PhotoOrigin]]
"""For each person's id, the origin of each of their photos by its id."""
_Embeddings = dict[int, tuple[Floats, float]]
"""The new unit vector and norm of each photo, by its id."""
_NAMES_SHOWN = 20
_HAS_CROP = samples.c.crop.is_not(None)


def switch(store: Store, binding: Binding, embed: EmbedCrops, progress: Callable[[int, int], None]) -> None:
    """Embed every stored crop again, and then bind the gallery to the new embedder."""
    embeddings: _Embeddings = {}
    with store.reading() as transaction:
        _check_crops(transaction)
        ids = list(transaction.execute(sa.select(samples.c.id).where(_HAS_CROP)).scalars())
        improvable = _improvable(transaction)

    for batch in in_batches(ids, 100):
        # The reads are short, so that an erasure elsewhere need not wait for the whole switch.
        with store.reading() as transaction:
            crops = _crops(transaction, batch)
        embeddings.update(zip(crops, embed(crops.values()), strict=True))
        progress(len(embeddings), len(ids))

    with store.writing() as transaction:
        _check_crops(transaction)
        transaction.record("configured", detail=f"moved to the pack {binding.pack}")
        transaction.execute(samples.delete().where(~_HAS_CROP))
        photos_by_person = _photos_by_person(transaction)
        # Photos that were added or realigned in the meantime still have to be embedded.
        realigned = improvable - _improvable(transaction)
        all_ids = chain.from_iterable(photos_by_person.values())
        pending_ids = (sample_id for sample_id in all_ids if sample_id not in embeddings or sample_id in realigned)
        for batch in in_batches(pending_ids):
            crops = _crops(transaction, batch)
            embeddings.update(zip(crops, embed(crops.values()), strict=True))
        _swap(transaction, binding, photos_by_person, embeddings)


def _photos_by_person(transaction: Transaction) -> _PhotosByPerson:
    query = sa.select(samples.c.id, samples.c.person_id, samples.c.origin).order_by(samples.c.id)
    photos: _PhotosByPerson = {}
    for sample_id, person_id, origin in transaction.execute(query):
        photos.setdefault(person_id, {})[sample_id] = origin
    return photos


def _improvable(transaction: Transaction) -> set[int]:
    return set(transaction.execute(sa.select(samples.c.id).where(IS_IMPROVABLE)).scalars())


def _crops(transaction: Transaction, ids: list[int]) -> dict[int, bytes]:
    query = sa.select(samples.c.id, samples.c.crop).where(samples.c.id.in_(ids))
    return {row.id: row.crop for row in transaction.execute(query)}


def _check_crops(transaction: Transaction) -> None:
    """Refuse the switch if somebody has photos, but no crop that a human chose."""
    has_chosen_crop = sa.exists().where(samples.c.person_id == people.c.id, _HAS_CROP, ~IS_LEARNED)
    query = sa.select(people.c.name).where(people.c.photos > 0, ~has_chosen_crop)
    query = query.order_by(people.c.name_key).limit(_NAMES_SHOWN + 1)
    names = [repr(name) for name in transaction.execute(query).scalars()]
    if not names:
        return
    shown = ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        shown += " and more"
    raise ConflictError(
        f"Nothing was changed: these people were imported as bare vectors, with no crop to embed again: {shown}. "
        "Enroll a photo of each, or remove them."
    )


def _swap(
    transaction: Transaction, binding: Binding, photos_by_person: _PhotosByPerson, embeddings: _Embeddings
) -> None:
    """Replace every vector and template, and bind the gallery to the new embedder."""
    for batch in in_batches(photos_by_person.items(), 500):
        sample_rows = []
        person_rows = []
        for person_id, origins in batch:
            photos = []
            for sample_id, origin in origins.items():
                vector, norm = embeddings[sample_id]
                sample_rows.append({"row": sample_id, "vector": vector, "norm": norm})
                photos.append((vector, origin))
            person_rows.append({"row": person_id, **derived_from(photos)})
        transaction.execute(samples.update().where(samples.c.id == sa.bindparam("row")), sample_rows)
        update = people.update().where(people.c.id == sa.bindparam("row")).values(revision=transaction.revision)
        transaction.execute(update, person_rows)
    transaction.binding = binding
    # The threshold and the calibration are cosines of the old embedder. A false match rate holds for any embedder.
    transaction.settings = replace(transaction.settings, threshold=None, calibration=None)
    transaction.note_removal()
