"""Who is closest to a face. An index only nominates; every score comes from the database's own template."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.database import Database
from facesim.database.batches import in_batches
from facesim.database.schema import IS_MATCHABLE, people
from facesim.database.transaction import Transaction
from facesim.gallery.people import COLUMNS
from facesim.gallery.sample import Reference
from facesim.gallery.samples import with_clarity
from facesim.gallery.search import SearchIndex
from facesim.gallery.search.memory_index import MemoryIndex
from facesim.gallery.search.postgres_index import PostgresIndex
from facesim.matching.vectors import row_scores
from facesim.person import Person, has_expired
from facesim.settings import Settings

_INDEXES: dict[str, Callable[[Database], SearchIndex]] = {"sqlite": MemoryIndex, "postgresql": PostgresIndex}
_NOMINEES = sa.select(people.c.template, people.c.anchor, *COLUMNS).where(
    people.c.id.in_(sa.bindparam("ids", expanding=True)), IS_MATCHABLE
)


class Neighbour(NamedTuple):
    person: Person
    score: float
    reference: Reference
    """What the score came from. Only the closest neighbour's says how clear their photos were."""


class Ranking(NamedTuple):
    neighbours: list[Neighbour]
    """The closest people, the best first."""
    cohort_scores: Floats
    people: int
    """How many were searched."""


@dataclass(frozen=True)
class SearchResult:
    current: list[Ranking]
    """One for each query."""
    expired: list[Ranking]
    """The same among the people who have expired."""
    people: int
    """How many could have matched."""
    settings: Settings
    version: tuple[int, int]


class Searcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.index = _INDEXES[database.backend.engine.name](database)
        self._latest_references: dict[bool, tuple[object, Reference]] = {}
        database.before_commit.append(self.index.before_commit)

    def search(
        self, pack: str, embedder: str, queries: Sequence[Floats], top: int, also: Collection[int]
    ) -> SearchResult:
        """At least the best `top` people for each query, and those of `also` who are still there."""
        with self.index.lock, self._database.reading() as transaction:
            transaction.check_embedder(pack, embedder)
            counts = [self.index.count(transaction, expired=expired) for expired in (False, True)]
            current = [self._rank(transaction, query, top, also, counts[0], expired=False) for query in queries]
            expired = [self._rank(transaction, query, 1, also, counts[1], expired=True) for query in queries]
        self.index.save()
        return SearchResult(current, expired, counts[0], transaction.settings, transaction.version)

    def prepare(self) -> None:
        """Build the index of a large gallery now, so that the next search does not have to."""
        with self.index.lock, self._database.reading() as transaction:
            self.index.count(transaction, expired=False)
        self.index.save()

    def _rank(
        self, transaction: Transaction, query: Floats, top: int, also: Collection[int], count: int, *, expired: bool
    ) -> Ranking:
        if not count:
            return Ranking([], np.empty(0, np.float32), 0)
        # Learned photos can make the first two change places.
        shortlist = self.index.nominate(transaction, query, max(top, 2), expired=expired)
        found, best_scores = list[Neighbour](), shortlist.best_scores
        for ids in in_batches({*shortlist.ids, *also}):
            rows = [row for row in transaction.execute(_NOMINEES, {"ids": ids}) if has_expired(row.expiry) == expired]
            scores = row_scores(np.array([row.template for row in rows]), query).tolist() if rows else []
            for row, plain in zip(rows, scores, strict=True):
                reference = Reference(row.template, anchor=row.anchor if len(row.anchor) else None)
                score = plain if reference.anchor is None else reference.score(query)
                if score != plain and row.id in shortlist.ids:
                    best_scores = _with_a_score_moved(best_scores, plain, score)
                found.append(Neighbour(Person(*row[2:]), score, reference))
        found.sort(key=lambda one: (-one.score, one.person.id))
        found = [one for rank, one in enumerate(found) if rank < top or one.person.id in also]
        if found:
            # The decision asks how clear the closest person's photos were, and a camera asks that for every frame.
            key, latest = (transaction.version, found[0].person.id), self._latest_references.get(expired)
            if latest is None or latest[0] != key:
                reference = with_clarity(transaction, key[1], found[0].reference)
                latest = self._latest_references[expired] = key, reference
            found[0] = found[0]._replace(reference=latest[1])
        return Ranking(found, best_scores[1:], count)


def _with_a_score_moved(best_scores: Floats, old: float, new: float) -> Floats:
    """An index knows only the plain score against each template, and may have rounded it."""
    moved = best_scores.copy()
    moved[np.abs(moved - old).argmin()] = new
    return np.sort(moved)[::-1]
