"""Counting what a recognizer has decided, for whoever watches over it."""

import threading
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from facesim.matching.decision import Outcome

Origin = Literal["photo", "live"]


class OutcomeCounts:
    def __init__(self) -> None:
        self._counts, self._lock = Counter[tuple[Origin, Outcome]](), threading.Lock()

    def add(self, origin: Origin, outcomes: Iterable[Outcome]) -> None:
        with self._lock:
            self._counts.update((origin, outcome) for outcome in outcomes)

    def so_far(self) -> Counter[tuple[Origin, Outcome]]:
        with self._lock:
            return self._counts.copy()
