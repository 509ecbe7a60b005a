"""What differs between the kinds of database that can hold a gallery."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import sqlalchemy as sa

from facesim.database.locks import Locks
from facesim.errors import GalleryError, NoGalleryError


class Backend(ABC):
    """The defaults suit a server, which looks after its own files, pages and indexes."""

    engine: sa.Engine
    place: str
    """Where the gallery is, fit to be shown: an address comes without its password."""
    folder: Path | None = None
    """The folder that holds the database's files, if they are facesim's to look after."""
    generation = 0
    """How often other files have taken the place of those that were opened."""

    def connect(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.connect()

    def is_replaced(self) -> bool:
        """Whether the open connections no longer lead to what is at the gallery's place."""
        return False

    def reopening(self) -> AbstractContextManager[None]:
        """Connect to what is there now. If the block fails, `is_replaced` stays true."""
        return nullcontext()

    def check_the_server(self, connection: sa.Connection, *, is_new: bool) -> None:
        """Refuse a server that would fail later on."""

    @abstractmethod
    def begin_reading(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def begin_writing(self, connection: sa.Connection, timeout: float | None) -> None: ...

    @abstractmethod
    def begin_migration(self, connection: sa.Connection) -> None:
        """Keep every other process out until the commit."""

    def end_migration(self, connection: sa.Connection) -> None:
        """Undo what `begin_migration` did to the connection."""

    def copy_if_read_only(self) -> bool:
        """Where nothing can be written, go on with a copy in memory that can be migrated. Returns whether it did."""
        return False

    def belongs_to_another_program(self, tables: set[str]) -> bool:
        """Whether a database with these tables, and without facesim's mark, must be left alone."""
        return bool(tables)

    @abstractmethod
    def locks(self) -> Locks: ...

    def structural_problems(self, connection: sa.Connection) -> list[str]:
        return []

    def rebuild_table_indexes(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def scrub_deleted_rows(self, connection: sa.Connection) -> bool:
        """Remove what deleted rows left in the files. Returns False if that has to wait for a reader."""


def no_gallery(place: object) -> GalleryError:
    return NoGalleryError(f"There is no gallery at {place}. Enroll someone first, or choose one with --gallery.")
