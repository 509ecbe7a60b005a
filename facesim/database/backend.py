"""What differs between the kinds of database that can hold a gallery."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import sqlalchemy as sa

from facesim.database.locks import Locks
from facesim.errors import GalleryError, NoGalleryError


class Backend(ABC):
    """One kind of database. The defaults suit a server, which manages its own files, pages and indexes."""

    engine: sa.Engine
    place: str
    """The gallery's location, safe to display: an address comes without its password."""
    folder: Path | None = None
    """The folder that holds the database's files, if they are facesim's to look after."""
    generation = 0
    """How many times the gallery's files have been replaced since it was opened."""
    queues_writers = True
    """Whether writers that wait get their turns in order."""

    def connect(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.connect()

    def is_replaced(self) -> bool:
        """Return whether the files at the gallery's location are no longer the ones that the connections use."""
        return False

    def reopening(self) -> AbstractContextManager[None]:
        """Connect to the files that are at the location now. If the `with` body fails, `is_replaced` stays true."""
        return nullcontext()

    def check_the_server(self, connection: sa.Connection, *, is_new: bool) -> None:
        """Raise an error if the server lacks something that facesim needs."""

    @abstractmethod
    def begin_reading(self, connection: sa.Connection) -> None: ...

    def undecoded_state(self, connection: sa.Connection) -> object | None:
        """Return the row of the `gallery` table as the driver gives it, or None if it must be queried as usual."""
        return None

    @abstractmethod
    def begin_writing(self, connection: sa.Connection, timeout: float | None) -> None: ...

    @abstractmethod
    def begin_migration(self, connection: sa.Connection) -> None:
        """Keep every other process out until the commit."""

    def end_migration(self, connection: sa.Connection) -> None:
        """Undo what `begin_migration` did to the connection."""

    def copy_if_read_only(self) -> bool:
        """Switch a read-only gallery to a copy in memory, which can be migrated. Return whether that was done."""
        return False

    def belongs_to_another_program(self, tables: set[str]) -> bool:
        """Return whether a database that has these tables, but not facesim's version table, must be left alone."""
        return bool(tables)

    @abstractmethod
    def locks(self) -> Locks: ...

    def structural_problems(self, connection: sa.Connection) -> list[str]:
        return []

    def rebuild_table_indexes(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def scrub_deleted_rows(self, connection: sa.Connection, tables: frozenset[str]) -> bool:
        """Remove what the deleted rows of these tables left in the files. Return False if a reader is in the way."""


def no_gallery(place: object) -> GalleryError:
    return NoGalleryError(f"There is no gallery at {place}. Enroll someone first, or choose one with --gallery.")
