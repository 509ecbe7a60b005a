"""The stored records of the people whom an index nominates. They are read once for each version of the gallery."""

import time
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from facesim.database.batches import in_batches
from facesim.database.schema import IS_MATCHABLE, people
from facesim.database.transaction import Transaction
from facesim.gallery.people import COLUMNS
from facesim.gallery.sample import Reference
from facesim.gallery.samples import with_clarity
from facesim.person import Person

# A record takes about 3 kB.
MAX_RECORDS = 2000
# The cache expires, because a database that is restored from a backup can reach the same version with other people.
KEPT_SECONDS = 10
_RECORDS = sa.select(people.c.template, people.c.anchor, *COLUMNS).where(
    people.c.id.in_(sa.bindparam("ids", expanding=True)), IS_MATCHABLE
)


class Nominee(NamedTuple):
    person: Person
    reference: Reference


class NomineeCache:
    """What has been read from one version of the gallery. The next version gets a new cache.

    Records are only ever added to it, so threads may share it.
    """

    def __init__(self, transaction: Transaction) -> None:
        self.settings = transaction.settings
        self._version = transaction.version
        self._made_at = time.monotonic()
        self._nominees: dict[int, Nominee] = {}
        self._with_clarity: dict[int, Reference] = {}

    def serves(self, transaction: Transaction) -> bool:
        """Return whether the cache is of the version that the transaction sees, and is neither old nor full."""
        is_recent = time.monotonic() - self._made_at < KEPT_SECONDS
        has_room = len(self._nominees) < MAX_RECORDS
        return transaction.version == self._version and is_recent and has_room

    def nominees(self, transaction: Transaction, ids: Collection[int]) -> list[Nominee]:
        """Return those of the people who are in the gallery and can be matched."""
        missing = [person_id for person_id in ids if person_id not in self._nominees]
        for batch in in_batches(missing):
            for template, anchor, *fields in transaction.execute(_RECORDS, {"ids": batch}):
                person = Person(*fields)
                reference = Reference(template, anchor=anchor if len(anchor) else None)
                self._nominees[person.id] = Nominee(person, reference)
        return [self._nominees[person_id] for person_id in ids if person_id in self._nominees]

    def with_clarity(self, transaction: Transaction, person_id: int) -> Reference:
        """Return a nominee's reference with how clear their photos were, which only a decision needs."""
        if person_id not in self._with_clarity:
            reference = self._nominees[person_id].reference
            self._with_clarity[person_id] = with_clarity(transaction, person_id, reference)
        return self._with_clarity[person_id]
