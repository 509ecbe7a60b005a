"""One gallery's database: its format check and its transactions."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from facesim.errors import DamagedGalleryError, GalleryError
from facesim.gallery.database import postgres, sqlite
from facesim.gallery.database.schema import FORMAT_VERSION, VERSION_TABLE
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.search import sketches

_MIGRATION_LOCK = 0xFACE


class Database:
    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        """`place` is a folder, a PostgreSQL address, or None for a gallery in memory."""
        self.folder: Path | None = None
        self.in_postgres = isinstance(place, str) and "://" in place
        # A database in memory has a single connection, which threads must take in turns.
        self._turn: AbstractContextManager[Any] = nullcontext() if place is not None else threading.RLock()
        if place is None:
            self._engine, self.place = sqlite.memory_engine(), "memory"
        elif self.in_postgres:
            self._engine, self.place = postgres.engine_for(str(place))
        else:
            self.folder = Path(place).expanduser().absolute()
            self._engine, self.place = sqlite.file_engine(self.folder, create=create), str(self.folder)
        try:
            self._check_format(create or place is None)
        except GalleryError:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """One consistent view, whatever others commit meanwhile."""
        with self.connection() as connection:
            snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ" if self.in_postgres else "BEGIN"
            connection.exec_driver_sql(snapshot)
            yield Transaction.begin(connection, write=False)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """All or nothing, one writer at a time, and on the disk when the block ends."""
        with self.connection() as connection:
            if not self.in_postgres:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            transaction = Transaction.begin(connection, write=True)
            yield transaction
            if self.in_postgres:
                sketches.follow(transaction)
            transaction.save()
            connection.commit()

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        try:
            with self._turn, self._engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, sa.exc.NoResultFound) as error:
            kind, cause = _explained(error)
            raise kind(f"Cannot use the gallery at {self.place}: {cause}.") from error

    def _check_format(self, create: bool) -> None:
        with self.connection() as connection:
            version = self._version(connection)
            if version == FORMAT_VERSION:
                return
            if version is None and not create:
                raise sqlite.no_gallery(self.place)
            from facesim.gallery.database.migrations import upgrade

            if self.in_postgres:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            else:
                sqlite.enable_wal(connection)
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            upgrade(connection)
            connection.commit()

    def _version(self, connection: sa.Connection) -> str | None:
        tables = set(sa.inspect(connection).get_table_names())
        if VERSION_TABLE not in tables:
            # A PostgreSQL database may be shared with other programs, as long as no table's name clashes.
            if tables & set(postgres.TABLES) if self.in_postgres else tables:
                raise GalleryError(f"{self.place} is not a facesim gallery: its database belongs to another program.")
            return None
        version = str(connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar_one())
        if not version.isdecimal() or int(version) > int(FORMAT_VERSION):
            raise GalleryError(
                f"The gallery at {self.place} has format {version}, from a newer facesim. Upgrade facesim to open it."
            )
        return version


def _explained(error: sa.exc.SQLAlchemyError) -> tuple[type[GalleryError], str]:
    original = getattr(error, "orig", error)
    code = getattr(original, "sqlite_errorname", "")
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or isinstance(error, sa.exc.NoResultFound):
        return DamagedGalleryError, "its database is damaged; restore it from a backup"
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return GalleryError, "the disk is full or failing"
    if code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return GalleryError, "it is read-only, or permission was denied"
    return GalleryError, str(original).strip().partition("\n")[0].rstrip(".")
