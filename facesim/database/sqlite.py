"""A gallery in SQLite: one durable file that only its owner can read."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import cast

import sqlalchemy as sa

from facesim.database import sqlite_files
from facesim.database.backend import Backend, no_gallery
from facesim.database.locks import FileLocks, Locks
from facesim.database.sqlite_files import DATABASE_FILE, WAIT_FOR_WRITER_SECONDS, log_of, status_of
from facesim.errors import GalleryError

_WAIT_FOR_READERS_SECONDS = 3
# A file that is still being copied must not be opened, because SQLite would write to it.
_AT_REST_SECONDS = 0.3


class SqliteBackend(Backend):
    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        """Without a `place`, the database is in memory."""
        self.folder = None if place is None else Path(place).expanduser().absolute()
        self.place, self.generation = str(self.folder or "memory"), 0
        self._path, self._is_a_copy = self.folder and _database_in(self.folder, create=create), False
        self._opened: object = self._identity()
        self.engine = sqlite_files.file_engine(self._path) if self._path else sqlite_files.memory_engine()
        self._lock = threading.RLock()

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        # A database in memory has a single connection, which threads must take in turns.
        engine = self.engine
        with self._lock if isinstance(engine.pool, sa.StaticPool) else nullcontext(), engine.connect() as connection:
            yield connection

    def is_replaced(self) -> bool:
        return self._identity() != self._opened

    @contextmanager
    def reopening(self) -> Iterator[None]:
        assert self._path
        was_a_copy, self._is_a_copy, self._opened = self._is_a_copy, False, object()
        with self._lock:
            self.engine.dispose()
        if (status := status_of(self._path)) is None:
            raise GalleryError(f"The gallery at {self.place} is gone. Put its files or a copy of them back.")
        if not was_a_copy and abs(time.time() - status.st_ctime) < _AT_REST_SECONDS:
            raise GalleryError(f"The gallery at {self.place} is being replaced. Try again in a moment.")
        self.engine, self.generation = sqlite_files.file_engine(self._path), self.generation + 1
        identity = self._identity()
        yield
        if not self._is_a_copy:
            self._opened = identity

    def _identity(self) -> object:
        """Which file is at the gallery's place. A copy in memory is outdated by any change to it, too."""
        if self._path is None or (file := status_of(self._path)) is None:
            return None
        watched = (file, status_of(log_of(self._path))) if self._is_a_copy else ()
        return file.st_dev, file.st_ino, [one and (one.st_size, one.st_mtime_ns) for one in watched]

    def begin_reading(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_writing(self, connection: sa.Connection, timeout: float | None = None) -> None:
        if obstacle := _driver_of(connection).obstacle:
            raise sa.exc.OperationalError(None, None, obstacle)
        with nullcontext() if timeout is None else _waiting_at_most(connection, timeout):
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    def begin_migration(self, connection: sa.Connection) -> None:
        _enable_wal(connection)
        # SQLite alters a table by copying it, and dropping the old one would otherwise delete every person's photos.
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        self.begin_writing(connection)

    def end_migration(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")
        if self._is_a_copy:
            connection.exec_driver_sql("PRAGMA query_only = ON")

    def copy_if_read_only(self) -> bool:
        if self._path is None:
            return False
        original = self.engine
        with original.connect() as source:
            is_permitted = all(os.access(path, os.W_OK) for path in (self._path.parent, self._path))
            if is_permitted and not _driver_of(source).obstacle:
                return False
            self.engine, self._is_a_copy = sqlite_files.memory_engine(), True
            identity = self._identity()
            with self.engine.connect() as copy:
                _driver_of(source).backup(_driver_of(copy))
        original.dispose()
        self._opened = identity
        return True

    def locks(self) -> Locks:
        return FileLocks(self.folder)

    def structural_problems(self, connection: sa.Connection) -> list[str]:
        verdicts = connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars()
        damage = [f"The database is damaged: {' '.join(one.split())[:200]}." for one in verdicts if one != "ok"]
        with_orphans = sorted(set(connection.exec_driver_sql("PRAGMA foreign_key_check").scalars()))
        return damage + [f"The table {table} has rows that belong to nobody." for table in with_orphans]

    def rebuild_table_indexes(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("REINDEX")

    def scrub_deleted_rows(self, connection: sa.Connection) -> bool:
        # secure_delete misses the copies that page splits leave; only VACUUM reaches those. It goes through the log,
        # so the first checkpoint keeps it from adding a whole database to a log that a reader will not let go of.
        if not _empty_the_log(connection):
            return False
        connection.exec_driver_sql("VACUUM")
        return _empty_the_log(connection)


def _database_in(folder: Path, *, create: bool) -> Path:
    path = folder / DATABASE_FILE
    try:
        if not path.is_file():
            if not create:
                raise no_gallery(folder)
            sqlite_files.claim(folder)
    except OSError as error:
        raise GalleryError(f"Cannot keep a gallery at {folder}: {error.strerror}.") from error
    return path


def _driver_of(connection: sa.Connection) -> sqlite_files.Connection:
    return cast(sqlite_files.Connection, connection.connection.driver_connection)


@contextmanager
def _waiting_at_most(connection: sa.Connection, seconds: float) -> Iterator[None]:
    driver = _driver_of(connection)
    driver.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}").close()
    try:
        yield
    finally:
        driver.execute(f"PRAGMA busy_timeout = {WAIT_FOR_WRITER_SECONDS * 1000}").close()


def _empty_the_log(connection: sa.Connection) -> bool:
    with _waiting_at_most(connection, _WAIT_FOR_READERS_SECONDS):
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]


def _enable_wal(connection: sa.Connection) -> None:
    """WAL lets cameras read while somebody writes. SQLite does not wait for a lock on this one statement."""
    for _ in range(200):
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except sa.exc.OperationalError as error:
            if "locked" not in str(error.orig):
                raise
            time.sleep(0.05)
    raise GalleryError("Another program keeps the new gallery locked.")
