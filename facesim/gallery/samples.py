"""A person's enrolled faces, and the template that follows from them."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields, replace
from datetime import date, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.database import schema
from facesim.database.batches import in_batches
from facesim.database.ids import is_valid_id
from facesim.database.schema import IS_LEARNED, samples
from facesim.database.transaction import Transaction
from facesim.errors import InvalidInputError, NotFoundError
from facesim.gallery import erased, people
from facesim.gallery.merging import Merge
from facesim.gallery.sample import PhotoOrigin, Reference, Sample
from facesim.matching.comparisons import PASS_MARK
from facesim.matching.vectors import template_of
from facesim.person import Person

COLUMNS = [samples.c[field.name] for field in fields(Sample)]
_CLARITY = sa.select(sa.func.avg(samples.c.norm), sa.func.max(samples.c.quality)).where(
    samples.c.person_id == sa.bindparam("person_id"), samples.c.quality.is_not(None)
)


def of_person(transaction: Transaction, person_id: int, limit: int | None = None) -> list[Sample]:
    query = sa.select(*COLUMNS).where(samples.c.person_id == person_id).order_by(samples.c.id).limit(limit)
    return [Sample(*row) for row in transaction.execute(query)]


def page(transaction: Transaction, offset: int, limit: int) -> list[Sample]:
    query = sa.select(*COLUMNS).order_by(samples.c.id).offset(offset).limit(limit)
    return [Sample(*row) for row in transaction.execute(query)]


def first_crops(transaction: Transaction, person_ids: Iterable[int]) -> dict[int, bytes]:
    """Return the earliest crop of each person who has one, by their id."""
    crops: dict[int, bytes] = {}
    for batch in in_batches(person_ids):
        with_a_crop = samples.c.person_id.in_(batch) & samples.c.crop.is_not(None)
        earliest = sa.select(sa.func.min(samples.c.id)).where(with_a_crop).group_by(samples.c.person_id)
        query = sa.select(samples.c.person_id, samples.c.crop).where(samples.c.id.in_(earliest))
        crops |= {row.person_id: row.crop for row in transaction.execute(query)}
    return crops


def first_crop_hash(transaction: Transaction, person_id: int) -> str | None:
    query = sa.select(samples.c.original_crop_hash, samples.c.crop).order_by(samples.c.id).limit(1)
    row = transaction.execute(query.where(samples.c.person_id == person_id, samples.c.crop.is_not(None))).first()
    if row is None:
        return None
    return str(row.original_crop_hash or hashlib.sha256(row.crop).hexdigest())


def with_clarity(transaction: Transaction, person_id: int, reference: Reference) -> Reference:
    """Return the reference with the mean norm of the person's photos, and with whether all of them are poor."""
    norm, best_quality = transaction.execute(_CLARITY, {"person_id": person_id}).one()
    if best_quality is None:
        # A bare vector has no quality, and its length says nothing about a photo.
        return reference
    return replace(reference, norm=norm, obscured=best_quality < PASS_MARK)


def get(transaction: Transaction, sample_id: int) -> Sample:
    query = sa.select(*COLUMNS).where(samples.c.id == sample_id)
    if is_valid_id(sample_id):
        row = transaction.execute(query).first()
        if row:
            return Sample(*row)
    raise NotFoundError(f"There is no photo {sample_id} in the gallery.")


def latest_with_a_crop(transaction: Transaction) -> Sample | None:
    query = sa.select(*COLUMNS).where(samples.c.crop.is_not(None)).order_by(samples.c.id.desc()).limit(1)
    row = transaction.execute(query).first()
    return Sample(*row) if row else None


def hashes_by_person(transaction: Transaction) -> set[tuple[int, str]]:
    query = sa.select(samples.c.person_id, samples.c.content_hash).where(samples.c.content_hash.is_not(None))
    return {(person_id, content_hash) for person_id, content_hash in transaction.execute(query)}


def holds(transaction: Transaction, person_id: int, content_hash: str | None) -> bool:
    query = sa.select(samples.c.id).where(samples.c.person_id == person_id, samples.c.content_hash == content_hash)
    return content_hash is not None and transaction.execute(query).first() is not None


def has_learned_since(transaction: Transaction, person_id: int, time: datetime) -> bool:
    query = sa.select(samples.c.id).where(samples.c.person_id == person_id, IS_LEARNED, samples.c.added >= time)
    return transaction.execute(query).first() is not None


def ids_except(transaction: Transaction, person_id: int, content_hashes: Collection[str]) -> list[int]:
    """Return the ids of all the person's photos, learned ones too, but those with these hashes."""
    query = sa.select(samples.c.id, samples.c.content_hash).where(samples.c.person_id == person_id)
    rows = transaction.execute(query.order_by(samples.c.id))
    return [row.id for row in rows if row.content_hash not in content_hashes]


def add(transaction: Transaction, person_id: int, sample: Sample, visit_id: int | None = None) -> None:
    """Give a person a photo, unless they have it. `visit_id` is the visit at which a camera took it."""
    if holds(transaction, person_id, sample.content_hash):
        return
    people.check_consent(people.get(transaction, person_id))
    # The history records what access keys do. A learned photo there would reveal a visit for longer than the log does.
    if sample.origin != "learned":
        transaction.record("enrolled", person_id)
    row = vars(replace(sample, id=transaction.next_sample_id(), person_id=person_id))
    transaction.execute(samples.insert(), row | {"visit_id": visit_id})
    refresh_template(transaction, person_id)


