"""Verifying a gallery, and rebuilding whatever in it is derived."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.database.schema import people, samples
from facesim.database.transaction import Transaction
from facesim.gallery import samples as stored_samples
from facesim.gallery.maintenance.switching import EmbedCrops
from facesim.gallery.people import keys_of
from facesim.gallery.store import Store
from facesim.matching.vectors import are_too_alike

_TOLERANCE = 1e-3
# Each import gives its people consecutive ids, so even a small import from another model shows in a few neighbours.
_PEOPLE_AT_ONCE = 12


@dataclass(frozen=True)
class _Fault:
    message: str
    person_id: int
    damaged_samples: tuple[int, ...] = ()


def problems(store: Store, publishers_cosine: Callable[[], float]) -> list[str]:
    """Return a message for each problem. `publishers_cosine` is called only if vectors were imported without photos."""
    with store.reading() as transaction:
        found = store.database.backend.structural_problems(transaction.connection)
        found += [fault.message for fault in _faults(transaction)]
        if not found and not store.searcher.index.is_sound(transaction):
            found.append("The search index is damaged.")
        has_bare_vectors = transaction.execute(sa.select(samples.c.id).filter_by(crop=None).limit(1)).first()
    if has_bare_vectors and not found:
        # Finding the pack reads the gallery too, so it is done between the two transactions.
        limit = publishers_cosine()
        with store.reading() as transaction:
            found += _foreign_vectors(transaction, limit)
    if not found:
        store.finish_erasure()
    return found


def repair(store: Store, embed: EmbedCrops) -> None:
    """Rebuild vectors from crops, templates from vectors, and the index from templates. Nothing is deleted."""
    with store.writing() as transaction:
        store.database.backend.rebuild_table_indexes(transaction.connection)
        for fault in list(_faults(transaction)):
            faces = [stored_samples.get(transaction, sample_id) for sample_id in fault.damaged_samples]
            crops = {face.id: face.crop for face in faces if face.crop}
            for sample_id, (vector, norm) in zip(crops, embed(crops.values()), strict=True):
                transaction.execute(samples.update().where(samples.c.id == sample_id), {"vector": vector, "norm": norm})
            if len(crops) == len(faces):
                stored_samples.refresh_template(transaction, fault.person_id)
            is_this_person = people.c.id == fault.person_id
            query = sa.select(people.c.name, people.c.external_id).where(is_this_person)
            name, external_id = transaction.execute(query).one()
            transaction.execute(people.update().where(is_this_person), keys_of(name, external_id))
        store.searcher.index.rebuild(transaction)


def _faults(transaction: Transaction) -> Iterator[_Fault]:
    """Yield the first fault of each person who has one."""
    dimension = transaction.dimension
    query = sa.select(
        people.c.id,
        people.c.name,
        people.c.external_id,
        people.c.photos,
        people.c.template,
        people.c.name_key,
        people.c.search_key,
        people.c.anchor,
        samples.c.origin,
        samples.c.id.label("sample_id"),
        samples.c.vector,
    )
    query = query.outerjoin_from(people, samples).order_by(people.c.id)
    for person_id, group in groupby(transaction.stream(query), key=lambda row: row.id):
        rows = list(group)
        person = rows[0]
        photos = [row for row in rows if row.sample_id is not None]
        damaged = tuple(photo.sample_id for photo in photos if not _is_unit(photo.vector, dimension))
        if damaged:
            yield _Fault(f"{person.name!r} has a damaged vector, in photo {damaged[0]}.", person_id, damaged)
            continue
        derived = stored_samples.derived_from([(photo.vector, photo.origin) for photo in photos])
        stored_keys = {"name_key": person.name_key, "search_key": person.search_key}
        if not _matches_derived(person, derived):
            yield _Fault(f"The template of {person.name!r} does not follow from their photos.", person_id)
        elif keys_of(person.name, person.external_id) != stored_keys:
            yield _Fault(f"{person.name!r} cannot be found by name.", person_id)


def _foreign_vectors(transaction: Transaction, publishers_cosine: float) -> list[str]:
    """Report vectors from another model. An earlier facesim imported any vectors that had the right length."""
    query = sa.select(people.c.id, people.c.name, samples.c.vector).join_from(people, samples)
    rows = transaction.stream(query.where(samples.c.crop.is_(None)).order_by(people.c.id))
    first_of_each = (next(person_rows) for _, person_rows in groupby(rows, key=lambda row: row.id))
    foreign = []
    while neighbours := list(islice(first_of_each, _PEOPLE_AT_ONCE)):
        if are_too_alike(np.array([row.vector for row in neighbours]), publishers_cosine):
            foreign += neighbours
    if not foreign:
        return []
    return [
        f"The vectors that were imported for the people from about {foreign[0].name!r} to {foreign[-1].name!r} are "
        "from another model: they score so alike that strangers would match. Remove these people, and enroll them "
        "from their photos."
    ]


def _is_unit(vector: Floats, dimension: int) -> bool:
    with np.errstate(all="ignore"):
        return len(vector) == dimension and bool(abs(vector @ vector - 1) < 3 * _TOLERANCE)


def _matches_derived(person: sa.Row[*tuple[Any, ...]], derived: dict[str, Any]) -> bool:
    return (
        _is_same(person.template, derived["template"])
        and _is_same(person.anchor, derived["anchor"])
        and person.photos == derived["photos"]
    )


def _is_same(stored: Floats, expected: Floats | None) -> bool:
    if expected is None:
        return not len(stored)
    return len(stored) == len(expected) and bool(np.abs(stored - expected).max() < _TOLERANCE)
