"""A recognizer's gallery, opened on first use."""

import os
import threading
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from facesim.arrays import Floats
from facesim.gallery.records import Binding, Sample, Settings
from facesim.packs.catalog import Pack

if TYPE_CHECKING:
    from facesim.gallery.database import Database
    from facesim.gallery.search.searcher import Searcher, SearchResult


class Store:
    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        self._place, self._create = place, create
        self._opened: tuple[Database, Searcher] | None = None
        self._opening = threading.Lock()

    @property
    def database(self) -> "Database":
        return self._open()[0]

    @property
    def searcher(self) -> "Searcher":
        return self._open()[1]

    @property
    def is_open(self) -> bool:
        return self._opened is not None

    def close(self) -> None:
        with self._opening:
            if self._opened:
                self._opened[0].close()
            self._opened = None

    def binding(self) -> Binding | None:
        if self._is_untouched_memory:
            return None
        with self.database.reading() as transaction:
            return transaction.binding

    def settings(self, pack: Pack) -> Settings:
        """Raises `WrongEmbedderError` if the gallery belongs to another pack."""
        if self._is_untouched_memory:
            return Settings()
        with self.database.reading() as transaction:
            transaction.check_embedder(pack.name, pack.embedder_id)
            return transaction.settings

    def sample_with_a_crop(self, pack: Pack) -> Sample | None:
        """The latest one, if the gallery belongs to this pack's embedder."""
        if self._is_untouched_memory:
            return None
        from facesim.gallery import samples

        with self.database.reading() as transaction:
            return samples.latest_with_a_crop(transaction) if transaction.state.embedder == pack.embedder_id else None

    def search(self, pack: Pack, queries: Sequence[Floats], top: int, also: Collection[int] = ()) -> "SearchResult":
        return self.searcher.search(pack.name, pack.embedder_id, queries, top, also)

    @property
    def _is_untouched_memory(self) -> bool:
        """Such a gallery is known to be empty, and opening it would load the database's libraries for nothing."""
        return self._place is None and self._opened is None

    def _open(self) -> tuple["Database", "Searcher"]:
        from facesim.gallery.database import Database
        from facesim.gallery.search.searcher import Searcher

        with self._opening:
            if self._opened is None:
                database = Database(self._place, create=self._create)
                self._opened = database, Searcher(database)
            return self._opened
