"""Making removed data leave the files."""

import sqlalchemy as sa

from facesim.disk import PARTIAL_SUFFIX
from facesim.errors import GalleryError
from facesim.gallery.database import Database, postgres
from facesim.gallery.database.sqlite import WAIT_FOR_WRITER_SECONDS
from facesim.gallery.search.memory_index import INDEX_FILE

_WAIT_FOR_READERS_SECONDS = 3


def finish_erasure(database: Database) -> bool:
    """Scrub what earlier removals left behind. False if that has to wait, for a reader or for room on the disk."""
    with database.reading() as transaction:
        if not transaction.erasure_pending:
            return True
    removed_at = transaction.state["removed_at"]
    try:
        _delete_stale_index(database)
        with database.connection() as connection:
            if not (_vacuum_postgres if database.in_postgres else _rewrite_sqlite)(connection):
                return False
        with database.writing() as transaction:
            transaction.state["erased_at"] = max(transaction.state["erased_at"], removed_at)
    except (GalleryError, OSError):
        return False
    return True


def _delete_stale_index(database: Database) -> None:
    if database.folder is None:
        return
    with database.writing() as transaction:
        for leftover in database.folder.glob(f".{INDEX_FILE}.*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        if transaction.state["index_token"] is None:
            (database.folder / INDEX_FILE).unlink(missing_ok=True)


def _rewrite_sqlite(connection: sa.Connection) -> bool:
    # secure_delete misses the copies that page splits leave; only VACUUM reaches those. It goes through the log, so
    # the first checkpoint keeps it from adding a whole database to a log that a reader will not let go of.
    if not _empty_the_log(connection):
        return False
    connection.exec_driver_sql("VACUUM")
    return _empty_the_log(connection)


def _empty_the_log(connection: sa.Connection) -> bool:
    try:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_FOR_READERS_SECONDS * 1000}").close()
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_FOR_WRITER_SECONDS * 1000}").close()


def _vacuum_postgres(connection: sa.Connection) -> bool:
    """PostgreSQL's files are the server's own. All that a client can do is free the dead rows for reuse."""
    connection.execution_options(isolation_level="AUTOCOMMIT")
    connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP OFF) {', '.join(postgres.TABLES)}")
    return True
