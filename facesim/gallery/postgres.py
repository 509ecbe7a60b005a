"""What is particular to PostgreSQL: connecting, and searching inside the database."""

from datetime import date

import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.errors import GalleryError
from facesim.gallery import people
from facesim.gallery.state import Transaction

# Up to this size, a scan of every template is quick enough.
APPROXIMATE_FROM = 20_000
_NOMINEES = 200
_WIDEST = 2000  # pgvector indexes no longer vector.
_INDEX = "people_template_hnsw"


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


def needs_index(transaction: Transaction) -> bool:
    missing = transaction.execute(sa.select(sa.func.to_regclass(_INDEX))).scalar() is None
    return missing and people.count(transaction) >= APPROXIMATE_FROM and transaction.state["dimension"] <= _WIDEST


def drop_index(transaction: Transaction) -> None:
    transaction.execute(sa.text(f"DROP INDEX IF EXISTS {_INDEX}"))


def build_index(transaction: Transaction) -> None:
    transaction.execute(sa.text("SET LOCAL maintenance_work_mem = '512MB'"))
    transaction.execute(
        sa.text(
            f"CREATE INDEX IF NOT EXISTS {_INDEX} ON people USING hnsw ({_indexed(transaction)} vector_ip_ops) "
            "WITH (m = 16, ef_construction = 100)"
        )
    )
    transaction.execute(sa.text("ANALYZE people"))


def _indexed(transaction: Transaction) -> str:
    return f"(template::vector({int(transaction.state['dimension'])}))"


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
        approximate = self.matchable(transaction) >= APPROXIMATE_FROM
        if approximate:
            transaction.execute(sa.text(f"SET LOCAL hnsw.ef_search = {_NOMINEES}"))
        # Only the cast expression is indexed, so the plain column is always scanned in full.
        column = _indexed(transaction) if approximate else "template"
        nearest = sa.text(
            "SELECT id FROM people WHERE expiry IS NULL OR expiry >= :today "
            f"ORDER BY {column} <#> CAST(:query AS vector) LIMIT :top"
        )
        values = {"today": date.today(), "query": str(query.tolist()), "top": top}
        return list(transaction.execute(nearest, values).scalars())
