"""A gallery in SQLite: one durable file that only its owner can read."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import cast

import sqlalchemy as sa

from facesim.database import sqlite_files, sqlite_rewriting
from facesim.database.backend import Backend, no_gallery
from facesim.database.locks import FileLocks, Locks
from facesim.database.sqlite_files import DATABASE_FILE, WAIT_FOR_WRITER_SECONDS, status_of, wal_path
from facesim.errors import GalleryError

_WAIT_FOR_READERS_SECONDS = 3
# A file that is still being copied must not be opened, because SQLite would write to it.
_AT_REST_SECONDS = 0.3


class SqliteBackend(Backend):
    queues_writers = False

    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        """Open the database in the folder `place`, or in memory if that is None."""
        self.folder = None if place is None else Path(place).expanduser().absolute()
        self.place = str(self.folder or "memory")
        self.generation = 0
        self._path = _database_in(self.folder, create=create) if self.folder else None
        self._is_a_copy = False
        self._opened_identity: object = self._identity()
        self.engine = sqlite_files.file_engine(self._path) if self._path else sqlite_files.memory_engine()
        self._lock = threading.RLock()

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        engine = self.engine
        # A database in memory has a single connection, which threads must take in turns.
        lock = self._lock if isinstance(engine.pool, sa.StaticPool) else nullcontext()
        with lock, engine.connect() as connection:
            yield connection

    def is_replaced(self) -> bool:
        return self._identity() != self._opened_identity

    @contextmanager
    def reopening(self) -> Iterator[None]:
        assert self._path
        was_a_copy = self._is_a_copy
        self._is_a_copy = False
        # This equals no file's identity, so `is_replaced` stays true until the reopening has succeeded.
        self._opened_identity = object()
        with self._lock:
            self.engine.dispose()
        status = status_of(self._path)
        if status is None:
            raise GalleryError(f"The gallery at {self.place} is gone. Put its files or a copy of them back.")
        if not was_a_copy and abs(time.time() - status.st_ctime) < _AT_REST_SECONDS:
            raise GalleryError(f"The gallery at {self.place} is being replaced. Try again in a moment.")
        self.engine = sqlite_files.file_engine(self._path)
        self.generation += 1
        identity = self._identity()
        yield
        if not self._is_a_copy:
            self._opened_identity = identity

    def _identity(self) -> object:
        """Return a value that identifies the file at the gallery's location.

        For a copy in memory, the value also changes when the file or its WAL does, because that outdates the copy.
        """
        if self._path is None:
            return None
        file = status_of(self._path)
        if file is None:
            return None
        versions = []
        if self._is_a_copy:
            for status in (file, status_of(wal_path(self._path))):
                versions.append((status.st_size, status.st_mtime_ns) if status else None)
        return file.st_dev, file.st_ino, versions

    def begin_reading(self, connection: sa.Connection) -> None:
        # BEGIN touches no file and cannot fail. It goes straight to the driver, because SQLAlchemy is much slower.
        _driver_of(connection).execute("BEGIN")

    def undecoded_state(self, connection: sa.Connection) -> object | None:
        try:
            return _driver_of(connection).execute("SELECT * FROM gallery").fetchall()
        except sqlite3.Error:
            # The ordinary read that follows fails too, and says why.
            return None

    def begin_writing(self, connection: sa.Connection, timeout: float | None = None) -> None:
        if obstacle := _driver_of(connection).obstacle:
            raise sa.exc.OperationalError(None, None, obstacle)
        time_limit = nullcontext() if timeout is None else _waiting_at_most(connection, timeout)
        with time_limit:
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
            self.engine = sqlite_files.memory_engine()
            self._is_a_copy = True
            identity = self._identity()
            with self.engine.connect() as copy:
                _driver_of(source).backup(_driver_of(copy))
        original.dispose()
        self._opened_identity = identity
        return True

    def locks(self) -> Locks:
        return FileLocks(self.folder)

    def structural_problems(self, connection: sa.Connection) -> list[str]:
        problems = []
        for verdict in connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars():
            if verdict != "ok":
                single_line = " ".join(verdict.split())
                problems.append(f"The database is damaged: {single_line[:200]}.")
        tables_with_orphans = set(connection.exec_driver_sql("PRAGMA foreign_key_check").scalars())
        for table in sorted(tables_with_orphans):
            problems.append(f"The table {table} has rows that belong to nobody.")
        return problems

    def rebuild_table_indexes(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("REINDEX")

    def scrub_deleted_rows(self, connection: sa.Connection, tables: frozenset[str]) -> bool:
        if self._path is None:
            # A gallery in memory has no files.
            return True
        # A rewrite goes through the WAL, so the first checkpoint keeps it from adding a whole database to a WAL that a
        # reader still holds.
        if not _truncate_wal(connection):
            return False
        sqlite_rewriting.rewrite(connection, tables)
        return _truncate_wal(connection)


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


def _truncate_wal(connection: sa.Connection) -> bool:
    """Checkpoint and empty the WAL. Return False if a reader prevents that."""
    deadline = time.monotonic() + _WAIT_FOR_READERS_SECONDS
    while True:
        with _waiting_at_most(connection, max(deadline - time.monotonic(), 0)):
            is_blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
        if not is_blocked or time.monotonic() >= deadline:
            return not is_blocked
        # SQLite waits for readers, but not for another checkpoint, such as the one that follows a camera's write.
        time.sleep(0.02)


def _enable_wal(connection: sa.Connection) -> None:
    """Turn on WAL, which lets cameras read while somebody writes.

    SQLite does not wait for a lock on this statement, so it is retried here.
    """
    for _ in range(200):
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except sa.exc.OperationalError as error:
            if "locked" not in str(error.orig):
                raise
            time.sleep(0.05)
    raise GalleryError("Another program keeps the new gallery locked.")
