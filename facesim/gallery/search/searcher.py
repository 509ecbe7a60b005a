"""Who is closest to a face. An index only nominates; every score comes from the database's own template."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.gallery.database import Database
from facesim.gallery.database.schema import people
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.people import in_batches
from facesim.gallery.records import Settings
from facesim.gallery.search.index import SearchIndex
from facesim.gallery.search.memory_index import MemoryIndex
from facesim.gallery.search.postgres_index import PostgresIndex
from facesim.matching.candidates import Candidate
from facesim.matching.decision import Comparisons
from facesim.matching.vectors import row_scores

_INDEXES: dict[str, Callable[[Database], SearchIndex]] = {
    "sqlite": MemoryIndex,
    "postgresql": lambda database: PostgresIndex(),
}
_NOMINEES = sa.select(people.c.name, people.c.id, people.c.external_id, people.c.template).where(
    people.c.id.in_(sa.bindparam("ids", expanding=True)),
    people.c.expiry.is_(None) | (people.c.expiry >= sa.bindparam("today")),
)


@dataclass(frozen=True)
class SearchResult:
    rankings: list[list[Candidate]]
    """For each query, best first."""
    people: int
    """How many could have matched."""
    settings: Settings

    def best_comparison(self, query: int) -> Comparisons:
        """One query against the person who is closest to it, ready to be decided."""
        ranking = self.rankings[query]
        return Comparisons(ranking[0].score if ranking else np.nan, self.people)


class Searcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.index = _INDEXES[database.backend.engine.name](database)
        database.before_commit.append(self.index.before_commit)

    def search(
        self, pack: str, embedder: str, queries: Sequence[Floats], top: int, also: Collection[int]
    ) -> SearchResult:
        """At least the best `top` people for each query, and those of `also` who can still be matched."""
        with self.index.turn:
            with self._database.reading() as transaction:
                transaction.check_embedder(pack, embedder)
                matchable = self.index.matchable(transaction)
                rankings = [self._rank(transaction, query, top, also) if matchable else [] for query in queries]
            self.index.save()
        return SearchResult(rankings, matchable, transaction.settings)

    def prepare(self) -> None:
        """Build the index of a large gallery now, so that the next search does not have to."""
        with self.index.turn:
            with self._database.reading() as transaction:
                self.index.matchable(transaction)
            self.index.save()

    def _rank(self, transaction: Transaction, query: Floats, top: int, also: Collection[int]) -> list[Candidate]:
        candidates = []
        for ids in in_batches({*self.index.nominate(transaction, query, top), *also}):
            if rows := transaction.execute(_NOMINEES, {"ids": ids, "today": date.today()}).all():
                scores = row_scores(np.array([row.template for row in rows]), query).tolist()
                candidates += [
                    Candidate(row.name, row.id, row.external_id, score) for row, score in zip(rows, scores, strict=True)
                ]
        candidates.sort(key=lambda candidate: (-candidate.score, candidate.id))
        return [candidate for rank, candidate in enumerate(candidates) if rank < top or candidate.id in also]
