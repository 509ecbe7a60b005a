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
from facesim.gallery.records import Reference, Settings
from facesim.gallery.samples import reference_of
from facesim.gallery.search.index import SearchIndex
from facesim.gallery.search.memory_index import MemoryIndex
from facesim.gallery.search.postgres_index import PostgresIndex
from facesim.matching.allowances import has_enough_rivals
from facesim.matching.candidates import Candidate
from facesim.matching.comparisons import Comparisons, Rivals, Traits
from facesim.matching.policy import Policy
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
class _Ranking:
    candidates: list[Candidate]
    references: list[Reference]
    """What each candidate's score came from."""
    rivals: Floats


@dataclass(frozen=True)
class SearchResult:
    _rankings: list[_Ranking]
    people: int
    """How many could have matched."""
    settings: Settings

    @property
    def rankings(self) -> list[list[Candidate]]:
        """For each query, the closest people, the best first."""
        return [ranking.candidates for ranking in self._rankings]

    def closest_is_obscured(self, query: int) -> bool:
        return any(reference.obscured for reference in self._rankings[query].references[:1])

    def comparison(self, policy: Policy, query: int, probe: Traits, rank: int = 0) -> Comparisons:
        """One query against the person at that place of its ranking, ready to be decided."""
        ranking = self._rankings[query]
        if not ranking.candidates:
            return Comparisons(np.nan, self.people)
        reference, rivals = ranking.references[rank].traits(policy), Rivals(ranking.rivals[None], self.people)
        return Comparisons(ranking.candidates[rank].score, self.people, probe, reference, rivals)


class Searcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.index = _INDEXES[database.backend.engine.name](database)
        self._latest_reference: tuple[tuple[int, int], Reference] | None = None
        database.before_commit.append(self.index.before_commit)

    def search(
        self, pack: str, embedder: str, queries: Sequence[Floats], top: int, also: Collection[int]
    ) -> SearchResult:
        """At least the best `top` people for each query, and those of `also` who can still be matched."""
        with self.index.turn:
            with self._database.reading() as transaction:
                transaction.check_embedder(pack, embedder)
                matchable = self.index.matchable(transaction)
                rankings = [self._rank(transaction, query, top, also, matchable) for query in queries]
            self.index.save()
        return SearchResult(rankings, matchable, transaction.settings)

    def prepare(self) -> None:
        """Build the index of a large gallery now, so that the next search does not have to."""
        with self.index.turn:
            with self._database.reading() as transaction:
                self.index.matchable(transaction)
            self.index.save()

    def _rank(
        self, transaction: Transaction, query: Floats, top: int, also: Collection[int], matchable: int
    ) -> _Ranking:
        if not matchable:
            return _Ranking([], [], np.empty(0, np.float32))
        shortlist, candidates, templates = self.index.nominate(transaction, query, top), [], dict[int, Floats]()
        for ids in in_batches({*shortlist.ids, *also}):
            if rows := transaction.execute(_NOMINEES, {"ids": ids, "today": date.today()}).all():
                templates |= {row.id: row.template for row in rows}
                scores = row_scores(np.array([row.template for row in rows]), query).tolist()
                candidates += [
                    Candidate(row.name, row.id, row.external_id, score) for row, score in zip(rows, scores, strict=True)
                ]
        candidates.sort(key=lambda candidate: (-candidate.score, candidate.id))
        candidates = [candidate for rank, candidate in enumerate(candidates) if rank < top or candidate.id in also]
        references = [Reference(templates[candidate.id]) for candidate in candidates]
        if candidates and not has_enough_rivals(matchable):
            # Only a decision without rivals asks how clear the enrolled photos were. A camera asks for every frame.
            key, latest = (transaction.revision, candidates[0].id), self._latest_reference
            if latest is None or latest[0] != key:
                latest = self._latest_reference = key, reference_of(transaction, key[1], references[0].template)
            references[0] = latest[1]
        return _Ranking(candidates, references, shortlist.best_scores[1:])
