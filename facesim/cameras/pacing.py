"""Which frames of a video are worth looking at."""

import math

import cv2
import numpy as np

from facesim.arrays import Pixels
from facesim.cameras.session import LiveSession
from facesim.cameras.video import Frame

# Each is a little under a whole number of frames at the usual rates.
_WHILE_DECIDING_SECONDS, _OTHERWISE_SECONDS = 0.06, 0.23
# A face that came too slowly, or too faintly, to count as a change is still found within this time.
_STILL_SCENE_SECONDS = 10
# A cell of the thumbnail averages dozens of pixels, so a sensor's noise stays far below this.
_CHANGED_LEVELS, _CHANGED_CELLS = 10, 2


class Pacer:
    """It takes many frames while a name is earned, four a second otherwise, and hardly any of a still, empty scene."""

    def __init__(self, session: LiveSession) -> None:
        self._session = session
        self._considered_at = self._taken_at = -math.inf
        self._taken: Pixels | None = None

    def takes(self, frame: Frame) -> bool:
        pause = _WHILE_DECIDING_SECONDS if self._session.is_deciding else _OTHERWISE_SECONDS
        if abs(frame.time - self._considered_at) < pause:
            return False
        self._considered_at = frame.time
        if self._session.has_visitors:
            self._taken = None
            return True
        thumbnail = frame.thumbnail()
        if self._is_as_before(thumbnail) and abs(frame.time - self._taken_at) < _STILL_SCENE_SECONDS:
            return False
        self._taken, self._taken_at = thumbnail, frame.time
        return True

    def _is_as_before(self, thumbnail: Pixels) -> bool:
        if self._taken is None:
            return False
        return int(np.count_nonzero(cv2.absdiff(thumbnail, self._taken) > _CHANGED_LEVELS)) < _CHANGED_CELLS
