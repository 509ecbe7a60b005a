"""Moving a gallery to another embedder. The old vectors serve until one last transaction swaps them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.database.batches import in_batches
from facesim.database.schema import IS_IMPROVABLE, IS_LEARNED, people, samples
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, GalleryError, PhotoError
from facesim.gallery.sample import PhotoOrigin
from facesim.gallery.samples import derived_from
from facesim.gallery.store import Store
from facesim.gallery.stored_crops import HAS_CROP, crops_by_id
from facesim.matching.thresholds import Curve
from facesim.settings import Binding

EmbedCrops = Callable[[Iterable[bytes]], Iterator[tuple[Floats, float]]]
"""A function that returns the unit vector and the norm of each stored crop, in the same order."""
_PhotosByPerson = dict[int, dict[int, PhotoOrigin]]
"""For each person's id, the origin of each of their photos by its id."""
_Embeddings = dict[int, tuple[Floats, float]]
"""The new unit vector and norm of each photo, by its id."""
_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Stakes:
    """What a gallery holds that a switch would drop, or that decides how strict it is afterwards."""

    fmr: float | None
    threshold: float | None
    calibration: Curve | None
    photos_without_a_crop: int
    obstacle: str | None
    """Why the gallery cannot be switched."""

    def has_more_to_lose_than(self, earlier: "Stakes") -> bool:
        return (
            self.threshold not in (None, earlier.threshold)
            or self.calibration not in (None, earlier.calibration)
            or self.photos_without_a_crop > earlier.photos_without_a_crop
        )


def stakes(store: Store) -> Stakes:
    with store.reading() as transaction:
        return _stakes(transaction)


def switch(store: Store, binding: Binding, embed: EmbedCrops, progress: Callable[[int, int], None]) -> None:
    """Embed every stored crop again, and then bind the gallery to the new embedder."""
    embeddings: _Embeddings = {}
    with store.reading() as transaction:
        binding_at_start = transaction.binding
        stakes_at_start = _checked_stakes(transaction)
        ids = list(transaction.execute(sa.select(samples.c.id).where(HAS_CROP)).scalars())
        improvable = _improvable(transaction)

    try:
        for batch in in_batches(ids, 100):
            # The reads are short, so that an erasure elsewhere need not wait for the whole switch.
            with store.reading() as transaction:
                crops = crops_by_id(transaction, batch)
            embeddings.update(_embedded(crops, embed))
            progress(len(embeddings), len(ids))

        with store.writing() as transaction:
            if transaction.binding == binding != binding_at_start:
                # Another switch to this pack was quicker, and whatever was saved since then holds for it.
                return
            _check_other_writers(transaction, binding_at_start, stakes_at_start)
            transaction.record("configured", detail=f"moved to the pack {binding.pack}")
            transaction.execute(samples.delete().where(~HAS_CROP))
            photos_by_person = _photos_by_person(transaction)
            # Photos that were added or realigned in the meantime still have to be embedded.
            realigned = improvable - _improvable(transaction)
            all_ids = chain.from_iterable(photos_by_person.values())
            pending_ids = (sample_id for sample_id in all_ids if sample_id not in embeddings or sample_id in realigned)
            for batch in in_batches(pending_ids):
                embeddings.update(_embedded(crops_by_id(transaction, batch), embed))
            _swap(transaction, binding, photos_by_person, embeddings)
    except _DamagedCropError as error:
        query = sa.select(people.c.name).join_from(samples, people).where(samples.c.id == error.photo_id)
        with store.reading() as transaction:
            name = transaction.execute(query).scalar()
        raise GalleryError(
            f"Nothing was changed: the crop of photo {error.photo_id} of {name!r} is damaged. Remove that photo."
        ) from error


class _DamagedCropError(Exception):
    def __init__(self, photo_id: int) -> None:
        self.photo_id = photo_id


def _embedded(crops: dict[int, bytes], embed: EmbedCrops) -> _Embeddings:
    embeddings = {}
    results = embed(crops.values())
    for sample_id in crops:
        try:
            embeddings[sample_id] = next(results)
        except PhotoError as error:
            raise _DamagedCropError(sample_id) from error
    return embeddings


def _check_other_writers(transaction: Transaction, binding_at_start: Binding | None, stakes_at_start: Stakes) -> None:
    """Refuse to undo what somebody else did during the switch. Whoever began it was not asked about that."""
    binding = transaction.binding
    if binding and binding_at_start and binding != binding_at_start:
        raise ConflictError(f"Nothing was changed: somebody else has switched the gallery to {binding.pack} meanwhile.")
    if _checked_stakes(transaction).has_more_to_lose_than(stakes_at_start):
        raise ConflictError(
            "Nothing was changed: a calibration, a threshold or a bare vector was saved meanwhile, and the switch "
            "would drop it. Switch again if that is fine."
        )


def _photos_by_person(transaction: Transaction) -> _PhotosByPerson:
    query = sa.select(samples.c.id, samples.c.person_id, samples.c.origin).order_by(samples.c.id)
    photos: _PhotosByPerson = {}
    for sample_id, person_id, origin in transaction.execute(query):
        photos.setdefault(person_id, {})[sample_id] = origin
    return photos


def _improvable(transaction: Transaction) -> set[int]:
    return set(transaction.execute(sa.select(samples.c.id).where(IS_IMPROVABLE)).scalars())


def _stakes(transaction: Transaction) -> Stakes:
    settings = transaction.settings
    without_a_crop = transaction.execute(sa.select(sa.func.count()).where(~HAS_CROP)).scalar_one()
    obstacle = _about_people_without_crops(transaction)
    return Stakes(settings.fmr, settings.threshold, settings.calibration, without_a_crop, obstacle)


def _checked_stakes(transaction: Transaction) -> Stakes:
    found = _stakes(transaction)
    if found.obstacle:
        raise ConflictError(found.obstacle)
    return found


def _about_people_without_crops(transaction: Transaction) -> str | None:
    """Name the people who have photos, but no crop that a human chose."""
    has_chosen_crop = sa.exists().where(samples.c.person_id == people.c.id, HAS_CROP, ~IS_LEARNED)
    query = sa.select(people.c.name).where(people.c.photos > 0, ~has_chosen_crop)
    query = query.order_by(people.c.name_key).limit(_NAMES_SHOWN + 1)
    names = [repr(name) for name in transaction.execute(query).scalars()]
    if not names:
        return None
    shown = ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        shown += " and more"
    return (
        "The gallery cannot be switched. These people were imported as bare vectors, with no crop to embed again: "
        f"{shown}. Enroll a photo of each, or remove them."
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
