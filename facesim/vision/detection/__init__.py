"""The detector networks. Each makes one pass over an image whose sides are multiples of 32."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from facesim.arrays import Doubles, Floats, Pixels
from facesim.packs.sessions import Session
from facesim.vision.alignment import REFERENCE_LANDMARKS, similarity_transform, transformed

SIZE_STEP = 32
_STRIDES = (8, 16, 32)
_SAME_FACE_OVERLAP = 0.3
_SAME_FACE_SHARE = 0.6
_RIVAL_SHARE = 0.75
_RIVAL_REACH = 0.55
_PORTRAIT_SHARE = 0.3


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

    @cached_property
    def roll(self) -> float:
        """How far the landmarks are turned clockwise from upright, from -180 to 180 degrees."""
        along, across, _ = similarity_transform(self.landmarks, REFERENCE_LANDMARKS)[0].tolist()
        return math.degrees(math.atan2(across, along))

    def moved(self, matrix: Doubles, zoom: float = 1.0) -> "Detection":
        """Return the same face in the picture that `matrix` maps this detection's picture onto."""
        x1, y1, x2, y2 = self.box.tolist()
        rows = matrix.tolist()
        centre_x, centre_y = (a * (x1 + x2) / 2 + b * (y1 + y2) / 2 + shift for a, b, shift in rows)
        along, across, _ = rows[0]
        width = x2 - x1
        height = y2 - y1
        # A box stays parallel to the photo's edges, so only whole quarter turns change its shape.
        if abs(along) < abs(across):
            width, height = height, width
        scale = math.hypot(along, across)
        half_width = width / 2 * scale
        half_height = height / 2 * scale
        corners = [centre_x - half_width, centre_y - half_height, centre_x + half_width, centre_y + half_height]
        box = np.array(corners, np.float32)
        return Detection(box, transformed(self.landmarks, matrix), self.score, zoom)

    def overlap(self, other: "Detection") -> float:
        """Return the share of the smaller box that lies in the other one."""
        left, top, right, bottom = self.box.tolist()
        other_left, other_top, other_right, other_bottom = other.box.tolist()
        shared_width = max(min(right, other_right) - max(left, other_left), 0)
        shared_height = max(min(bottom, other_bottom) - max(top, other_top), 0)
        shared = shared_width * shared_height
        return float(shared / max(min(self.size, other.size) ** 2, 1))

    def is_same_face(self, other: "Detection") -> bool:
        return self.overlap(other) > _SAME_FACE_SHARE


class Detector(Protocol):
    """A detector network, with the score levels that say what its detections mean, from lowest to highest."""

    trace: float
    """Nearly every face scores this much even at half the size that it needs, but so do many other patterns."""
    faint: float
    """From this score on a detection deserves a close-up, because a face that is not upright may score no more."""
    floor: float
    """Below this score a detection is not an upright face."""
    plausible: float
    """At this score it is a face, with sound landmarks unless it is upside down."""
    sure: float
    """At this score in a close-up it is an upright face."""
    roll_gain: float
    """How many times further a head rolls than its landmarks do."""

    def __call__(self, image: Pixels, floor: float | None = None) -> list[Detection]:
        """Return the detections that score at least `floor`, which defaults to the detector's own."""


class YuNet:
    trace = 0.02
    faint = 0.5
    floor = 0.7
    plausible = 0.87
    sure = 0.91
    roll_gain = 2.5

    def __init__(self, session: Session) -> None:
        self._session = session

    def __call__(self, image: Pixels, floor: float | None = None) -> list[Detection]:
        squared_scores, regressions = self._session.run(None, {"pixels": image.reshape(1, 1, len(image), -1)})
        cells = (squared_scores >= (floor or self.floor) ** 2).nonzero()[0]
        # Only a handful of cells pass, and for so few plain numbers are quicker than arrays.
        positions = [_position_of(cell, *image.shape[:2]) for cell in cells.tolist()]
        scores = np.sqrt(squared_scores[cells]).tolist()
        encoded_boxes = regressions[cells, :4].tolist()
        rectangles = []
        for (column, row, stride), (x, y, log_width, log_height) in zip(positions, encoded_boxes, strict=True):
            width = math.exp(log_width) * stride
            height = math.exp(log_height) * stride
            left = (column + x) * stride - width / 2
            top = (row + y) * stride - height / 2
            rectangles.append((left, top, width, height))
        found = []
        for kept in cv2.dnn.NMSBoxes(rectangles, scores, 0, _SAME_FACE_OVERLAP):
            left, top, width, height = rectangles[kept]
            column, row, stride = positions[kept]
            box = np.array([left, top, left + width, top + height], np.float32)
            landmarks = (regressions[cells[kept], 4:].reshape(5, 2) + np.array([column, row], np.float32)) * stride
            found.append(Detection(box, landmarks, scores[kept]))
        return found


def _position_of(cell: int, height: int, width: int) -> tuple[int, int, int]:
    """Return the column, the row and the stride of one of YuNet's cells."""
    for stride in _STRIDES:
        row, column = divmod(cell, width // stride)
        if row < height // stride:
            break
        cell -= height * width // stride**2
    return column, row, stride


class Scrfd:
    """InsightFace's detector, run by its own library on our session."""

    trace = 0.03
    faint = 0.35
    floor = 0.5
    plausible = 0.65
    sure = 0.83
    roll_gain = 1.0

    def __init__(self, session: Session) -> None:
        from insightface.model_zoo.scrfd import SCRFD

        self._model = SCRFD(session=session, static_shape_sessions=False)

    def __call__(self, image: Pixels, floor: float | None = None) -> list[Detection]:
        boxes, landmarks = self._model.detect(image, input_size=image.shape[1::-1], det_thresh=floor or self.floor)
        return [Detection(box[:4], points, float(box[4])) for box, points in zip(boxes, landmarks, strict=True)]


def is_rival(face: Detection, main: Detection, pixels: Pixels) -> bool:
    """Return whether this face could have been meant in place of the main one: it is larger, or nearly as prominent."""
    if face.size > main.size:
        return True
    return prominence(face, pixels, _RIVAL_REACH) >= _RIVAL_SHARE * prominence(main, pixels, _RIVAL_REACH)


def is_portrait_of(face: Detection, pixels: Pixels) -> bool:
    """Return whether the face is so large and central that it leaves no room for a rival."""
    return bool(prominence(face, pixels) >= _PORTRAIT_SHARE * min(pixels.shape[:2]))


def prominence(face: Detection, pixels: Pixels, reach: float = 0.3) -> float:
    """Return the face's size, discounted off-centre. It is halved at `reach`, a share of the photo's sides."""
    x, y = face.centre.tolist()
    off_centre = math.hypot(x / pixels.shape[1] - 0.5, y / pixels.shape[0] - 0.5)
    return face.size / (1 + (off_centre / reach) ** 2)
