"""Finding who is closest to a face. An index only nominates people; every score comes from the stored template."""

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
    """The reference that was scored. Only the closest neighbour's reference says how clear their photos were."""


class Ranking(NamedTuple):
    neighbours: list[Neighbour]
    """The closest people, the best first."""
    cohort_scores: Floats
    people: int
    """How many were searched."""


@dataclass(frozen=True)
class SearchResult:
    current: list[Ranking]
    """A ranking for each query, among the people who have not expired."""
    expired: list[Ranking]
    """A ranking for each query, among the people who have expired."""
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
        self, pack: str, embedder: str, queries: Sequence[Floats], top: int, also: Collection[int], scale: float
    ) -> SearchResult:
        """Find the best `top` people for each query, and also score those in `also` who are still in the gallery.

        `scale` is the pack's.
        """
        with self.index.lock, self._database.reading() as transaction:
            transaction.check_embedder(pack, embedder)
            current_count = self.index.count(transaction, expired=False)
            expired_count = self.index.count(transaction, expired=True)
            current = [
                self._rank(transaction, query, top, also, current_count, scale, expired=False) for query in queries
            ]
            expired = [self._rank(transaction, query, 1, also, expired_count, scale, expired=True) for query in queries]
        self.index.save()
        return SearchResult(current, expired, current_count, transaction.settings, transaction.version)

    def prepare(self) -> None:
        """Build the index of a large gallery now, so that the next search does not have to."""
        with self.index.lock, self._database.reading() as transaction:
            self.index.count(transaction, expired=False)
        self.index.save()

    def _rank(
        self,
        transaction: Transaction,
        query: Floats,
        top: int,
        also: Collection[int],
        count: int,
        scale: float,
        *,
        expired: bool,
    ) -> Ranking:
        if not count:
            return Ranking([], np.empty(0, np.float32), 0)
        # At least two are nominated, because learned photos can make the first two change places.
        shortlist = self.index.nominate(transaction, query, max(top, 2), expired=expired)
        best_scores = shortlist.best_scores
        found: list[Neighbour] = []
        for ids in in_batches({*shortlist.ids, *also}):
            rows = [row for row in transaction.execute(_NOMINEES, {"ids": ids}) if has_expired(row.expiry) == expired]
            if not rows:
                continue
            template_scores = row_scores(np.array([row.template for row in rows]), query).tolist()
            for row, template_score in zip(rows, template_scores, strict=True):
                reference = Reference(row.template, anchor=row.anchor if len(row.anchor) else None)
                score = template_score if reference.anchor is None else reference.score(query, scale)
                if score != template_score and row.id in shortlist.ids:
                    best_scores = _with_a_score_moved(best_scores, template_score, score)
                found.append(Neighbour(Person(*row[2:]), score, reference))

        found.sort(key=lambda neighbour: (-neighbour.score, neighbour.person.id))
        found = [neighbour for rank, neighbour in enumerate(found) if rank < top or neighbour.person.id in also]
        if found:
            found[0] = self._with_cached_clarity(transaction, found[0], expired=expired)
        return Ranking(found, best_scores[1:], count)

    def _with_cached_clarity(self, transaction: Transaction, closest: Neighbour, *, expired: bool) -> Neighbour:
        """Add how clear the closest person's photos were, which the decision needs.

        A camera needs this for every frame, so the latest answer is cached.
        """
        key = (transaction.version, closest.person.id)
        cached = self._latest_references.get(expired)
        if cached is not None and cached[0] == key:
            reference = cached[1]
        else:
            reference = with_clarity(transaction, closest.person.id, closest.reference)
            self._latest_references[expired] = (key, reference)
        return closest._replace(reference=reference)


def _with_a_score_moved(best_scores: Floats, old: float, new: float) -> Floats:
    """Replace the score that is nearest to `old` with `new`, and sort again.

    An index knows only the plain score against each template, and may have rounded it.
    """
    moved = best_scores.copy()
    moved[np.abs(moved - old).argmin()] = new
    return np.sort(moved)[::-1]
