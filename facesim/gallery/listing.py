"""Searching, filtering and sorting the list of people."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, get_args

import sqlalchemy as sa

from facesim.database.schema import people
from facesim.database.transaction import Transaction
from facesim.errors import InvalidInputError
from facesim.gallery.people import COLUMNS, find_external, spellings_of
from facesim.person import Person, bare_letters, expired_among, name_key, sort_key, storable

Order = Literal["name", "external_id", "newest", "expiry", "photos"]
Condition = Callable[[Transaction], sa.ColumnElement[bool]]
"""A function that returns a SQL condition on the table of people."""

_BY_NAME = (people.c.search_key, people.c.id)
_ORDERS: dict[Order, tuple[sa.ColumnElement[Any], ...]] = {
    "name": _BY_NAME,
    # Shorter ids come first, so that B-9 stands before B-10.
    "external_id": (sa.func.length(people.c.external_id).nulls_last(), people.c.external_id, *_BY_NAME),
    "newest": (people.c.id.desc(),),
    "expiry": (people.c.expiry.nulls_last(), *_BY_NAME),
    "photos": (people.c.photos, *_BY_NAME),
}
_MAX_WORDS = 20
_MAX_EXACT_MATCHES = 500


@dataclass(frozen=True)
class Filter:
    search: str = ""
    expired: bool = False
    group: str | None = None
    only: Condition | None = None
    person: Person | None = None
    external_id: str | None = None


def count(transaction: Transaction, wanted: Filter) -> int:
    return int(transaction.execute(_filtered(transaction, sa.func.count(), wanted)).scalar_one())


def page(
    transaction: Transaction, wanted: Filter, order: Order = "name", offset: int = 0, limit: int | None = None
) -> Iterator[Person]:
    """List the people who fit the filter. Those whose external id or name is exactly the search come first."""
    if offset < 0 or (limit or 0) < 0:
        raise InvalidInputError("An offset or a limit cannot be negative.")
    if order not in _ORDERS:
        raise InvalidInputError(f"People are sorted by {', '.join(get_args(Order))}, not by {order!r}.")
    exact = _exact_matches(transaction, wanted)
    exact_on_page = exact[offset:][:limit]
    others_offset = max(offset - len(exact), 0)
    others_limit = None if limit is None else limit - len(exact_on_page)

    # The offset is applied to an index, and not to whole rows, so that a late page is as quick as the first.
    ids = _filtered(transaction, people.c.id, wanted)
    if exact:
        ids = ids.where(people.c.id.not_in([person.id for person in exact]))
    ids = ids.order_by(*_ORDERS[order]).offset(others_offset).limit(others_limit)
    query = sa.select(*COLUMNS).where(people.c.id.in_(ids)).order_by(*_ORDERS[order])
    others = (Person(*row) for row in transaction.stream(query))
    return chain(exact_on_page, others)


def _exact_matches(transaction: Transaction, wanted: Filter) -> list[Person]:
    """Return the people whose external id is the search, and then those whose name is.

    Each is looked up in an index. Sorting by exactness instead would read everybody who fits the search.
    """
    search = storable(wanted.search).strip()
    if not search:
        return []
    # A search key begins with the name, without accents or punctuation, and a tab. The range lets an index find it.
    name = sort_key(search)
    is_near_the_name = people.c.search_key.between(f"{name}\t", f"{name}\n")
    conditions = (
        people.c.external_id.in_(spellings_of(search)),
        people.c.external_id.in_([search.upper(), search.lower()]),
        people.c.name_key == name_key(search),
        is_near_the_name & people.c.search_key.startswith(f"{name}\t"),
    )
    candidates = _filtered(transaction, people.c.id, wanted).with_only_columns(*COLUMNS)
    found: list[Person] = []
    for condition in conditions:
        query = candidates.where(condition).order_by(*_BY_NAME).limit(_MAX_EXACT_MATCHES)
        found += [Person(*row) for row in transaction.execute(query)]
    return list(dict.fromkeys(found))


def groups(transaction: Transaction) -> list[str]:
    """Return the name of every group once, in sorted order."""
    spellings = {}
    for person_groups in _distinct_groups(transaction):
        for group in person_groups:
            spellings[name_key(group)] = group
    sorted_keys = sorted(spellings, key=lambda key: (sort_key(key), key))
    return [spellings[key] for key in sorted_keys]


def _distinct_groups(transaction: Transaction) -> list[tuple[str, ...]]:
    """Return each combination of groups that somebody has."""
    query = sa.select(people.c.groups).where(people.c.groups.is_not(None)).distinct()
    return list(transaction.execute(query).scalars())


def _filtered(transaction: Transaction, what: sa.ColumnElement[int], wanted: Filter) -> sa.Select[Any]:
    query = sa.select(what).select_from(people).where(*_search_conditions(wanted.search))
    if wanted.group is not None:
        # SQLite cannot ignore the case of most letters, so the few distinct values are compared here.
        stored_values = []
        for person_groups in _distinct_groups(transaction):
            if name_key(wanted.group) in map(name_key, person_groups):
                stored_values.append("\n".join(person_groups))
        query = query.where(sa.type_coerce(people.c.groups, sa.Text).in_(stored_values))
    if wanted.person is not None:
        query = query.where(people.c.id == wanted.person.id)
    if wanted.external_id is not None:
        holder = find_external(transaction, wanted.external_id)
        is_holder = (people.c.id == holder.id) if holder else sa.false()
        query = query.where(is_holder)
    if wanted.only is not None:
        query = query.where(wanted.only(transaction))
    if wanted.expired:
        query = query.where(expired_among(people.c.expiry))
    return query


def _search_conditions(search: str) -> list[sa.ColumnElement[bool]]:
    """Require each word of the search to be a part of the name or of the external id, in any order."""
    key = name_key(search)
    if not key:
        return []
    parts = [bare_letters(part) for part in re.split(r"[ ,_]", key)]
    words = [part for part in dict.fromkeys(parts) if part]
    if words:
        unspaced = sa.func.replace(people.c.search_key, " ", "", type_=sa.Text)
        return [unspaced.contains(word) for word in words[:_MAX_WORDS]]
    # A name or an id may consist only of symbols, which are then searched for literally.
    return [people.c.name_key.contains(key, autoescape=True) | (people.c.external_id == key)]
