"""Many people's vectors at once, for the audit and for calibration."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Doubles, Integers
from facesim.errors import GalleryError
from facesim.evaluation.labelled import Labelled
from facesim.gallery.database.schema import people, samples
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.people import in_batches


@dataclass(frozen=True)
class StoredVectors:
    known: Labelled
    person_ids: Integers
    """The database id of each person in `known`."""
    sample_ids: Integers
    norms: Doubles
    qualities: Doubles
    """NaN for a bare vector."""


def load_vectors(transaction: Transaction, most_people: int, most_each: int | None = None) -> StoredVectors:
    """Load everybody's vectors or, from a larger gallery, those of a seeded sample of people."""
    with_a_photo = sa.select(people.c.id).where(people.c.photos > 0).order_by(people.c.id)
    ids = np.fromiter(transaction.execute(with_a_photo).scalars(), np.int64)
    if len(ids) > most_people:
        ids = np.sort(np.random.default_rng(0).choice(ids, most_people, replace=False))
    rows = list(_rows(transaction, ids.tolist(), most_each))
    owners, sample_ids, norms, qualities, vectors = zip(*rows, strict=True) if rows else [()] * 5
    dimension = transaction.dimension
    if any(len(vector) != dimension for vector in vectors) or not np.isfinite(vectors).all():
        raise GalleryError("A vector in the gallery is damaged. Run `facesim gallery check --repair`.")
    person_ids, numbered = np.unique(np.array(owners, np.int64), return_inverse=True)
    known = Labelled(np.array(vectors, np.float32).reshape(len(rows), dimension), numbered)
    return StoredVectors(known, person_ids, np.array(sample_ids), np.array(norms), np.array(qualities, np.float64))


def _rows(
    transaction: Transaction, person_ids: list[int], most_each: int | None
) -> Iterator[sa.Row[*tuple[object, ...]]]:
    query = sa.select(samples.c.person_id, samples.c.id, samples.c.norm, samples.c.quality, samples.c.vector)
    for batch in in_batches(person_ids):
        owner, taken = None, 0
        for row in transaction.execute(
            query.where(samples.c.person_id.in_(batch)).order_by(samples.c.person_id, samples.c.id)
        ):
            owner, taken = row.person_id, taken + 1 if row.person_id == owner else 1
            if most_each is None or taken <= most_each:
                yield row
