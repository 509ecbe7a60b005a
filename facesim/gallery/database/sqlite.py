"""Opening a gallery's SQLite file, durably and for its owner alone."""

import os
import sqlite3
import time
from pathlib import Path

import sqlalchemy as sa

from facesim.errors import GalleryError

DATABASE_FILE = "gallery.db"
# Long enough to wait out another process's import of a million people.
WAIT_FOR_WRITER_SECONDS = 900
_HARMLESS_FILES = ("readme.md", "thumbs.db", "desktop.ini", "lost+found")


def no_gallery(place: object) -> GalleryError:
    return GalleryError(f"There is no gallery at {place}. Enroll someone first, or choose one with --gallery.")


def memory_engine() -> sa.Engine:
    return sa.create_engine("sqlite://", creator=lambda: _connect(":memory:"), poolclass=sa.StaticPool)


def file_engine(folder: Path, *, create: bool) -> sa.Engine:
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


def enable_wal(connection: sa.Connection) -> None:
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
        address, uri=True, timeout=WAIT_FOR_WRITER_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
    return connection
