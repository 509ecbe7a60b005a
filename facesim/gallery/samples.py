"""A person's enrolled faces, and the template that follows from them."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.errors import ConflictError, InvalidInputError, NotFoundError
from facesim.gallery import people
from facesim.gallery.database import schema
from facesim.gallery.database.schema import samples
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import Person, cleaned
from facesim.gallery.records import MAX_ID, Reference, Sample
from facesim.matching.comparisons import PASS_MARK
from facesim.matching.vectors import template_of

COLUMNS = [samples.c[field.name] for field in fields(Sample)]
_CLARITY = sa.select(sa.func.avg(samples.c.norm), sa.func.max(samples.c.quality)).where(
    samples.c.person_id == sa.bindparam("person_id"), samples.c.quality.is_not(None)
)


def of_person(transaction: Transaction, person_id: int, limit: int | None = None) -> list[Sample]:
    query = sa.select(*COLUMNS).where(samples.c.person_id == person_id).order_by(samples.c.id).limit(limit)
    return [Sample(*row) for row in transaction.execute(query)]


def reference_of(transaction: Transaction, person_id: int, template: Floats) -> Reference:
    norm, best_quality = transaction.execute(_CLARITY, {"person_id": person_id}).one()
    # A bare vector has no quality, and its length says nothing about a photo.
    return Reference(template) if best_quality is None else Reference(template, norm, best_quality < PASS_MARK)


def get(transaction: Transaction, sample_id: int) -> Sample:
    query = sa.select(*COLUMNS).where(samples.c.id == sample_id)
    if 0 < sample_id < MAX_ID and (row := transaction.execute(query).first()):
        return Sample(*row)
    raise NotFoundError(f"There is no photo {sample_id} in the gallery.")


def holds(transaction: Transaction, person_id: int, content_hash: str | None) -> bool:
    query = sa.select(samples.c.id).where(samples.c.person_id == person_id, samples.c.content_hash == content_hash)
    return content_hash is not None and transaction.execute(query).first() is not None


def enroll(transaction: Transaction, name: str, sample: Sample, details: dict[str, Any]) -> tuple[Person, bool]:
    """Store a face under a name, new or not. Returns the person, and whether they did not have this photo yet."""
    details = {field: value for field, value in cleaned({"name": name, **details}).items() if value is not None}
    person = people.find(transaction, name)
    if person is None:
        person = Person(transaction.next_person_id(), **details)
        people.check_free(transaction, person.id, None, person.external_id)
        transaction.execute(schema.people.insert(), people.row_of(transaction, person, sample.vector))
    else:
        del details["name"]
        if person.external_id not in (None, details.get("external_id", person.external_id)):
            raise ConflictError(
                f"{person.name!r} is enrolled with the external id {person.external_id!r}, not "
                f"{details['external_id']!r}. Two people of one name need names that tell them apart."
            )
        people.edit(transaction, person.id, details)
    is_new = not holds(transaction, person.id, sample.content_hash)
    if is_new:
        stored = replace(sample, id=transaction.next_sample_id(), person_id=person.id)
        transaction.execute(samples.insert(), vars(stored))
        refresh_template(transaction, person.id)
    return people.get(transaction, person.id), is_new


def remove(transaction: Transaction, sample_id: int) -> None:
    owner = people.get(transaction, get(transaction, sample_id).person_id)
    if owner.photos == 1:
        raise ConflictError(f"That is the only photo of {owner.name!r}. Add another first, or remove the person.")
    transaction.execute(samples.delete().where(samples.c.id == sample_id))
    refresh_template(transaction, owner.id)
    transaction.note_removal()


def move(transaction: Transaction, sample_id: int, target: Person) -> None:
    sample = get(transaction, sample_id)
    if sample.person_id != target.id:
        remove(transaction, sample_id)
        enroll(transaction, target.name, sample, {})


def merge(transaction: Transaction, source: Person, target: Person) -> Person:
    """Give `target` the photos and visits of `source`, and those fields that it lacks."""
    if source.id == target.id:
        raise InvalidInputError(f"{source.name!r} cannot be merged with themselves.")
    theirs = samples.alias()
    held = sa.select(theirs.c.content_hash).where(theirs.c.person_id == target.id)
    transaction.execute(samples.delete().where(samples.c.person_id == source.id, samples.c.content_hash.in_(held)))
    for table in (samples, schema.visits):
        transaction.execute(table.update().where(table.c.person_id == source.id).values(person_id=target.id))
    people.remove(transaction, [source.id])
    refresh_template(transaction, target.id)
    return people.inherit(transaction, target, source)


def refresh_template(transaction: Transaction, person_id: int) -> None:
    query = sa.select(samples.c.vector).where(samples.c.person_id == person_id).order_by(samples.c.id)
    vectors = np.array(transaction.execute(query).scalars().all())
    values = {"template": template_of(vectors), "photos": len(vectors), "revision": transaction.revision}
    transaction.execute(schema.people.update().where(schema.people.c.id == person_id), values)
