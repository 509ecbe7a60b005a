"""What differs between the kinds of database that can hold a gallery."""

from pathlib import Path
from typing import Protocol

import sqlalchemy as sa

from facesim.errors import GalleryError, NoGalleryError
from facesim.gallery.database.locks import Locks


class Backend(Protocol):
    engine: sa.Engine
    place: str
    """Where the gallery is, fit to be shown: an address comes without its password."""
    folder: Path | None
    """The folder that holds the database's files, if they are facesim's to look after."""

    def begin_reading(self, connection: sa.Connection) -> None: ...

    def begin_writing(self, connection: sa.Connection) -> None: ...

    def begin_migration(self, connection: sa.Connection) -> None:
        """Keep every other process out until the commit."""

    def end_migration(self, connection: sa.Connection) -> None:
        """Undo what `begin_migration` did to the connection."""

    def copy_if_read_only(self) -> bool:
        """Where nothing can be written, go on with a copy in memory that can be migrated. Returns whether it did."""

    def belongs_to_another_program(self, tables: set[str]) -> bool:
        """Whether a database with these tables, and without facesim's mark, must be left alone."""

    def locks(self) -> Locks: ...

    def structural_problems(self, connection: sa.Connection) -> list[str]: ...

    def rebuild_table_indexes(self, connection: sa.Connection) -> None: ...

    def scrub_deleted_rows(self, connection: sa.Connection) -> bool:
        """Remove what deleted rows left in the files. Returns False if that has to wait for a reader."""


def no_gallery(place: object) -> GalleryError:
    return NoGalleryError(f"There is no gallery at {place}. Enroll someone first, or choose one with --gallery.")
