"""The detector networks. Each makes one pass over an image whose sides are multiples of 32."""

import math
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.inference.sessions import Session

SIZE_STEP = 32
_STRIDES = (8, 16, 32)
_SAME_FACE_OVERLAP = 0.3


@dataclass(frozen=True)
class Detection:
    box: Floats
    """x1, y1, x2, y2."""
    landmarks: Floats
    """Five points: the eyes, the nose and the corners of the mouth, each pair from the viewer's left."""
    score: float
    zoom: float = 1.0
    """How many pixels the detector saw for each pixel of the photo."""

    @property
    def size(self) -> float:
        """The side of a square with the box's area."""
        x1, y1, x2, y2 = self.box.tolist()
        return float(max((x2 - x1) * (y2 - y1), 0) ** 0.5)

    @property
    def centre(self) -> Floats:
        return (self.box[:2] + self.box[2:]) / 2

    def overlap(self, other: "Detection") -> float:
        """The share of the smaller box that lies in the other one."""
        a, b = self.box.tolist(), other.box.tolist()
        shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
        return float(shared / max(min(self.size, other.size) ** 2, 1))


class Detector(Protocol):
    floor: float
    """Below this score a detection is not a face."""
    plausible: float
    """At this score it is a face, with sound landmarks unless it is upside down."""
    sure: float
    """At this score it is an upright face."""

    def __call__(self, image: Pixels) -> list[Detection]: ...


class YuNet:
    floor = 0.7
    plausible = 0.87
    sure = 0.91

    def __init__(self, session: Session) -> None:
        self._session = session

    def __call__(self, image: Pixels) -> list[Detection]:
        batch = image.transpose(2, 0, 1)[None].astype(np.float32, order="C")
        squared_scores, shapes = self._session.run(None, {"input": batch})
        cells = (squared_scores >= self.floor**2).nonzero()[0]
        # Only a handful of cells pass, and for so few plain numbers are quicker than arrays.
        places = [_place_of(cell, *image.shape[:2]) for cell in cells.tolist()]
        scores, rectangles = np.sqrt(squared_scores[cells]).tolist(), []
        for (column, row, stride), (x, y, across, down) in zip(places, shapes[cells, :4].tolist(), strict=True):
            width, height = math.exp(across) * stride, math.exp(down) * stride
            rectangles.append(((column + x) * stride - width / 2, (row + y) * stride - height / 2, width, height))
        found = []
        for kept in cv2.dnn.NMSBoxes(rectangles, scores, 0, _SAME_FACE_OVERLAP):
            (x, y, width, height), (*corner, stride) = rectangles[kept], places[kept]
            landmarks = (shapes[cells[kept], 4:].reshape(5, 2) + np.array(corner, np.float32)) * stride
            found.append(Detection(np.array([x, y, x + width, y + height], np.float32), landmarks, scores[kept]))
        return found


def _place_of(cell: int, height: int, width: int) -> tuple[int, int, int]:
    """The column, the row and the stride of one of YuNet's cells."""
    for stride in _STRIDES:
        row, column = divmod(cell, width // stride)
        if row < height // stride:
            break
        cell -= height * width // stride**2
    return column, row, stride


class Scrfd:
    """InsightFace's detector, run by its own library on our session."""

    floor = 0.5
    plausible = 0.65
    sure = 0.75

    def __init__(self, session: Session) -> None:
        from insightface.model_zoo.scrfd import SCRFD

        self._model = SCRFD(session=session, static_shape_sessions=False)

    def __call__(self, image: Pixels) -> list[Detection]:
        boxes, landmarks = self._model.detect(image, input_size=image.shape[1::-1], det_thresh=self.floor)
        return [Detection(box[:4], points, float(box[4])) for box, points in zip(boxes, landmarks, strict=True)]
