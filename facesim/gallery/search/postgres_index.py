"""The search index of a PostgreSQL gallery. It lives in the database, so any number of machines share it."""

from contextlib import AbstractContextManager, nullcontext
from datetime import date
from statistics import NormalDist
from typing import Any, NamedTuple, cast

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.database import Database
from facesim.database.postgres import PostgresBackend
from facesim.database.schema import IS_MATCHABLE, SKETCHES_TABLE, people
from facesim.database.transaction import Transaction
from facesim.gallery.search import Shortlist, sketches
from facesim.matching.comparisons import COHORT_SIZE
from facesim.person import expired_among

# Up to this size, a scan of every template is quick enough.
APPROXIMATE_FROM = 20_000
_NOMINEES = 300
# Below about 300,000 sketches, starting a parallel worker takes longer than it saves.
_NO_PARALLEL_SCAN_WHILE_SMALL = sa.text("SET LOCAL min_parallel_table_scan_size = '32MB'")
_HAS_A_CLOSE_SKETCH = sa.text(
    f"id = ANY(ARRAY(SELECT person_id FROM {SKETCHES_TABLE} WHERE bits <~> :sketch < :furthest "
    "ORDER BY bits <~> :sketch LIMIT :nominees))"
)
_NEAREST = (
    sa.select(people.c.id, sa.text("template <#> CAST(:query AS vector) AS negated_score"))
    .where(IS_MATCHABLE)
    .order_by(sa.text("negated_score"))
)


class _Counts(NamedTuple):
    """The numbers of matchable people at one revision, on one day."""

    revision: int
    day: date
    current: int
    expired: int


class PostgresIndex:
    def __init__(self, database: Database) -> None:
        self._uses_sketches = cast(PostgresBackend, database.backend).can_compare_bits
        self.lock: AbstractContextManager[Any] = nullcontext()
        self._counts: _Counts | None = None

    def count(self, transaction: Transaction, *, expired: bool) -> int:
        # The cache is read once, because another thread may replace it.
        counts = self._counts
        today = date.today()
        if counts is None or counts.revision != transaction.revision or counts.day != today:
            query = sa.select(sa.func.count(), sa.func.count().filter(expired_among(people.c.expiry, today)))
            total, expired_count = transaction.execute(query.where(IS_MATCHABLE)).one()
            counts = _Counts(transaction.revision, today, current=total - expired_count, expired=expired_count)
            self._counts = counts
        return counts.expired if expired else counts.current

    def nominate(self, transaction: Transaction, query: Floats, top: int, *, expired: bool) -> Shortlist:
        matchable = self.count(transaction, expired=expired)
        nominees = _NOMINEES + top
        is_expired = expired_among(people.c.expiry)
        is_current = people.c.expiry.is_(None) | ~is_expired
        statement = _NEAREST.where(is_expired if expired else is_current)
        values: dict[str, object] = {"query": str(query.tolist())}
        if self._uses_sketches and matchable >= APPROXIMATE_FROM and matchable > nominees:
            statement = statement.where(_HAS_A_CLOSE_SKETCH)
            transaction.execute(_NO_PARALLEL_SCAN_WHILE_SMALL)
            # The bits of unrelated sketches differ like coin tosses, so about `nominees` people are closer than
            # `furthest`. The others need not even be sorted.
            unrelated_distance = NormalDist(sketches.BITS / 2, sketches.BITS**0.5 / 2)
            furthest = round(unrelated_distance.inv_cdf(nominees / matchable))
            values |= {"sketch": sketches.sketches_of(query[None])[0], "nominees": nominees, "furthest": furthest}
        rows = transaction.execute(statement.limit(max(top, 1 + COHORT_SIZE)), values).all()
        best_scores = np.array([-negated_score for _, negated_score in rows[: 1 + COHORT_SIZE]], np.float32)
        return Shortlist([person_id for person_id, _ in rows[:top]], best_scores)

    def before_commit(self, transaction: Transaction) -> None:
        sketches.update(transaction)

    def save(self) -> None:
        """Do nothing: every write has already saved its own sketches."""

    def erase_removed(self) -> None:
        """Do nothing: a sketch is deleted with its person's row."""

    def is_sound(self, transaction: Transaction) -> bool:
        return not self._uses_sketches or sketches.are_sound(transaction)

    def rebuild(self, transaction: Transaction) -> None:
        sketches.update(transaction, everybody=True)
