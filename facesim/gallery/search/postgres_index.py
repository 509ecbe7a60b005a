"""The search index of a PostgreSQL gallery. It lives in the database, so any number of machines share it."""

from contextlib import AbstractContextManager, nullcontext
from datetime import date
from statistics import NormalDist
from typing import Any

import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.gallery import people
from facesim.gallery.database.schema import SKETCHES_TABLE
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.search import sketches

# Up to this size, a scan of every template is quick enough.
APPROXIMATE_FROM = 20_000
_NOMINEES = 300
# Below about 300,000 sketches, starting a parallel worker takes longer than it saves.
_ALONE_WHILE_SMALL = sa.text("SET LOCAL min_parallel_table_scan_size = '32MB'")
_NEAREST = (
    "SELECT id FROM people WHERE (expiry IS NULL OR expiry >= :today) {} "
    "ORDER BY template <#> CAST(:query AS vector) LIMIT :top"
)
_NEAREST_OF_ALL = sa.text(_NEAREST.format(""))
_NEAREST_OF_SKETCHED = sa.text(
    _NEAREST.format(
        f"AND id = ANY(ARRAY(SELECT person_id FROM {SKETCHES_TABLE} WHERE bits <~> :sketch < :furthest "
        "ORDER BY bits <~> :sketch LIMIT :nominees))"
    )
)


class PostgresIndex:
    def __init__(self) -> None:
        self.turn: AbstractContextManager[Any] = nullcontext()
        self._counted: tuple[int, date, int] | None = None

    def matchable(self, transaction: Transaction) -> int:
        counted, now = self._counted, (transaction.revision, date.today())
        if counted is None or counted[:2] != now:
            counted = self._counted = (*now, people.count(transaction) - people.count(transaction, expired=True))
        return counted[2]

    def nominate(self, transaction: Transaction, query: Floats, top: int) -> list[int]:
        matchable, nominees = self.matchable(transaction), _NOMINEES + top
        values = {"today": date.today(), "query": str(query.tolist()), "top": top}
        if matchable < APPROXIMATE_FROM:
            return list(transaction.execute(_NEAREST_OF_ALL, values).scalars())
        transaction.execute(_ALONE_WHILE_SMALL)
        # Unrelated sketches differ like tossed coins. Whoever is further off than this need not even be sorted.
        furthest = round(NormalDist(sketches.BITS / 2, sketches.BITS**0.5 / 2).inv_cdf(nominees / matchable))
        values |= {"sketch": sketches.sketches_of(query[None])[0], "nominees": nominees, "furthest": furthest}
        return list(transaction.execute(_NEAREST_OF_SKETCHED, values).scalars())

    def before_commit(self, transaction: Transaction) -> None:
        sketches.update(transaction)

    def save(self) -> None:
        """Every write has already saved its own sketches."""

    def erase_removed(self) -> None:
        """A sketch is deleted with its person's row."""

    def is_sound(self, transaction: Transaction) -> bool:
        return sketches.are_sound(transaction)

    def rebuild(self, transaction: Transaction) -> None:
        sketches.update(transaction, everybody=True)
