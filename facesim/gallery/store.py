"""A gallery as one caller uses it. Its writes hold the caller to their role, and finish any erasure by themselves."""

import logging
import os
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from facesim.arrays import Floats
from facesim.errors import GalleryError
from facesim.gallery.sample import Sample
from facesim.roles import LOCAL, Caller
from facesim.settings import Binding, Settings

if TYPE_CHECKING:
    from facesim.database import Database
    from facesim.database.locks import Locks
    from facesim.database.transaction import Transaction
    from facesim.gallery.search.searcher import Searcher, SearchResult

T = TypeVar("T")

logger = logging.getLogger(__name__)


class NamedEmbedder(Protocol):
    """All that the gallery knows of a pack."""

    @property
    def name(self) -> str: ...

    @property
    def embedder_id(self) -> str: ...


class LazyGallery:
    """What all callers share. It opens on first use, so that a command without a gallery loads no database."""

    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        self._place, self._create, self._lock = place, create, threading.Lock()
        self._opened: tuple[Database, Searcher] | None = None
        self._shared: dict[type, Any] = {}

    def shared(self, kind: type[T]) -> T:
        """Return the one object of this class that belongs to this gallery, and make it on first use.

        An application on top of the core keeps its state here, so that all callers in the process see the same.
        """
        if kind not in self._shared:
            # If two threads get here at once, both go on with the object that was stored first.
            self._shared.setdefault(kind, kind())
        return cast(T, self._shared[kind])

    @property
    def is_open(self) -> bool:
        return self._opened is not None

    @property
    def is_known_to_be_empty(self) -> bool:
        return self._place is None and not self.is_open

    def open(self) -> tuple["Database", "Searcher"]:
        from facesim.database import Database
        from facesim.gallery.search.searcher import Searcher

        with self._lock:
            if self._opened is None:
                database = Database(self._place, create=self._create)
                self._opened = database, Searcher(database)
            return self._opened

    def close(self) -> None:
        with self._lock:
            if self._opened:
                self._opened[0].close()
            self._opened = None


@dataclass(frozen=True)
class Store:
    gallery: LazyGallery
    caller: Caller = LOCAL
    is_in_bulk: bool = False

    @property
    def database(self) -> "Database":
        return self.gallery.open()[0]

    @property
    def searcher(self) -> "Searcher":
        return self.gallery.open()[1]

    def reading(self) -> AbstractContextManager["Transaction"]:
        return self.database.reading(self.caller)

    @contextmanager
    def writing(self, timeout: float | None = None) -> Iterator["Transaction"]:
        with self.database.writing(timeout, self.caller) as transaction:
            yield transaction
        if transaction.erasure_pending and transaction.is_a_change and not self.is_in_bulk:
            self.finish_erasure()

    @contextmanager
    def in_bulk(self) -> Iterator["Store"]:
        """For many writes in a row. Scrubbing rewrites the whole file, so it is done once, after the last."""
        yield replace(self, is_in_bulk=True)
        if self.gallery.is_open:
            self.finish_erasure()

    def finish_erasure(self) -> None:
        """Scrub what removals left behind. If a reader or a full disk is in the way, the erasure stays pending."""
        with self.reading() as transaction:
            if not transaction.erasure_pending:
                return
        removed_at = transaction.state.removed_at
        try:
            self.searcher.index.erase_removed()
            with self.database.connection() as connection:
                if not self.database.backend.scrub_deleted_rows(connection):
                    logger.info("The erasure waits for a reader to let go of the files")
                    return
            with self.writing() as transaction:
                transaction.state.erased_at = max(transaction.state.erased_at, removed_at)
        except (GalleryError, OSError) as error:
            logger.info("The erasure has to wait: %s", error)
        else:
            logger.info("Erased the removed data from the files")

    def locks(self) -> "Locks":
        return self.database.backend.locks()

    def binding(self) -> Binding | None:
        if self.gallery.is_known_to_be_empty:
            return None
        with self.reading() as transaction:
            return transaction.binding

    def settings(self, pack: NamedEmbedder) -> Settings:
        """Raises `WrongEmbedderError` if the gallery belongs to another pack."""
        if self.gallery.is_known_to_be_empty:
            return Settings()
        with self.reading() as transaction:
            transaction.check_embedder(pack.name, pack.embedder_id)
            return transaction.settings

    def sample_with_a_crop(self, pack: NamedEmbedder) -> Sample | None:
        """The latest one, if the gallery belongs to this pack's embedder."""
        if self.gallery.is_known_to_be_empty:
            return None
        from facesim.gallery import samples

        with self.reading() as transaction:
            return samples.latest_with_a_crop(transaction) if transaction.state.embedder == pack.embedder_id else None

    def search(
        self, pack: NamedEmbedder, queries: Sequence[Floats], top: int, also: Collection[int] = ()
    ) -> "SearchResult":
        return self.searcher.search(pack.name, pack.embedder_id, queries, top, also)
