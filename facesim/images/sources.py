"""What a caller may give as a photo."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from facesim.arrays import Floats
from facesim.errors import InvalidInputError

MAX_BOXES = 200


@runtime_checkable
class BinaryFile(Protocol):
    def read(self) -> bytes: ...


@dataclass(frozen=True, eq=False)
class Rgb:
    """An array whose channels are red, green and blue. A bare array is taken to be in OpenCV's order."""

    array: NDArray[Any]


Picture: TypeAlias = str | os.PathLike[str] | bytes | BinaryFile | Image.Image | NDArray[Any] | Rgb


@dataclass(frozen=True, eq=False)
class AlignedCrop:
    """A square that is already aligned to the five-point ArcFace template. It is embedded as it is."""

    photo: Picture


@dataclass(frozen=True, eq=False)
class WithBoxes:
    """A photo whose faces the caller has found. Each box is x1, y1, x2, y2; a score after those is ignored."""

    photo: Picture
    boxes: ArrayLike

    @property
    def corners(self) -> Floats:
        try:
            boxes = np.array(self.boxes, np.float32, ndmin=2)
        except (TypeError, ValueError, OverflowError):
            boxes = np.empty((1, 1), np.float32)
        if boxes.size == 0:
            return np.empty((0, 4), np.float32)
        if boxes.ndim != 2 or boxes.shape[1] not in (4, 5) or not (np.abs(boxes) < 10**7).all():
            raise InvalidInputError("Boxes are a list of [x1, y1, x2, y2], in pixels of the upright photo.")
        if len(boxes) > MAX_BOXES:
            raise InvalidInputError(f"A photo takes up to {MAX_BOXES} boxes.")
        if not (boxes[:, 2:4] > boxes[:, :2]).all():
            raise InvalidInputError("A box is left, top, right, bottom, but one of these ends before it begins.")
        return boxes[:, :4]


PhotoSource: TypeAlias = Picture | AlignedCrop | WithBoxes
Vector: TypeAlias = Floats | NDArray[np.float64] | Sequence[float]
