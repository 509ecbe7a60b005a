"""What all uses of a recognizer share: its models, its gallery and its rule. Each is opened on first use."""

import os
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from facesim.arrays import Floats
from facesim.engine.models import Models
from facesim.errors import InvalidInputError, WrongEmbedderError
from facesim.gallery.records import Binding, Settings
from facesim.machine import cores
from facesim.matching.thresholds import Rule, Threshold
from facesim.packs.catalog import DEFAULT_PACK, ModelFile, Pack

if TYPE_CHECKING:
    from facesim.gallery.database import Database
    from facesim.gallery.search.searcher import Found, Searcher
    from facesim.vision.pipeline import Pipeline

T = TypeVar("T")
R = TypeVar("R")
MOST_WORKERS = 256


class Engine:
    def __init__(
        self,
        place: str | os.PathLike[str] | None,
        models: Models,
        pack: str | None,
        rule: Rule,
        workers: int | None,
        create: bool,
    ) -> None:
        if workers is not None and not 1 <= workers <= MOST_WORKERS:
            raise InvalidInputError(f"The number of workers runs from 1 to {MOST_WORKERS}, not {workers}.")
        self.models, self.rule, self.workers = models, rule, workers or cores()
        self.chosen_pack = self._pack = models.folder.pack(pack) if pack else None
        self._place, self._create = place, create
        self._store: tuple[Database, Searcher] | None = None
        self._opening = threading.Lock()

    @property
    def database(self) -> "Database":
        return self._open()[0]

    @property
    def searcher(self) -> "Searcher":
        return self._open()[1]

    def _open(self) -> tuple["Database", "Searcher"]:
        from facesim.gallery.database import Database
        from facesim.gallery.search.searcher import Searcher

        with self._opening:
            if self._store is None:
                database = Database(self._place, create=self._create)
                self._store = database, Searcher(database)
            return self._store

    def close(self) -> None:
        with self._opening:
            if self._store:
                self._store[0].close()
            self._store = None

    @property
    def _has_gallery(self) -> bool:
        """An untouched gallery in memory has nothing to say, and opening it would load the database's libraries."""
        return self._place is not None or self._store is not None

    def pack(self, *, refresh: bool = False) -> Pack:
        """The one that was asked for, or else the gallery's own."""
        pack = self._pack
        if pack is None or (refresh and not self.chosen_pack):
            binding = None
            if self._has_gallery:
                with self.database.reading() as transaction:
                    binding = transaction.binding
            pack = self._pack = self.models.folder.pack(binding.pack if binding else DEFAULT_PACK)
        return pack

    def lacking_files(self) -> list[ModelFile]:
        """Those of the pack's files that are missing or damaged."""
        return [file for file in self.pack().files if not self.models.folder.is_intact(file)]

    def run(self, work: Callable[["Pipeline"], R]) -> R:
        """Do work that touches the gallery, following it if it has moved to another pack meanwhile."""
        try:
            return work(self.models.pipeline(self.pack()))
        except WrongEmbedderError:
            if self.chosen_pack:
                raise
            return work(self.models.pipeline(self.pack(refresh=True)))

    def settings(self, pack: Pack) -> Settings:
        if not self._has_gallery:
            return Settings()
        with self.database.reading() as transaction:
            transaction.check_embedder(pack.name, pack.embedder_id)
            return transaction.settings

    def search(self, pack: Pack, queries: Sequence[Floats], top: int, also: Collection[int] = ()) -> "Found":
        return self.searcher.search(pack.name, pack.embedder_id, queries, top, also)

    def threshold(self, pack: Pack, settings: Settings, people: int, rule: Rule) -> Threshold:
        """The call's rule comes first, then the recognizer's, then the gallery's."""
        asked = rule or self.rule
        rule = asked or Rule(settings.fmr, settings.threshold)
        if curve := settings.calibration or pack.curve:
            return Threshold.following(rule, curve, people, calibrated=settings.calibration is not None)
        if asked.fmr is not None:
            raise InvalidInputError(
                f"The pack {pack.name} has no curve, so a false match rate cannot be turned into a cosine. "
                "Give a threshold, or calibrate the pack on your own people."
            )
        if rule.threshold is None:
            return Threshold(pack.threshold, None, people, "publisher")
        return Threshold(rule.threshold, None, people, "fixed")

    def map(self, work: Callable[[T], R], items: Iterable[T], ahead: int = 8) -> Iterator[R]:
        """In order, one item on each core, and at most `ahead` items a core ahead of whoever takes the results."""
        pool = ThreadPoolExecutor(self.workers, "facesim")
        running: deque[Future[R]] = deque()
        try:
            for item in items:
                running.append(pool.submit(work, item))
                while running and (running[0].done() or len(running) >= ahead * self.workers):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def binding_of(pipeline: "Pipeline") -> Binding:
    return Binding(pipeline.pack.name, pipeline.pack.embedder_id, pipeline.dimension)
