"""Who is closest to a face. An index only nominates; every score comes from the database's own template."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.gallery.database import Database
from facesim.gallery.database.schema import people
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.people import in_batches
from facesim.gallery.person import Candidate
from facesim.gallery.records import Reference, Settings
from facesim.gallery.samples import reference_of
from facesim.gallery.search import SearchIndex
from facesim.gallery.search.memory_index import MemoryIndex
from facesim.gallery.search.postgres_index import PostgresIndex
from facesim.matching.comparisons import COHORT_SIZE, Cohort, Comparisons, Traits, highest
from facesim.matching.policy import Policy
from facesim.matching.vectors import row_scores

_INDEXES: dict[str, Callable[[Database], SearchIndex]] = {"sqlite": MemoryIndex, "postgresql": PostgresIndex}
_NOMINEES = sa.select(*people.c["name", "id", "external_id", "template", "expiry", "groups"]).where(
    people.c.id.in_(sa.bindparam("ids", expanding=True)), people.c.photos > 0
)


@dataclass(frozen=True)
class _Ranking:
    candidates: list[Candidate]
    references: list[Reference]
    """What each candidate's score came from."""
    rivals: Floats
    groups: dict[int, tuple[str, ...]]


@dataclass(frozen=True)
class SearchResult:
    _rankings: list[_Ranking]
    people: int
    """How many could have matched."""
    settings: Settings
    version: tuple[int, int]
    expired: "SearchResult | None" = None
    """The same search among the people who have expired, if there are any."""

    def groups(self, query: int) -> dict[int, tuple[str, ...]]:
        """The groups of each candidate, by their id."""
        return self._rankings[query].groups

    @property
    def rankings(self) -> list[list[Candidate]]:
        """For each query, the closest people, the best first."""
        return [ranking.candidates for ranking in self._rankings]

    def closest(self, query: int) -> list[Reference]:
        """The closest current person and the closest expired one, where there are such."""
        return self._rankings[query].references[:1] + (self.expired.closest(query) if self.expired else [])

    def among_the_expired(self, policy: Policy, query: int, probe: Traits) -> Comparisons | None:
        """One query against the closest expired person. Everybody in the gallery is their rival."""
        if self.expired is None or not self.expired.rankings[query]:
            return None
        own, current = self.expired.comparison(policy, query, probe), self._rankings[query]
        people, closest = self.people + self.expired.people, [one.score for one in current.candidates[:1]]
        others = [*(own.rivals.scores[0] if own.rivals else ()), *closest, *current.rivals]
        rivals = highest(np.array(others, np.float32), COHORT_SIZE)
        return replace(own, people=people, rivals=Cohort(rivals[None], people), runner_up=rivals.max(initial=-1))

    def comparison(self, policy: Policy, query: int, probe: Traits, rank: int = 0) -> Comparisons:
        """One query against the person at that place of its ranking, ready to be decided."""
        ranking = self._rankings[query]
        if not ranking.candidates:
            return Comparisons(np.nan, self.people)
        reference, rivals = ranking.references[rank].traits(policy), Cohort(ranking.rivals[None], self.people)
        # Somebody who has expired must not pass as their twin.
        others = [*rivals.best, *(one.score for one in (self.expired.rankings[query] if self.expired else ()))]
        return Comparisons(ranking.candidates[rank].score, self.people, probe, reference, rivals, runner_up=max(others))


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
            settings, results = transaction.settings, []
            for expired, own_top in ((False, top), (True, 1)):
                count = self.index.count(transaction, expired=expired)
                rankings = [self._rank(transaction, query, own_top, also, count, expired) for query in queries]
                results.append(SearchResult(rankings, count, settings, transaction.version))
        self.index.save()
        return replace(results[0], expired=results[1] if results[1].people else None)

    def prepare(self) -> None:
        """Build the index of a large gallery now, so that the next search does not have to."""
        with self.index.lock, self._database.reading() as transaction:
            self.index.count(transaction, expired=False)
        self.index.save()

    def _rank(
        self, transaction: Transaction, query: Floats, top: int, also: Collection[int], matchable: int, expired: bool
    ) -> _Ranking:
        if not matchable:
            return _Ranking([], [], np.empty(0, np.float32), {})
        shortlist, today = self.index.nominate(transaction, query, top, expired=expired), date.today()
        candidates, templates, groups = [], dict[int, Floats](), dict[int, tuple[str, ...]]()
        for ids in in_batches({*shortlist.ids, *also}):
            nominees = transaction.execute(_NOMINEES, {"ids": ids})
            if rows := [row for row in nominees if bool(row.expiry and row.expiry < today) == expired]:
                groups |= {row.id: row.groups for row in rows}
                templates |= {row.id: row.template for row in rows}
                scores = row_scores(np.array([row.template for row in rows]), query).tolist()
                candidates += [
                    Candidate(row.name, row.id, row.external_id, score) for row, score in zip(rows, scores, strict=True)
                ]
        candidates.sort(key=lambda candidate: (-candidate.score, candidate.id))
        candidates = [candidate for rank, candidate in enumerate(candidates) if rank < top or candidate.id in also]
        references = [Reference(templates[candidate.id]) for candidate in candidates]
        if candidates:
            # The decision asks how clear the closest person's photos were, and a camera asks that for every frame.
            key, latest = (transaction.version, candidates[0].id), self._latest_references.get(expired)
            if latest is None or latest[0] != key:
                latest = self._latest_references[expired] = (
                    key,
                    reference_of(transaction, key[1], references[0].template),
                )
            references[0] = latest[1]
        return _Ranking(candidates, references, shortlist.best_scores[1:], groups)
