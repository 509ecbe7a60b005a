"""The state that all calls of one recognizer share, together with the caller."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from facesim.access_policy import AccessPolicy
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.gallery.store import LazyGallery, Store
from facesim.matching.decision import Outcome
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.packs.catalog import Pack
from facesim.recognition.models import Models
from facesim.roles import LOCAL, Caller
from facesim.settings import Settings

T = TypeVar("T")
R = TypeVar("R")
Origin = Literal["photo", "live"]
FindAccessPolicy = Callable[[Store, str | None], AccessPolicy]
"""Gives the policy of a camera, by its name, for the store's caller. The front desk supplies it."""


class OutcomeCounts:
    """Thread-safe counts of how many faces have had each outcome."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[Origin, Outcome]] = Counter()
        self._lock = threading.Lock()

    def add(self, origin: Origin, outcomes: Iterable[Outcome]) -> None:
        with self._lock:
            self._counts.update((origin, outcome) for outcome in outcomes)

    def so_far(self) -> Counter[tuple[Origin, Outcome]]:
        with self._lock:
            return self._counts.copy()


@dataclass(frozen=True)
class Context:
    config: Config
    rule: Rule
    """The recognizer's rule, which overrides the one in the gallery's settings."""
    gallery: LazyGallery
    models: Models
    outcomes: OutcomeCounts
    find_access_policy: FindAccessPolicy
    caller: Caller = LOCAL

    @classmethod
    def of(cls, config: Config, *, create: bool, download: bool, find_access_policy: FindAccessPolicy) -> "Context":
        rule = Rule(config.fmr, config.threshold)
        gallery = LazyGallery(config.gallery, create=create)
        models = Models(config, Store(gallery), download=download)
        return cls(config, rule, gallery, models, OutcomeCounts(), find_access_policy)

    def with_a_gallery_in_memory(self) -> "Context":
        """Return a context with the same pack, models and rule, and a new, empty gallery."""
        config = replace(self.config, gallery=None, pack=self.models.pack.name)
        gallery = LazyGallery(None, create=True)
        models = self.models.for_another_gallery(config, Store(gallery))
        return Context(config, self.rule, gallery, models, OutcomeCounts(), self.find_access_policy)

    @property
    def store(self) -> Store:
        return Store(self.gallery, self.caller)

    def policy(self, pack: Pack, settings: Settings, rule: Rule) -> Policy:
        """Build the decision policy from the call's `rule`, or else the recognizer's, or else the gallery's.

        A key at a door can make the rule stricter, and never looser.
        """
        asks_for_a_rate = (rule or self.rule).fmr is not None
        curve = settings.calibration or pack.curve
        if asks_for_a_rate and curve is None:
            raise InvalidInputError(
                f"The pack {pack.name} has no curve, so a false match rate cannot be turned into a cosine. "
                "Give a threshold, run `facesim models fit`, or calibrate the pack on your own people."
            )
        default = pack.policy(self.rule or Rule(settings.fmr, settings.threshold), settings.calibration)
        if not rule:
            return default
        requested = pack.policy(rule, settings.calibration)
        return requested.no_looser_than(default) if self.caller.has_access_policy else requested

    def current_policy(self, rule: Rule) -> Policy:
        """Build the policy from the gallery's pack and settings as they are now."""
        pack = self.models.pack
        return self.policy(pack, self.store.settings(pack), rule)

    def on_every_core(self, work: Callable[[T], R], items: Iterable[T], ahead: int = 8) -> Iterator[R]:
        """Map `work` over `items` in threads, in order. At most `ahead` items per worker wait to be read."""

        def as_a_busy_core(item: T) -> R:
            with self.models.working():
                return work(item)

        pool = ThreadPoolExecutor(self.config.workers, "facesim")
        running: deque[Future[R]] = deque()
        try:
            for item in items:
                running.append(pool.submit(as_a_busy_core, item))
                while running and (running[0].done() or len(running) >= ahead * self.config.workers):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
