"""From aligned crops to raw embeddings. Every pack's embedder runs through this one class."""

from collections.abc import Sequence

import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.errors import ModelError
from facesim.packs.catalog import Pack
from facesim.packs.sessions import Session
from facesim.vision.alignment import CROP_SIZE


class Embedder:
    def __init__(self, session: Session, pack: Pack, *, batched: bool) -> None:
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

    def __call__(self, crops: Sequence[Pixels]) -> list[Floats]:
        return [self._embed(crop) for crop in crops]

    def _embed(self, crop: Pixels) -> Floats:
        batch = crop.transpose(2, 0, 1)[None, self._channels].astype(np.float32, order="C")
        batch -= self._mean
        batch /= self._std
        embedding: Floats = self._session.run(None, {self._input: batch})[0].ravel()
        if not np.isfinite(embedding).all() or not embedding.any():
            raise ModelError(f"{self._name} gave an embedding of zeros or NaN. Check its preprocessing.")
        return embedding
