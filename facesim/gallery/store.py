"""A recognizer's gallery, opened on first use."""

import copy
import os
import threading
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Self

from facesim.arrays import Floats
from facesim.gallery.callers import LOCAL, Caller
from facesim.gallery.records import Binding, Sample, Settings
from facesim.packs.catalog import Pack

if TYPE_CHECKING:
    from facesim.gallery.cameras import Door
    from facesim.gallery.database import Database
    from facesim.gallery.search.searcher import Searcher, SearchResult


class _Opening:
    """What all callers' views of a store share."""

    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        self.place, self._create = place, create
        self.opened: tuple[Database, Searcher] | None = None
        self._lock = threading.Lock()

    def open(self) -> tuple["Database", "Searcher"]:
        from facesim.gallery.database import Database
        from facesim.gallery.search.searcher import Searcher

        with self._lock:
            if self.opened is None:
                database = Database(self.place, create=self._create)
                self.opened = database, Searcher(database)
            return self.opened

    def close(self) -> None:
        with self._lock:
            if self.opened:
                self.opened[0].close()
            self.opened = None


class Store:
    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        self._opening, self.caller = _Opening(place, create=create), LOCAL

    def acting_for(self, caller: Caller) -> Self:
        view = copy.copy(self)
        view.caller = caller
        return view

    @property
    def database(self) -> "Database":
        return self._opening.open()[0].acting_for(self.caller)

    @property
    def searcher(self) -> "Searcher":
        return self._opening.open()[1]

    @property
    def is_open(self) -> bool:
        return self._opening.opened is not None

    def close(self) -> None:
        self._opening.close()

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

    def door(self, camera: str | None) -> "Door":
        from facesim.gallery import cameras

        with self.database.reading() as transaction:
            return cameras.door(transaction, camera)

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
        return self._opening.place is None and not self.is_open
