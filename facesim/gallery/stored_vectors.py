"""The vectors of all enrolled photos, loaded at once for measuring and auditing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Doubles, Integers
from facesim.database import schema
from facesim.database.batches import in_batches
from facesim.database.transaction import Transaction
from facesim.errors import GalleryError
from facesim.evaluation.labelled import Labelled
from facesim.gallery import people
from facesim.gallery.store import Store


@dataclass(frozen=True)
class StoredVectors:
    known: Labelled
    person_ids: Integers
    """The database id of each person in `known`."""
    sample_ids: Integers
    norms: Doubles
    qualities: Doubles
    """The quality of each photo, or NaN for a bare vector."""


def last_change_of_vectors(store: Store) -> int:
    """Return a number that rises whenever a person or a photo changes, and not with each visit."""
    with store.reading() as transaction:
        return people.last_change(transaction)


def sample_of_vectors(store: Store, max_people: int, max_each: int) -> StoredVectors:
    with store.reading() as transaction:
        return load_vectors(transaction, max_people, max_each)


def load_vectors(transaction: Transaction, max_people: int, max_each: int | None = None) -> StoredVectors:
    """Load everybody's vectors or, from a larger gallery, those of a seeded sample of people."""
    with_a_photo = sa.select(schema.people.c.id).where(schema.IS_MATCHABLE).order_by(schema.people.c.id)
    ids = np.fromiter(transaction.execute(with_a_photo).scalars(), np.int64)
    if len(ids) > max_people:
        ids = np.sort(np.random.default_rng(0).choice(ids, max_people, replace=False))
    rows = list(_sample_rows(transaction, ids.tolist(), max_each))
    owners, sample_ids, norms, qualities, vectors = zip(*rows, strict=True) if rows else [()] * 5
    dimension = transaction.dimension
    if any(len(vector) != dimension for vector in vectors) or not np.isfinite(vectors).all():
        raise GalleryError("A vector in the gallery is damaged. Run `facesim gallery check --repair`.")
    person_ids, owner_indices = np.unique(np.array(owners, np.int64), return_inverse=True)
    known = Labelled(np.array(vectors, np.float32).reshape(len(rows), dimension), owner_indices)
    return StoredVectors(known, person_ids, np.array(sample_ids), np.array(norms), np.array(qualities, np.float64))


def _sample_rows(
    transaction: Transaction, person_ids: list[int], max_each: int | None
) -> Iterator[sa.Row[*tuple[object, ...]]]:
    """Yield the earliest `max_each` samples of each person, grouped by person."""
    columns = schema.samples.c
    query = sa.select(columns.person_id, columns.id, columns.norm, columns.quality, columns.vector)
    for batch in in_batches(person_ids):
        batch_query = query.where(columns.person_id.in_(batch)).order_by(columns.person_id, columns.id)
        owner = None
        taken = 0
        for row in transaction.execute(batch_query):
            if row.person_id != owner:
                owner = row.person_id
                taken = 0
            taken += 1
            if max_each is None or taken <= max_each:
                yield row
