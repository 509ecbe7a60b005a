"""A gallery in PostgreSQL with pgvector, which several machines can share."""

import logging
import re
from typing import Any

import sqlalchemy as sa

from facesim.database.backend import Backend
from facesim.database.locks import AdvisoryLocks, Locks
from facesim.database.schema import SKETCHES_TABLE, metadata
from facesim.errors import GalleryError

_TABLES = (*metadata.tables, SKETCHES_TABLE)
_MIGRATION_LOCK = 0xFACE
_ENCODING_AND_PGVECTOR_VERSION = sa.text(
    "SELECT current_setting('server_encoding'), (SELECT coalesce(installed_version, default_version) "
    "FROM pg_available_extensions WHERE name = 'vector')"
)

logger = logging.getLogger(__name__)


class PostgresBackend(Backend):
    def __init__(self, url: str) -> None:
        self.engine, self.place = _engine_for(url)
        self.can_compare_bits = True
        """Whether the server can compare bit strings, as the search of a large gallery does. It needs pgvector 0.7."""

    def check_the_server(self, connection: sa.Connection, *, is_new: bool) -> None:
        """Check the server's encoding and its version of pgvector.

        An existing gallery still opens on an unsuitable server, with a warning, so that it can be used and exported.
        """
        encoding, pgvector = connection.execute(_ENCODING_AND_PGVECTOR_VERSION).one()
        pgvector_version = [int(part) for part in re.findall(r"\d+", pgvector or "")]
        self.can_compare_bits = pgvector_version >= [0, 7]
        faults = []
        if encoding != "UTF8":
            faults.append(
                f"The database has the encoding {encoding}, and names need UTF8. "
                "Make one with `createdb --encoding UTF8 --template template0`."
            )
        if not self.can_compare_bits:
            installed = f"pgvector {pgvector}" if pgvector else "no pgvector"
            faults.append(
                f"The server has {installed}, and the search of a large "
                "gallery needs 0.7 or later. Install that, and run `ALTER EXTENSION vector UPDATE` if it had another."
            )
        if faults and is_new:
            raise GalleryError(f"Cannot keep a gallery at {self.place}. {' '.join(faults)}")
        for fault in faults:
            logger.warning(fault)

    def begin_reading(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def begin_writing(self, connection: sa.Connection, timeout: float | None) -> None:
        """Set the timeout. Writers take turns by locking the single row of the `gallery` table."""
        if timeout is not None:
            # PostgreSQL would read 0 as no timeout.
            milliseconds = max(round(timeout * 1000), 1)
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = {milliseconds}")

    def begin_migration(self, connection: sa.Connection) -> None:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))

    def belongs_to_another_program(self, tables: set[str]) -> bool:
        """Return whether a table's name clashes with ours. Unrelated tables may share the database."""
        return not tables.isdisjoint(_TABLES)

    def locks(self) -> Locks:
        return AdvisoryLocks(self.engine)

    def scrub_deleted_rows(self, connection: sa.Connection, tables: frozenset[str]) -> bool:
        """Free the dead rows for reuse. The files belong to the server, so a client can do no more.

        Every table is vacuumed, because that costs little for one that has no dead rows.
        """
        connection.execution_options(isolation_level="AUTOCOMMIT")
        connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP OFF) {', '.join(_TABLES)}")
        return True


def _engine_for(url: str) -> tuple[sa.Engine, str]:
    """Return the engine, and the address without its secrets."""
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

        from facesim.database.postgres_driver import Connector
    except ImportError as error:
        raise GalleryError(
            'PostgreSQL needs an extra: in a clone of facesim, run pip install ".[postgres]".'
        ) from error
    engine = sa.create_engine(
        address.set(drivername="postgresql+psycopg"), pool_pre_ping=True, hide_parameters=True, max_overflow=30
    )
    connector = Connector()

    @sa.event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: Any, arguments: Any, parameters: dict[str, Any]) -> object:
        return connector.connect(parameters)

    return engine, address.set(query={}).render_as_string(hide_password=True)
