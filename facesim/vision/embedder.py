"""From aligned crops to raw embeddings. Every pack's embedder runs through this one class."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal

import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.errors import ModelError
from facesim.packs.catalog import Pack
from facesim.packs.sessions import Session
from facesim.vision.alignment import CROP_SIZE

Batching = Literal["none", "own", "pooled"]
"""In float, a CPU gains nothing from a batch. In integers it takes a few of the caller's own crops at once, to fetch
the weights less often. For a GPU, whatever all threads have waiting is pooled."""

# Any more, and the first layers no longer fit the processor's cache.
BEST_BATCH = 4
_MAX_POOL = 64


class Embedder:
    def __init__(self, session: Session, pack: Pack, batching: Batching) -> None:
        self._session, self._name = session, pack.embedder.name
        inputs = session.get_inputs()
        shape = inputs[0].shape[1:] if len(inputs) == 1 and inputs[0].type == "tensor(float)" else []
        if len(shape) != 3 or any(
            isinstance(side, int) and side != wanted
            for side, wanted in zip(shape, (3, CROP_SIZE, CROP_SIZE), strict=True)
        ):
            raise ModelError(f"{self._name} must take one float input of N x 3 x {CROP_SIZE} x {CROP_SIZE}.")
        self._input = inputs[0].name
        self._channels = slice(None, None, -1 if pack.preprocessing.channels == "rgb" else 1)
        self._mean = np.array(pack.preprocessing.mean, np.float32)[:, None, None]
        self._std = np.array(pack.preprocessing.std, np.float32)[:, None, None]
        self._waiting: deque[tuple[Pixels, Future[Floats]]] = deque()
        self._device = threading.Lock()
        self._pooled = batching == "pooled" and self._takes_batches()
        self._at_once = BEST_BATCH if batching == "own" else 1

    def __call__(self, crops: Sequence[Pixels]) -> list[Floats]:
        if not self._pooled:
            starts = range(0, len(crops), self._at_once)
            return [embedding for start in starts for embedding in self._embed(crops[start : start + self._at_once])]
        own = [(crop, Future[Floats]()) for crop in crops]
        self._waiting.extend(own)
        with self._device:
            while own and not own[-1][1].done():
                self._embed_waiting()
        return [result.result() for _, result in own]

    def _embed_waiting(self) -> None:
        taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MAX_POOL))]
        try:
            for (_, result), embedding in zip(taken, self._embed([crop for crop, _ in taken]), strict=True):
                result.set_result(embedding)
        except ModelError as error:
            for _, result in taken:
                result.set_exception(error)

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
        try:
            embeddings: Floats = self._session.run(None, {self._input: batch})[0].reshape(len(crops), -1)
        except Exception as error:  # onnxruntime's errors derive straight from Exception.
            raise ModelError(f"{self._name} failed to run: {str(error).splitlines()[0]}") from error
        if not np.isfinite(embeddings).all() or not embeddings.any(axis=1).all():
            raise ModelError(f"{self._name} gave an embedding of zeros or NaN. Check its preprocessing.")
        return embeddings
