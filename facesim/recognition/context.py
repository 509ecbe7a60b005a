"""What all uses of one recognizer share, and who is using it."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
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
    def __init__(self) -> None:
        self._counts, self._lock = Counter[tuple[Origin, Outcome]](), threading.Lock()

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
    """The recognizer's own, which comes before the gallery's."""
    gallery: LazyGallery
    models: Models
    outcomes: OutcomeCounts
    find_access_policy: FindAccessPolicy
    caller: Caller = LOCAL

    @classmethod
    def of(cls, config: Config, *, create: bool, download: bool, find_access_policy: FindAccessPolicy) -> "Context":
        rule, gallery = Rule(config.fmr, config.threshold), LazyGallery(config.gallery, create=create)
        return cls(
            config,
            rule,
            gallery,
            Models(config, Store(gallery), download=download),
            OutcomeCounts(),
            find_access_policy,
        )

    @property
    def store(self) -> Store:
        return Store(self.gallery, self.caller)

    def policy(self, pack: Pack, settings: Settings, rule: Rule) -> Policy:
        """The call's `rule` comes first, then the recognizer's, then the one in the gallery's settings.

        A key at a door can make the rule stricter, and never looser.
        """
        if (rule or self.rule).fmr is not None and (settings.calibration or pack.curve) is None:
            raise InvalidInputError(
                f"The pack {pack.name} has no curve, so a false match rate cannot be turned into a cosine. "
                "Give a threshold, run `facesim models fit`, or calibrate the pack on your own people."
            )
        common = pack.policy(self.rule or Rule(settings.fmr, settings.threshold), settings.calibration)
        if not rule:
            return common
        own = pack.policy(rule, settings.calibration)
        return own.no_looser_than(common) if self.caller.is_at_a_door else own

    def current_policy(self, rule: Rule) -> Policy:
        """The policy by the gallery's pack and settings as they are now."""
        pack = self.models.pack
        return self.policy(pack, self.store.settings(pack), rule)

    def on_every_core(self, work: Callable[[T], R], items: Iterable[T], ahead: int = 8) -> Iterator[R]:
        """Give the results in order. Each worker gets at most `ahead` items ahead of whoever reads them."""
        pool, running = ThreadPoolExecutor(self.config.workers, "facesim"), deque[Future[R]]()
        try:
            for item in items:
                running.append(pool.submit(work, item))
                while running and (running[0].done() or len(running) >= ahead * self.config.workers):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
