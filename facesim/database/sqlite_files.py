"""Preparing the folder of a SQLite gallery, and connecting to its file, even on a read-only disk."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import sqlalchemy as sa

from facesim.errors import GalleryError

DATABASE_FILE = "gallery.db"
# Long enough to wait out another process's import of a million people.
WAIT_FOR_WRITER_SECONDS = 900
_HARMLESS_FILES = ("readme.md", "thumbs.db", "desktop.ini", "lost+found")
_CANNOT_WRITE = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_FULL", "SQLITE_IOERR")


class Connection(sqlite3.Connection):
    obstacle: sqlite3.Error | None = None
    """The error that prevented writing, if any. Such a connection is read-only, and sees no later change."""


def claim(folder: Path) -> None:
    """Create an empty, private database file in a new or empty folder."""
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


def status_of(path: Path) -> os.stat_result | None:
    with suppress(OSError):
        return path.stat()
    return None


def wal_path(path: Path) -> Path:
    """Return the path of a database's write-ahead log (WAL)."""
    return path.with_name(f"{path.name}-wal")


def uri_of(path: PurePath) -> str:
    """Return the path as a URI. SQLite refuses a host there, so a Windows share's server becomes a part of the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def memory_engine() -> sa.Engine:
    return sa.create_engine("sqlite://", creator=lambda: _connect(":memory:"), poolclass=sa.StaticPool)


def file_engine(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        "sqlite://", creator=lambda: _open(path), poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
    )

    @sa.event.listens_for(engine, "checkin")
    def use_only_once(connection: Connection | None, record: Any) -> None:
        # A read-only connection is not reused, because it would never see a later change, such as an erasure.
        if connection and connection.obstacle:
            record.close()

    return engine


def _open(path: Path) -> Connection:
    try:
        return _connect(f"{uri_of(path)}?mode=rw")
    except sqlite3.OperationalError as error:
        # Even a reader needs to write WAL's side files, unless the file is opened as immutable. SQLite then
        # ignores the WAL, so that is only safe while the WAL is empty.
        wal = status_of(wal_path(path))
        wal_has_content = wal is not None and wal.st_size > 0
        if not error.sqlite_errorname.startswith(_CANNOT_WRITE) or wal_has_content:
            raise
        connection = _connect(f"{uri_of(path)}?mode=ro&immutable=1")
        connection.obstacle = error.with_traceback(None)
        return connection


def _connect(address: str) -> Connection:
    connection = sqlite3.connect(
        address,
        timeout=WAIT_FOR_WRITER_SECONDS,
        factory=Connection,
        uri=True,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
