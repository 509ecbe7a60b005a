"""A gallery in SQLite: one durable file that only its owner can read."""

import os
import sqlite3
import time
from pathlib import Path
from typing import cast

import sqlalchemy as sa

from facesim.errors import GalleryError
from facesim.gallery.database.backend import no_gallery
from facesim.gallery.database.locks import FileLocks, Locks

DATABASE_FILE = "gallery.db"
# Long enough to wait out another process's import of a million people.
_WAIT_FOR_WRITER_SECONDS = 900
_WAIT_FOR_READERS_SECONDS = 3
_HARMLESS_FILES = ("readme.md", "thumbs.db", "desktop.ini", "lost+found")


class SqliteBackend:
    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        """Without a `place`, the database is in memory."""
        self.folder = None if place is None else Path(place).expanduser().absolute()
        self.engine = _file_engine(self.folder, create=create) if self.folder else _memory_engine()
        self.place = str(self.folder or "memory")
        self._is_a_copy = False

    def begin_reading(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_writing(self, connection: sa.Connection) -> None:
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
        if self.folder is None or all(os.access(path, os.W_OK) for path in (self.folder, self.folder / DATABASE_FILE)):
            return False
        original, self.engine, self._is_a_copy = self.engine, _memory_engine(), True
        with original.connect() as source, self.engine.connect() as copy:
            cast(sqlite3.Connection, source.connection.driver_connection).backup(
                cast(sqlite3.Connection, copy.connection.driver_connection)
            )
        original.dispose()
        return True

    def belongs_to_another_program(self, tables: set[str]) -> bool:
        return bool(tables)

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


def _empty_the_log(connection: sa.Connection) -> bool:
    try:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_FOR_READERS_SECONDS * 1000}").close()
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_FOR_WRITER_SECONDS * 1000}").close()


def _memory_engine() -> sa.Engine:
    return sa.create_engine("sqlite://", creator=lambda: _connect(":memory:"), poolclass=sa.StaticPool)


def _file_engine(folder: Path, *, create: bool) -> sa.Engine:
    path = folder / DATABASE_FILE
    try:
        if not path.is_file():
            if not create:
                raise no_gallery(folder)
            _claim(folder)
    except OSError as error:
        raise GalleryError(f"Cannot keep a gallery at {folder}: {error.strerror}.") from error
    # Even a reader needs to write WAL's side files, unless it is told that nothing can change.
    frozen = not os.access(folder, os.W_OK) and not path.with_name(f"{DATABASE_FILE}-wal").exists()
    address = f"{path.as_uri()}?{'mode=ro&immutable=1' if frozen else 'mode=rw'}"
    return sa.create_engine(
        "sqlite://", creator=lambda: _connect(address), poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
    )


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


def _claim(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise GalleryError(f"{folder} is a file. A gallery is a folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in sorted(entry.name for entry in folder.iterdir()):
        if not name.startswith((".", DATABASE_FILE)) and name.lower() not in _HARMLESS_FILES:
            raise GalleryError(f"{folder} is not a gallery: it holds {name!r}. Choose an empty or a new folder.")
    # SQLite gives its side files the permissions of the database.
    (folder / DATABASE_FILE).touch(mode=0o600)
    if folder.stat().st_mode & 0o077 and os.name == "posix" and folder.stat().st_uid == os.geteuid():
        folder.chmod(0o700)


def _connect(address: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        address, uri=True, timeout=_WAIT_FOR_WRITER_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
    return connection
