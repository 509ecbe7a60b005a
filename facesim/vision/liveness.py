"""Telling a face in front of the camera from a print or a screen, with MiniFASNetV2."""

import cv2
import numpy as np

from facesim.arrays import Pixels
from facesim.matching.comparisons import Liveness
from facesim.packs.sessions import Session
from facesim.vision.detection import Detection

MIN_FACE_SIZE = 40
_SURROUNDINGS = 2.7
_SIDE = 80
_LIVE_CLASS = 1
# In a grey picture, all pixels but those of an overlaid clock or logo have their channels this close together.
_GREY_WITHIN, _GREY_SHARE = 8, 0.97


class LivenessCheck:
    def __init__(self, session: Session) -> None:
        self._session, self._input = session, session.get_inputs()[0].name

    def __call__(self, pixels: Pixels, face: Detection) -> Liveness:
        if face.size < MIN_FACE_SIZE:
            return "too_small"
        # The model was trained on windows that shrink and shift to fit the photo. Padding looks like a frame to it.
        photo, box = np.array(pixels.shape[1::-1]), face.box[2:] - face.box[:2]
        window = box * min(_SURROUNDINGS, *((photo - 1) / box))
        start = np.clip(face.centre - window / 2, 0, np.maximum(photo - 1 - window, 0))
        (left, top), (right, bottom) = start.astype(int), (start + window).astype(int)
        crop = cv2.resize(pixels[top : bottom + 1, left : right + 1], (_SIDE, _SIDE))
        across, down = face.landmarks[1] - face.landmarks[0]
        upright = np.rot90(crop, round(float(np.arctan2(down, across)) / (np.pi / 2)))
        batch = upright.transpose(2, 0, 1)[None].astype(np.float32, order="C")
        logits = self._session.run(None, {self._input: batch})[0][0]
        if logits[_LIVE_CLASS] - np.logaddexp.reduce(logits) >= np.log(0.5):
            return "live"
        # Without colour the model still passes no print, but it calls most live faces a spoof too.
        return "grey" if is_grey(crop.astype(np.uint8)) and is_grey(pixels) else "spoof"


def is_grey(pixels: Pixels) -> bool:
    step = max(len(pixels) // 40, 1)
    return bool((np.ptp(pixels[::step, ::step], axis=2) <= _GREY_WITHIN).mean() >= _GREY_SHARE)
