"""What is particular to PostgreSQL: connecting, and searching inside the database."""

from datetime import date
from statistics import NormalDist

import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.errors import GalleryError
from facesim.gallery import people
from facesim.gallery.database.schema import metadata
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.search import sketches

TABLES = (*metadata.tables, sketches.TABLE)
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
        f"AND id = ANY(ARRAY(SELECT person_id FROM {sketches.TABLE} WHERE bits <~> :sketch < :furthest "
        "ORDER BY bits <~> :sketch LIMIT :nominees))"
    )
)


def engine_for(url: str) -> tuple[sa.Engine, str]:
    """The engine, and the address without its secrets."""
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        address = None
    # An unescaped @ in a password would leave the rest of it in the host's name, and so in messages.
    if address is None or address.get_backend_name() not in ("postgresql", "postgres") or "@" in (address.host or ""):
        raise GalleryError(
            "A gallery is a folder or postgresql://USER:PASSWORD@HOST/DATABASE, with an @ in the password as %40."
        )
    try:
        import pgvector  # noqa: F401

        engine = sa.create_engine(
            address.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            hide_parameters=True,
            max_overflow=30,
            connect_args={"connect_timeout": 3, "tcp_user_timeout": 10_000},
        )
    except ImportError as error:
        raise GalleryError(
            'PostgreSQL needs an extra: in a clone of facesim, run pip install ".[postgres]".'
        ) from error
    return engine, address.set(query={}).render_as_string(hide_password=True)


class DatabaseIndex:
    """Holds nothing but a count, so any number of machines see the same gallery."""

    def __init__(self) -> None:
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
