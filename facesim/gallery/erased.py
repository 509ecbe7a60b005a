"""A record of what was erased, so that no roster or backup restores it. It holds only hashes, and no face or name."""

import hashlib
from collections.abc import Mapping
from typing import Literal

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.database.batches import in_batches
from facesim.database.schema import erased_people, erased_photos, people, samples
from facesim.database.transaction import Transaction

Cause = Literal["photo", "person", "withdrawal"]
"""Whether a photo was erased on its own, together with its person, or because they withdrew their consent."""


def hash_of(content_hash: str | None, crop: bytes | None, vector: Floats) -> str:
    """Return the hash of a stored photo. A photo from a camera has no file, and an imported vector has no crop."""
    if content_hash:
        return content_hash
    return hashlib.sha256(crop or np.asarray(vector, "<f4").tobytes()).hexdigest()


def remember_photos(transaction: Transaction, chosen: sa.ColumnElement[bool], cause: Cause) -> None:
    """Record the `chosen` samples, which are about to be deleted."""
    with_a_file = sa.select(samples.c.content_hash).where(chosen, samples.c.content_hash.is_not(None))
    hashes = set(transaction.execute(with_a_file).scalars())
    without_a_file = sa.select(samples.c.crop, samples.c.vector).where(chosen, samples.c.content_hash.is_(None))
    hashes.update(hash_of(None, crop, vector) for crop, vector in transaction.stream(without_a_file))
    _save_causes(transaction, erased_photos.c.content_hash, dict.fromkeys(hashes, cause))


def remember_people(transaction: Transaction, person_ids: list[int]) -> None:
    """Record these people and their photos, which are about to be deleted."""
    remember_photos(transaction, samples.c.person_id.in_(person_ids), "person")
    query = sa.select(people.c.uid, people.c.withdrawn, people.c.declined).where(people.c.id.in_(person_ids))
    causes: dict[str, Cause] = {
        uid: "withdrawal" if withdrawn or declined else "person"
        for uid, withdrawn, declined in transaction.execute(query)
    }
    _save_causes(transaction, erased_people.c.uid, causes)


def photos(transaction: Transaction) -> dict[str, Cause | None]:
    """Return the cause of each erased photo, by its hash. Before format 8, no cause was recorded."""
    return {row.content_hash: row.cause for row in transaction.execute(erased_photos.select())}


def persons(transaction: Transaction) -> dict[str, Cause]:
    """Return the cause of each erased person, by their uid."""
    return {row.uid: row.cause for row in transaction.execute(erased_people.select())}


def has_photo(transaction: Transaction, content_hash: str) -> bool:
    query = erased_photos.select().where(erased_photos.c.content_hash == content_hash)
    return transaction.execute(query).first() is not None


def take_over(transaction: Transaction, key: sa.Column[str], value: str, cause: Cause | None) -> None:
    """Record an erasure from another gallery. A cause that is already known is replaced only by a withdrawal."""
    known = transaction.execute(sa.select(key.table.c.cause).where(key == value)).first()
    if known is None or (cause == "withdrawal" and known.cause != cause):
        _save_causes(transaction, key, {value: cause})


def _save_causes(transaction: Transaction, key: sa.Column[str], causes: Mapping[str, Cause | None]) -> None:
    for batch in in_batches(causes):
        transaction.execute(key.table.delete().where(key.in_(batch)))
        transaction.execute(key.table.insert(), [{key.name: value, "cause": causes[value]} for value in batch])
