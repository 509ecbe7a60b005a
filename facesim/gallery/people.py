"""Finding, listing, editing and removing people."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from datetime import date
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.errors import ConflictError, NotFoundError
from facesim.gallery.database.schema import people, removals
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import DETAILS, Person, cleaned, name_key, storable
from facesim.gallery.records import MAX_ID

T = TypeVar("T")
COLUMNS = [people.c[field.name] for field in fields(Person)]


def in_batches(items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    """Databases limit the parameters of a statement, and memory limits the rows in flight."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def find(transaction: Transaction, who: str | int) -> Person | None:
    """Look a person up by name, or by id if `who` is a number."""
    if isinstance(who, str):
        return _first(transaction, people.c.name_key == name_key(who))
    return _first(transaction, people.c.id == int(who)) if 0 < who < MAX_ID else None


def find_external(transaction: Transaction, external_id: str) -> Person | None:
    return _first(transaction, people.c.external_id == storable(external_id).strip())


def get(transaction: Transaction, who: str | int) -> Person:
    if person := find(transaction, who):
        return person
    raise NotFoundError(f"Nobody {'named' if isinstance(who, str) else 'with the id'} {who!r} is in the gallery.")


def template(transaction: Transaction, person_id: int) -> Floats:
    vector: Floats = transaction.execute(sa.select(people.c.template).where(people.c.id == person_id)).scalar_one()
    return vector


def count(transaction: Transaction, search: str = "", *, expired: bool = False) -> int:
    return int(transaction.execute(_filtered(sa.func.count(), search, expired)).scalar_one())


def count_photos(transaction: Transaction) -> int:
    return int(transaction.execute(sa.select(sa.func.sum(people.c.photos))).scalar() or 0)


def page(transaction: Transaction, search: str, offset: int, limit: int | None, *, expired: bool) -> Iterator[Person]:
    """List one page of people, sorted by name."""
    # Skipping along the index of names, and not along whole rows, keeps a late page as quick as the first.
    ids = _filtered(people.c.id, search, expired).order_by(people.c.name_key).offset(offset).limit(limit)
    query = sa.select(*COLUMNS).where(people.c.id.in_(ids)).order_by(people.c.name_key)
    return (Person(*row) for row in transaction.stream(query))


def row_of(transaction: Transaction, person: Person, vector: Floats) -> dict[str, Any]:
    return {**vars(person), "name_key": name_key(person.name), "template": vector, "revision": transaction.revision}


def check_free(transaction: Transaction, person_id: int, name: str | None, external_id: str | None) -> None:
    if name and (other := find(transaction, name)) and other.id != person_id:
        raise ConflictError(f"{other.name!r} is already in the gallery. If they are the same person, merge the two.")
    if external_id and (other := find_external(transaction, external_id)) and other.id != person_id:
        raise ConflictError(f"The external id {external_id!r} belongs to {other.name!r}.")


def edit(transaction: Transaction, person_id: int, changes: dict[str, Any]) -> Person:
    values = cleaned(changes)
    check_free(transaction, person_id, values.get("name"), values.get("external_id"))
    if "name" in values:
        values["name_key"] = name_key(values["name"])
    transaction.execute(people.update().where(people.c.id == person_id), {**values, "revision": transaction.revision})
    return get(transaction, person_id)


def inherit(transaction: Transaction, heir: Person, source: Person) -> Person:
    """Fill the fields that `heir` lacks."""
    return edit(transaction, heir.id, {key: vars(heir)[key] or vars(source)[key] for key in DETAILS})


def remove(transaction: Transaction, person_ids: Iterable[int]) -> None:
    """Delete people, with their samples, visits and dismissed findings."""
    for batch in in_batches(person_ids):
        transaction.execute(people.delete().where(people.c.id.in_(batch)))
        transaction.execute(removals.insert(), [{"person_id": id, "revision": transaction.revision} for id in batch])
        transaction.note_removal()


def _first(transaction: Transaction, condition: sa.ColumnElement[bool]) -> Person | None:
    row = transaction.execute(sa.select(*COLUMNS).where(condition)).first()
    return Person(*row) if row else None


def _filtered(what: sa.ColumnElement[int], search: str, expired: bool) -> sa.Select[Any]:
    query = sa.select(what).select_from(people)
    if key := name_key(search):
        owner = people.alias()
        badge = sa.select(owner.c.id).where(owner.c.external_id == storable(search).strip()).scalar_subquery()
        query = query.where(people.c.name_key.contains(key, autoescape=True) | (people.c.id == badge))
    return query.where(people.c.expiry < date.today()) if expired else query
