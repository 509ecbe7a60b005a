"""From aligned crops to raw embeddings. Every pack's embedder runs through this one class."""

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Literal

import numpy as np

from facesim import idle_cores
from facesim.arrays import Floats, Pixels
from facesim.errors import ModelError
from facesim.packs.catalog import Pack
from facesim.packs.sessions import Session
from facesim.vision.alignment import CROP_SIZE

Batching = Literal["none", "own", "own_if_possible", "pooled"]
"""How crops are batched. A light float model on a CPU gains nothing from a batch ("none"). An integer model takes a few
of one caller's crops at once, to fetch the weights less often ("own"). So does a heavy model, if its graph takes
batches ("own_if_possible"). A GPU takes what all threads have waiting ("pooled")."""

# With a larger batch, the first layers no longer fit the processor's cache.
BEST_BATCH = 4
_MAX_POOL = 64


def _takes_crops(session: Session) -> bool:
    """Return whether the graph's only input is a float batch of crops. A side that is not fixed fits any size."""
    inputs = session.get_inputs()
    if len(inputs) != 1 or inputs[0].type != "tensor(float)":
        return False
    shape = inputs[0].shape[1:]
    if len(shape) != 3:
        return False
    sides = zip(shape, (3, CROP_SIZE, CROP_SIZE), strict=True)
    return all(side == wanted for side, wanted in sides if isinstance(side, int))


class Embedder:
    def __init__(self, session: Session, pack: Pack, batching: Batching) -> None:
        self._session = session
        self._name = pack.embedder.name
        if not _takes_crops(session):
            raise ModelError(f"{self._name} must take one float input of N x 3 x {CROP_SIZE} x {CROP_SIZE}.")
        self._input = session.get_inputs()[0].name
        self._channels = slice(None, None, -1 if pack.preprocessing.channels == "rgb" else 1)
        self._mean = np.array(pack.preprocessing.mean, np.float32)[:, None, None]
        self._std = np.array(pack.preprocessing.std, np.float32)[:, None, None]
        self._waiting: deque[tuple[Pixels, Future[Floats]]] = deque()
        self._device_lock = threading.Lock()
        self.seconds_a_face = math.inf
        """The least time that a face has taken so far. On a busy machine it is too high at first."""
        self._batching = batching
        self._pooled = batching == "pooled" and self._takes_batches

    def __call__(self, crops: Sequence[Pixels]) -> list[Floats]:
        if not self._pooled:
            size = self._batch_size_for(len(crops))
            batches = [crops[start : start + size] for start in range(0, len(crops), size)]
            return [embedding for batch in idle_cores.spread(self._embed, batches) for embedding in batch]
        futures = [Future[Floats]() for _ in crops]
        # Extending from a list is atomic, so the crops of one call stay together.
        self._waiting.extend(list(zip(crops, futures, strict=True)))
        with self._device_lock:
            while futures and not futures[-1].done():
                self._embed_waiting()
        return [future.result() for future in futures]

    def _batch_size_for(self, count: int) -> int:
        # Smaller batches are a little slower, but give every idle core a share.
        size = min(count // (1 + idle_cores.idle()), BEST_BATCH)
        if size <= 1:
            return 1
        if self._batching == "own" or (self._batching == "own_if_possible" and self._takes_batches):
            return size
        return 1

    def _embed_waiting(self) -> None:
        taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MAX_POOL))]
        try:
            embeddings = self._embed([crop for crop, _ in taken])
            for (_, future), embedding in zip(taken, embeddings, strict=True):
                future.set_result(embedding)
        except ModelError as error:
            for _, future in taken:
                future.set_exception(error)

    @cached_property
    def _takes_batches(self) -> bool:
        """Try a batch of two crops, because some graphs have a batch size of one built into them."""
        grey = np.full((CROP_SIZE, CROP_SIZE, 3), 100, np.uint8)
        try:
            return len(self._embed([grey, grey])[0]) == len(self._embed([grey])[0])
        except ModelError:
            return False

    def _embed(self, crops: Sequence[Pixels]) -> Floats:
        batch = np.array([crop.transpose(2, 0, 1)[self._channels] for crop in crops], np.float32, order="C")
        batch -= self._mean
        batch /= self._std
        start = time.perf_counter()
        try:
            embeddings: Floats = self._session.run(None, {self._input: batch})[0].reshape(len(crops), -1)
        except Exception as error:  # onnxruntime's errors derive straight from Exception.
            raise ModelError(f"{self._name} failed to run: {str(error).splitlines()[0]}") from error
        self.seconds_a_face = min(self.seconds_a_face, (time.perf_counter() - start) / len(crops))
        if not np.isfinite(embeddings).all() or not embeddings.any(axis=1).all():
            raise ModelError(f"{self._name} gave an embedding of zeros or NaN. Check its preprocessing.")
        return embeddings
