"""The detector networks. Each looks once, at an image whose sides are multiples of 32."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.packs.sessions import Session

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
        self._outputs = [f"{head}_{stride}" for stride in _STRIDES for head in ("cls", "obj", "bbox", "kps")]

    def __call__(self, image: Pixels) -> list[Detection]:
        batch = image.transpose(2, 0, 1)[None].astype(np.float32, order="C")
        outputs = self._session.run(self._outputs, {"input": batch})
        rows = []
        for level, stride in enumerate(_STRIDES):
            face, thing, boxes, points = (output[0] for output in outputs[4 * level : 4 * level + 4])
            squared_scores = (face * thing).ravel()
            cells = np.flatnonzero(squared_scores >= self.floor**2)
            if len(cells):
                corners = np.stack(np.divmod(cells, image.shape[1] // stride)[::-1], axis=1)
                sizes = np.exp(boxes[cells, 2:]) * stride
                origins = (corners + boxes[cells, :2]) * stride - sizes / 2
                landmarks = (points[cells] + np.tile(corners, 5)) * stride
                rows.append(np.hstack([origins, sizes, landmarks, np.sqrt(squared_scores[cells, None])]))
        if not rows:
            return []
        found = np.vstack(rows).astype(np.float32)
        kept = found[list(cv2.dnn.NMSBoxes(found[:, :4].tolist(), found[:, 14].tolist(), 0, _SAME_FACE_OVERLAP))]
        kept[:, 2:4] += kept[:, :2]
        return [Detection(row[:4], row[4:14].reshape(5, 2), float(row[14])) for row in kept]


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