def chosen_vectors(transaction: Transaction, person_id: int) -> Floats:
    """Return the vectors of the person's photos that a human chose, leaving out the learned ones."""
    query = sa.select(samples.c.vector).where(samples.c.person_id == person_id, ~IS_LEARNED).order_by(samples.c.id)
    return np.array(transaction.execute(query).scalars().all())


def erase(
    transaction: Transaction, person_id: int, which: sa.ColumnElement[bool], cause: erased.Cause = "photo"
) -> int:
    """Erase these photos of a person, and any that were learned with their help. Return how many were erased."""
    of_this_person = samples.c.person_id == person_id
    query = sa.select(sa.func.min(samples.c.id)).where(of_this_person, which, ~IS_LEARNED)
    earliest_id = transaction.execute(query).scalar()
    if earliest_id:
        which |= IS_LEARNED & (samples.c.id > earliest_id)
    erased.remember_photos(transaction, of_this_person & which, cause)
    count = transaction.execute(samples.delete().where(of_this_person, which)).rowcount
    if count:
        refresh_template(transaction, person_id)
        transaction.note_removal()
    return count


def remove(transaction: Transaction, person: Person, sample_ids: Iterable[int]) -> None:
    """Erase these photos. The person stays in the gallery, even if no photo is left."""
    distinct_ids = list(dict.fromkeys(sample_ids))
    for sample_id in distinct_ids:
        if get(transaction, sample_id).person_id != person.id:
            raise NotFoundError(f"{person.name!r} has no photo {sample_id}.")
        transaction.record("erased_photo", person.id, f"photo {sample_id}")
    erase_by_id(transaction, person.id, distinct_ids)


def erase_by_id(transaction: Transaction, person_id: int, sample_ids: Iterable[int]) -> None:
    for batch in in_batches(sample_ids):
        erase(transaction, person_id, samples.c.id.in_(batch))


def withdraw(transaction: Transaction, person: Person) -> Person:
    transaction.caller.require("owner")
    if not person.withdrawn:
        transaction.record("withdrawn", person.id)
        erase(transaction, person.id, sa.true(), "withdrawal")
        people.note_withdrawal(transaction, person.id, date.today())
        # Scrub even if no photo was left: a learned photo that a better one replaced was deleted without a scrub.
        transaction.note_removal()
    return people.get(transaction, person.id)


def move(transaction: Transaction, sample_id: int, target: Person) -> None:
    sample = get(transaction, sample_id)
    if sample.person_id != target.id:
        transaction.record("moved_photo", sample.person_id, f"to id {target.id}")
        transaction.record("moved_photo", target.id, f"from id {sample.person_id}")
        remove(transaction, people.get(transaction, sample.person_id), [sample_id])
        if sample.origin == "learned":
            sample = replace(sample, origin="confirmed")
        add(transaction, target.id, sample)


def merge(transaction: Transaction, source: Person, target: Person) -> Person:
    """Give `target` the chosen photos and the visits of `source`, and its fields as `Merge` says."""
    if source.id == target.id:
        raise InvalidInputError(f"{source.name!r} cannot be merged with themselves.")
    details = Merge.within_a_gallery(source, target).details
    transaction.record("merged", source.id, f"into id {target.id}")
    transaction.record("merged", target.id, f"took in id {source.id}")
    target_samples = samples.alias()
    target_hashes = sa.select(target_samples.c.content_hash).where(target_samples.c.person_id == target.id)
    is_duplicate = samples.c.content_hash.in_(target_hashes)
    transaction.execute(samples.delete().where(samples.c.person_id == source.id, is_duplicate | IS_LEARNED))
    for table in (samples, schema.visits, schema.refusals, schema.outbox, schema.owed_departures, schema.marks):
        transaction.execute(table.update().where(table.c.person_id == source.id).values(person_id=target.id))
    people.merge_expiry_histories(transaction, source, target)
    people.remove(transaction, [source.id])
    refresh_template(transaction, target.id)
    if source.withdrawn:
        people.note_withdrawal(transaction, target.id, max(source.withdrawn, target.withdrawn or date.min))
    elif source.declined and not target.refuses:
        people.note_declining(transaction, target.id, source.declined)
    return people.edit(transaction, target.id, details)


def derived_from(photos: Sequence[tuple[Floats, PhotoOrigin]]) -> dict[str, Any]:
    """Return the columns of a person that are derived from the vector and the origin of each photo."""
    vectors = [vector for vector, _ in photos]
    chosen = [vector for vector, origin in photos if origin != "learned"]
    needs_anchor = 0 < len(chosen) < len(photos)
    return {
        "template": template_of(np.array(vectors)) if photos else None,
        "anchor": template_of(np.array(chosen)) if needs_anchor else None,
        "photos": len(photos),
    }


def refresh_template(transaction: Transaction, person_id: int) -> None:
    query = sa.select(samples.c.vector, samples.c.origin).where(samples.c.person_id == person_id).order_by(samples.c.id)
    values = derived_from([(row.vector, row.origin) for row in transaction.execute(query)])
    values["revision"] = transaction.revision
    transaction.execute(schema.people.update().where(schema.people.c.id == person_id), values)
