"""A gallery in PostgreSQL with pgvector, which several machines can share."""

from pathlib import Path

import sqlalchemy as sa

from facesim.errors import GalleryError
from facesim.gallery.database.locks import AdvisoryLocks, Locks
from facesim.gallery.database.schema import SKETCHES_TABLE, metadata

_TABLES = (*metadata.tables, SKETCHES_TABLE)
_MIGRATION_LOCK = 0xFACE


class PostgresBackend:
    folder: Path | None = None

    def __init__(self, url: str) -> None:
        self.engine, self.place = _engine_for(url)

    def begin_reading(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def begin_writing(self, connection: sa.Connection) -> None:
        """The driver begins the transaction, and the lock on the gallery's row of state makes writers take turns."""

    def begin_migration(self, connection: sa.Connection) -> None:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))

    def end_migration(self, connection: sa.Connection) -> None:
        """The lock ends with the transaction."""

    def copy_if_read_only(self) -> bool:
        return False

    def belongs_to_another_program(self, tables: set[str]) -> bool:
        """A database may be shared with other programs, as long as no table's name clashes."""
        return not tables.isdisjoint(_TABLES)

    def locks(self) -> Locks:
        return AdvisoryLocks(self.engine)

    def structural_problems(self, connection: sa.Connection) -> list[str]:
        """PostgreSQL looks after its own pages and keys."""
        return []

    def rebuild_table_indexes(self, connection: sa.Connection) -> None:
        """PostgreSQL looks after its own indexes."""

    def scrub_deleted_rows(self, connection: sa.Connection) -> bool:
        """PostgreSQL's files are the server's own. All that a client can do is free the dead rows for reuse."""
        connection.execution_options(isolation_level="AUTOCOMMIT")
        connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP OFF) {', '.join(_TABLES)}")
        return True


def _engine_for(url: str) -> tuple[sa.Engine, str]:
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
