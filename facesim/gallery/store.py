"""One caller's access to a gallery. Writes enforce the caller's role, and finish any erasure automatically."""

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
    """The part of a model pack that the gallery needs to know."""

    @property
    def name(self) -> str: ...

    @property
    def embedder_id(self) -> str: ...


class ScoringEmbedder(NamedEmbedder, Protocol):
    """The part of a model pack that a search needs to know."""

    @property
    def scale(self) -> float: ...


class LazyGallery:
    """The gallery that all callers share. It opens on first use, so a command that needs none loads no database."""

    def __init__(self, place: str | os.PathLike[str] | None, *, create: bool) -> None:
        self._location = place
        self._create = create
        self._lock = threading.Lock()
        self.erasure_lock = threading.Lock()
        """Held while the files are scrubbed, so that a second thread does not repeat the work."""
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
        return self._location is None and not self.is_open

    def open(self) -> tuple["Database", "Searcher"]:
        from facesim.database import Database
        from facesim.gallery.search.searcher import Searcher

        with self._lock:
            if self._opened is None:
                database = Database(self._location, create=self._create)
                self._opened = database, Searcher(database)
            return self._opened

    def close(self) -> None:
        with self._lock:
            if self._opened:
                database, _ = self._opened
                database.close()
            self._opened = None


@dataclass(frozen=True)
class Store:
    """A gallery together with the caller on whose behalf its transactions are opened."""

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
        # A camera's writes leave an erasure that is pending from earlier alone, because they must be quick.
        should_scrub = transaction.tables_to_scrub or (transaction.erasure_pending and transaction.is_a_change)
        if should_scrub and not self.is_in_bulk:
            self.finish_erasure()

    @contextmanager
    def in_bulk(self) -> Iterator["Store"]:
        """Yield a store for many writes in a row. Scrubbing is slow, so it is done once, at the end."""
        yield replace(self, is_in_bulk=True)
        if self.gallery.is_open:
            self.finish_erasure()

    def finish_erasure(self) -> None:
        """Scrub what removals left behind. If a reader or a full disk is in the way, the erasure stays pending."""
        with self.gallery.erasure_lock:
            self._scrub_if_pending()

    def _scrub_if_pending(self) -> None:
        with self.reading() as transaction:
            if not transaction.erasure_pending:
                return
        removed_at = transaction.state.removed_at
        tables = self.database.unscrubbed_tables(transaction)
        try:
            self.searcher.index.erase_removed()
            with self.database.connection() as connection:
                if not self.database.backend.scrub_deleted_rows(connection, tables):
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
        """Return the gallery's settings. Raises `WrongEmbedderError` if the gallery belongs to another pack."""
        if self.gallery.is_known_to_be_empty:
            return Settings()
        with self.reading() as transaction:
            transaction.check_embedder(pack.name, pack.embedder_id)
            return transaction.settings

    def sample_with_a_crop(self, pack: NamedEmbedder) -> Sample | None:
        """Return the latest sample that has a crop, if the gallery belongs to this pack's embedder."""
        if self.gallery.is_known_to_be_empty:
            return None
        from facesim.gallery import samples

        with self.reading() as transaction:
            if transaction.state.embedder != pack.embedder_id:
                return None
            return samples.latest_with_a_crop(transaction)

    def search(
        self, pack: ScoringEmbedder, queries: Sequence[Floats], top: int, also: Collection[int] = ()
    ) -> "SearchResult":
        return self.searcher.search(pack.name, pack.embedder_id, queries, top, also, pack.scale)
