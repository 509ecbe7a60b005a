"""Running a light network on two cores while one is idle, which answers a lone face about a third sooner.

An onnxruntime session has a fixed number of threads, so there are two sessions. They give the same results.
"""

from functools import cached_property
from typing import Any

from facesim import idle_cores
from facesim.config import cores
from facesim.packs.sessions import Session, open_session

# Opening the second session takes as long as this many runs save. A short command never opens it.
RUNS_BEFORE_TWO_THREADS = 10


class TwoThreadSession:
    """A session that takes a second thread for a run during which a core is idle."""

    def __init__(self, model: bytes, name: str, *, varying_sizes: bool = False, min_input_size: int = 0) -> None:
        """Open the model. An input of fewer than `min_input_size` numbers always runs on one thread."""
        self._model = model
        self._name = name
        self._varying_sizes = varying_sizes
        self._min_input_size = min_input_size
        self._has_two_cores = cores() > 1
        self._runs_beside_an_idle_core = 0
        self._on_one_thread = open_session(model, name, varying_sizes=varying_sizes)

    def run(self, output_names: list[str] | None, input_feed: dict[str, Any]) -> list[Any]:
        if not self._wants_two_threads(input_feed):
            return self._on_one_thread.run(output_names, input_feed)
        with idle_cores.borrowing(at_most=1) as borrowed:
            session = self._on_two_threads if borrowed else self._on_one_thread
            return session.run(output_names, input_feed)

    def get_inputs(self) -> list[Any]:
        return self._on_one_thread.get_inputs()

    def get_outputs(self) -> list[Any]:
        return self._on_one_thread.get_outputs()

    def _wants_two_threads(self, input_feed: dict[str, Any]) -> bool:
        if not (self._has_two_cores and idle_cores.idle()):
            return False
        input_size = sum(array.size for array in input_feed.values())
        if input_size < self._min_input_size:
            return False
        self._runs_beside_an_idle_core += 1
        return self._runs_beside_an_idle_core > RUNS_BEFORE_TWO_THREADS

    @cached_property
    def _on_two_threads(self) -> Session:
        return open_session(self._model, self._name, varying_sizes=self._varying_sizes, threads=2)
