"""Running a heavy embedder on one core or on several, with one copy of its weights.

An onnxruntime session has a fixed number of threads. Several threads answer a lone face sooner, but waste time when
every core has a face of its own. So there is a session for each number of threads, and to keep those small, the
weights are taken out of the graph and passed to it as inputs.
"""

import io
from typing import Any

import numpy as np

from facesim import idle_cores
from facesim.arrays import Floats
from facesim.config import cores
from facesim.packs.sessions import Session, open_session

HEAVY_FROM_BYTES = 64 * 10**6
_MAX_THREADS = 4
_CACHE_LINE_BYTES = 64
_GRAPH = "graph"


def packed(graph: bytes, weights: list[Floats]) -> bytes:
    """Join a graph and the weights for its last inputs into one file."""
    file = io.BytesIO()
    np.savez(file, *weights, graph=np.frombuffer(graph, np.uint8))
    return file.getvalue()


class HeavySession:
    """A session that uses the cores that are idle at the time of each run."""

    def __init__(self, content: bytes, name: str) -> None:
        """Open the `content` that `packed` gave."""
        self._name = name
        with np.load(io.BytesIO(content)) as arrays:
            self._graph: bytes = arrays[_GRAPH].tobytes()
            weights = [_aligned(arrays[key]) for key in arrays.files if key != _GRAPH]
        self._sessions: dict[int, Session] = {}
        inputs = self._session_with(threads=1).get_inputs()
        own_count = len(inputs) - len(weights)
        self._inputs = inputs[:own_count]
        self._weights = {value.name: array for value, array in zip(inputs[own_count:], weights, strict=True)}

    def run(self, output_names: list[str] | None, input_feed: dict[str, Any]) -> list[Any]:
        max_threads = min(cores(), _MAX_THREADS)
        with idle_cores.borrowing(at_most=max_threads - 1) as borrowed:
            session = self._session_with(threads=1 + borrowed)
            return session.run(output_names, input_feed | self._weights)

    def get_inputs(self) -> list[Any]:
        return self._inputs

    def get_outputs(self) -> list[Any]:
        return self._session_with(threads=1).get_outputs()

    def _session_with(self, threads: int) -> Session:
        if threads not in self._sessions:
            self._sessions[threads] = open_session(self._graph, self._name, threads=threads, is_optimised=True)
        return self._sessions[threads]


def _aligned(weights: Floats) -> Floats:
    """Return a copy that begins on a cache line, as onnxruntime's own tensors do."""
    memory = np.empty(weights.size + _CACHE_LINE_BYTES, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES // memory.itemsize
    copy = memory[start : start + weights.size].reshape(weights.shape)
    copy[...] = weights
    return copy
