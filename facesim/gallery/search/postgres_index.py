"""The search index of a PostgreSQL gallery. It lives in the database, so any number of machines share it."""

from contextlib import AbstractContextManager, nullcontext
from datetime import date
from statistics import NormalDist
from typing import Any, cast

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
_ALONE_WHILE_SMALL = sa.text("SET LOCAL min_parallel_table_scan_size = '32MB'")
_SKETCHED = sa.text(
    f"id = ANY(ARRAY(SELECT person_id FROM {SKETCHES_TABLE} WHERE bits <~> :sketch < :furthest "
    "ORDER BY bits <~> :sketch LIMIT :nominees))"
)
_NEAREST = (
    sa.select(people.c.id, sa.text("template <#> CAST(:query AS vector) AS negated_score"))
    .where(IS_MATCHABLE)
    .order_by(sa.text("negated_score"))
)


class PostgresIndex:
    def __init__(self, database: Database) -> None:
        self._uses_sketches = cast(PostgresBackend, database.backend).can_compare_bits
        self.lock: AbstractContextManager[Any] = nullcontext()
        self._counted: tuple[int, date, int, int] | None = None

    def count(self, transaction: Transaction, *, expired: bool) -> int:
        counted, now = self._counted, (transaction.revision, date.today())
        if counted is None or counted[:2] != now:
            counts = sa.select(sa.func.count(), sa.func.count().filter(expired_among(people.c.expiry, now[1])))
            with_a_photo, lapsed = transaction.execute(counts.where(IS_MATCHABLE)).one()
            counted = self._counted = (*now, with_a_photo - lapsed, lapsed)
        return counted[3] if expired else counted[2]

    def nominate(self, transaction: Transaction, query: Floats, top: int, *, expired: bool) -> Shortlist:
        matchable, nominees = self.count(transaction, expired=expired), _NOMINEES + top
        sketched = self._uses_sketches and matchable >= APPROXIMATE_FROM and matchable > nominees
        lapsed = expired_among(people.c.expiry)
        statement = _NEAREST.where(lapsed if expired else people.c.expiry.is_(None) | ~lapsed)
        values: dict[str, object] = {"query": str(query.tolist())}
        if sketched:
            statement = statement.where(_SKETCHED)
            transaction.execute(_ALONE_WHILE_SMALL)
            # Unrelated sketches differ like tossed coins. Whoever is further off than this need not even be sorted.
            furthest = round(NormalDist(sketches.BITS / 2, sketches.BITS**0.5 / 2).inv_cdf(nominees / matchable))
            values |= {"sketch": sketches.sketches_of(query[None])[0], "nominees": nominees, "furthest": furthest}
        rows = transaction.execute(statement.limit(max(top, 1 + COHORT_SIZE)), values).all()
        best_scores = np.array([-negated_score for _, negated_score in rows[: 1 + COHORT_SIZE]], np.float32)
        return Shortlist([id for id, _ in rows[:top]], best_scores)

    def before_commit(self, transaction: Transaction) -> None:
        sketches.update(transaction)

    def save(self) -> None:
        """Every write has already saved its own sketches."""

    def erase_removed(self) -> None:
        """A sketch is deleted with its person's row."""

    def is_sound(self, transaction: Transaction) -> bool:
        return not self._uses_sketches or sketches.are_sound(transaction)

    def rebuild(self, transaction: Transaction) -> None:
        sketches.update(transaction, everybody=True)
