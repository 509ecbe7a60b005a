"""Finding who is closest to a face. An index only nominates people; every score comes from the stored template."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facesim.arrays import Floats
from facesim.database import Database
from facesim.database.transaction import Transaction
from facesim.gallery.sample import Reference
from facesim.gallery.search import SearchIndex
from facesim.gallery.search.memory_index import MemoryIndex
from facesim.gallery.search.nominees import NomineeCache
from facesim.gallery.search.postgres_index import PostgresIndex
from facesim.matching.vectors import row_scores
from facesim.person import Person, has_expired
from facesim.settings import Settings

_INDEXES: dict[str, Callable[[Database], SearchIndex]] = {"sqlite": MemoryIndex, "postgresql": PostgresIndex}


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
        self._cache: NomineeCache | None = None
        database.before_commit.append(self.index.before_commit)

    def search(
        self, pack: str, embedder: str, queries: Sequence[Floats], top: int, also: Collection[int], scale: float
    ) -> SearchResult:
        """Find the best `top` people for each query, and also score those in `also` who are still in the gallery.

        `scale` is the pack's.
        """
        with self.index.lock, self._database.reading() as transaction:
            transaction.check_embedder(pack, embedder)
            cache = self._cache_for(transaction)
            search = _Search(self.index, transaction, cache, also, scale)
            current_count = self.index.count(transaction, expired=False)
            expired_count = self.index.count(transaction, expired=True)
            current = [search.rank(query, top, current_count, expired=False) for query in queries]
            expired = [search.rank(query, 1, expired_count, expired=True) for query in queries]
        self.index.save()
        return SearchResult(current, expired, current_count, cache.settings, transaction.version)

    def prepare(self) -> None:
        """Build the index of a large gallery now, so that the next search does not have to."""
        with self.index.lock, self._database.reading() as transaction:
            self.index.count(transaction, expired=False)
        self.index.save()

    def _cache_for(self, transaction: Transaction) -> NomineeCache:
        cache = self._cache
        if cache is None or not cache.serves(transaction):
            cache = NomineeCache(transaction)
            self._cache = cache
        return cache


@dataclass(frozen=True)
class _Search:
    """What all queries of one search share."""

    index: SearchIndex
    transaction: Transaction
    cache: NomineeCache
    also: Collection[int]
    scale: float

    def rank(self, query: Floats, top: int, count: int, *, expired: bool) -> Ranking:
        """Rank the `count` people who have expired, or those who have not."""
        if not count:
            return Ranking([], np.empty(0, np.float32), 0)
        # At least two are nominated, because learned photos can make the first two change places.
        shortlist = self.index.nominate(self.transaction, query, max(top, 2), expired=expired)
        best_scores = shortlist.best_scores
        nominees = self.cache.nominees(self.transaction, {*shortlist.ids, *self.also})
        nominees = [nominee for nominee in nominees if has_expired(nominee.person.expiry) == expired]
        if not nominees:
            return Ranking([], best_scores[1:], count)

        templates = np.array([nominee.reference.template for nominee in nominees])
        template_scores = row_scores(templates, query).tolist()
        found: list[Neighbour] = []
        for (person, reference), template_score in zip(nominees, template_scores, strict=True):
            score = template_score if reference.anchor is None else reference.score(query, self.scale)
            if score != template_score and person.id in shortlist.ids:
                best_scores = _with_a_score_moved(best_scores, template_score, score)
            found.append(Neighbour(person, score, reference))

        found.sort(key=lambda neighbour: (-neighbour.score, neighbour.person.id))
        found = [neighbour for rank, neighbour in enumerate(found) if rank < top or neighbour.person.id in self.also]
        closest = found[0]
        found[0] = closest._replace(reference=self.cache.with_clarity(self.transaction, closest.person.id))
        return Ranking(found, best_scores[1:], count)


def _with_a_score_moved(best_scores: Floats, old: float, new: float) -> Floats:
    """Replace the score that is nearest to `old` with `new`, and sort again.

    An index knows only the plain score against each template, and may have rounded it.
    """
    moved = best_scores.copy()
    moved[np.abs(moved - old).argmin()] = new
    return np.sort(moved)[::-1]
