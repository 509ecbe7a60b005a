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
    """A photo given as an array in RGB order. A bare array is taken to be in OpenCV's order, BGR.

    Args:
        array: The pixels, as uint8, height x width x 3.

    Example:
        ```python
        recognizer.identify(Rgb(array))
        ```
    """

    array: NDArray[Any]


Picture: TypeAlias = str | os.PathLike[str] | bytes | BinaryFile | Image.Image | NDArray[Any] | Rgb


@dataclass(frozen=True, eq=False)
class AlignedCrop:
    """A face that is already aligned to the five-point ArcFace template, and is embedded as it is.

    A crop that turns out not to be aligned is treated as any other photo.

    Args:
        photo: The square crop, in any form that a photo may have.

    Example:
        ```python
        vector = recognizer.embed(AlignedCrop(crop))
        ```
    """

    photo: Picture


@dataclass(frozen=True, eq=False)
class WithBoxes:
    """A photo whose faces the caller has already detected. facesim finds the landmarks within each box.

    Args:
        photo: The photo, in any form that a photo may have.
        boxes: Up to 200 boxes, each x1, y1, x2, y2 in pixels of the upright photo. A score after those is ignored.

    Example:
        ```python
        faces = recognizer.identify(WithBoxes("door.jpg", [[40, 30, 160, 190]]))
        ```
    """

    photo: Picture
    boxes: ArrayLike

    @property
    def corners(self) -> Floats:
        """The boxes as an N x 4 array, without any scores.

        Raises:
            InvalidInputError: The boxes are malformed or too many.
        """
        try:
            boxes = np.array(self.boxes, np.float32, ndmin=2)
        except (TypeError, ValueError, OverflowError):
            # This shape fails the check below, which explains what boxes should look like.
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
