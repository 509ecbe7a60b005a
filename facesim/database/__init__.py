"""One gallery's database: its format check and its transactions."""

import copy
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from facesim.database.backend import Backend, no_gallery
from facesim.database.postgres import PostgresBackend
from facesim.database.schema import ALL_TABLES, FORMAT_VERSION, VERSION_TABLE
from facesim.database.sqlite import SqliteBackend
from facesim.database.transaction import GalleryState, Transaction
from facesim.errors import DamagedGalleryError, GalleryError
from facesim.roles import LOCAL, Caller

logger = logging.getLogger(__name__)


class _DecodedState(NamedTuple):
    row: object
    state: GalleryState


class _Removals(NamedTuple):
    """The tables that hold whatever was removed up to a revision, and has not been scrubbed yet."""

    generation: int
    revision: int
    tables: frozenset[str]


class Database:
    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        """Open the gallery at `place`: a folder, a PostgreSQL address, or None for a gallery in memory."""
        self.backend: Backend
        if isinstance(place, str) and "://" in place:
            self.backend = PostgresBackend(place)
        else:
            self.backend = SqliteBackend(place, create=create)
        self.place = self.backend.place
        self.before_commit: list[Callable[[Transaction], None]] = []
        """Hooks that are called at the end of every write, inside its transaction."""
        self._reopen_lock = threading.Lock()
        self._last_state: _DecodedState | None = None
        self._own_removals: _Removals | None = None
        try:
            self._check_format(create or place is None)
        except GalleryError:
            self.close()
            raise
        logger.info("Opened the gallery at %s", self.place)

    def close(self) -> None:
        self.backend.engine.dispose()

    @contextmanager
    def reading(self, caller: Caller = LOCAL) -> Iterator[Transaction]:
        """Open a read transaction. It sees one snapshot, whatever others commit meanwhile."""
        generation = self._reopen_if_replaced()
        with self.connection() as connection:
            self.backend.begin_reading(connection)
            yield Transaction(connection, self._state_for_a_read(connection), caller, generation)

    @contextmanager
    def writing(self, timeout: float | None = None, caller: Caller = LOCAL) -> Iterator[Transaction]:
        """Open a write transaction. Writers take turns, and the changes are on the disk when the block ends.

        With `timeout`, it fails after waiting that many seconds for another writer.
        """
        generation = self._reopen_if_replaced()
        with self.connection() as connection:
            self.backend.begin_writing(connection, timeout)
            transaction = Transaction(connection, GalleryState.for_a_write(connection), caller, generation)
            left_from_earlier = self.unscrubbed_tables(transaction)
            yield transaction
            for hook in self.before_commit:
                hook(transaction)
            transaction.save()
            connection.commit()
        if transaction.tables_to_scrub:
            tables = left_from_earlier | transaction.tables_to_scrub
            self._own_removals = _Removals(generation, transaction.state.removed_at, tables)
        if self.backend.is_replaced() or generation != self.backend.generation:
            raise GalleryError(f"The gallery at {self.place} was replaced or deleted while the change was saved.")

    def unscrubbed_tables(self, transaction: Transaction) -> frozenset[str]:
        """Return the tables that may still hold removed data.

        The database records only that an erasure is pending. So after a restart, or a removal by another process, this
        is every table.
        """
        if not transaction.erasure_pending:
            return frozenset()
        own = self._own_removals
        if own and own.generation == transaction.generation and own.revision == transaction.state.removed_at:
            return own.tables
        return ALL_TABLES

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        try:
            with self.backend.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, sa.exc.NoResultFound) as error:
            error_class, cause = _explain_error(error)
            raise error_class(f"Cannot use the gallery at {self.place}: {cause}.") from error

    def _state_for_a_read(self, connection: sa.Connection) -> GalleryState:
        """Return the gallery's state. Decoding it takes half of a short read, so that is done only if it changed."""
        row = self.backend.undecoded_state(connection)
        last = self._last_state
        if row is None or last is None or last.row != row:
            last = _DecodedState(row, GalleryState.read(connection))
            self._last_state = last
        return copy.copy(last.state)

    def _reopen_if_replaced(self) -> int:
        """Reopen the gallery if its files have been replaced, and return the generation of the files in use."""
        with self._reopen_lock:
            if self.backend.is_replaced():
                with self.backend.reopening():
                    self._check_format(create=False)
                logger.warning("The gallery's files were replaced. The new ones are in use now")
            return self.backend.generation

    def _check_format(self, create: bool) -> None:
        """Check the gallery's format, and create or migrate its tables if needed."""
        with self.connection() as connection:
            version = self._version(connection)
            self.backend.check_the_server(connection, is_new=version is None)
        if version == FORMAT_VERSION:
            return
        if version is None and not create:
            raise no_gallery(self.place)
        from facesim.database.migrations import upgrade

        if version is not None and self.backend.copy_if_read_only():
            logger.info("The gallery cannot be written and has format %s, so a copy in memory is used", version)
        logger.info("Bringing the gallery from format %s to format %s", version or "none", FORMAT_VERSION)
        with self.connection() as connection:
            self.backend.begin_migration(connection)
            upgrade(connection)
            connection.commit()
            self.backend.end_migration(connection)

    def _version(self, connection: sa.Connection) -> str | None:
        """Return the gallery's format, or None if the database holds no gallery yet."""
        tables = set(sa.inspect(connection).get_table_names())
        if VERSION_TABLE not in tables:
            if self.backend.belongs_to_another_program(tables):
                raise GalleryError(f"{self.place} is not a facesim gallery: its database belongs to another program.")
            return None
        version = str(connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar_one())
        if not version.isdecimal() or int(version) > int(FORMAT_VERSION):
            raise GalleryError(
                f"The gallery at {self.place} has format {version}, from a newer facesim. Upgrade facesim to open it."
            )
        return version


def _explain_error(error: sa.exc.SQLAlchemyError) -> tuple[type[GalleryError], str]:
    """Return the exception class and the cause to report for a database error."""
    original = getattr(error, "orig", error)
    code = getattr(original, "sqlite_errorname", "")
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or isinstance(error, sa.exc.NoResultFound):
        return DamagedGalleryError, "its database is damaged; restore it from a backup"
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return GalleryError, "the disk is full or failing"
    if code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return GalleryError, "it is read-only, or permission was denied"
    first_line = str(original).strip().partition("\n")[0]
    return GalleryError, first_line.rstrip(".")
