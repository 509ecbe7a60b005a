"""Telling a face in front of the camera from a print, with MiniFASNetV2.

The model leans on colour. By itself, it passes a print under warm light or in front of a coloured wall. So it is shown
three views of the face, and their log-odds are added up. The weights come from a logistic regression on half of NUAA's
people and on other live faces, under simulated lights and walls. The `liveness` benchmark measures the other half.
"""

import math
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.matching.comparisons import Liveness
from facesim.packs.sessions import Session
from facesim.reasons import Reason
from facesim.vision.alignment import crop_of, padded_crop_of
from facesim.vision.detection import Detection
from facesim.vision.quality import INNER_FACE, assess

MIN_FACE_SIZE = 40
_SIDE = 80
_LIVE_CLASS = 1

# The sides of the windows, in face boxes. The model was trained on the wide one.
_WIDE_WINDOW = 2.7
_NEAR_WINDOW = 1.5
# With less room around a face, the edges of a print can be out of view.
_LEAST_ROOM = 1.4

_WIDE_WEIGHT = 0.8
_NEAR_WEIGHT = 0.38
_CROP_WEIGHT = 0.5
_BIAS = 6.3
# Colourful surroundings make any face look more live to the model, so that much is taken off.
_COLOURFULNESS_WEIGHT = -32.5
_COLOURFULNESS_RANGE = (0.05, 0.2)
# A cheap print is pale: its face is hardly redder than its surroundings, and they have little colour themselves.
_PALENESS_WEIGHT = -20.0
_PALE_BELOW_REDNESS = 0.25
_PALE_BELOW_COLOURFULNESS = 0.1
# Log-odds of zero or more are live. Between this and zero, live faces and prints both occur.
_SPOOF_BELOW = -4.0
_SLIGHTLY_BLURRED_SPOOF_BELOW = -7.0

# Limits on the 95th percentile of the wide window's brightness. Below the first, even a pass does not count, because
# the model has little but the camera's noise to go by. Below the second, a failure is blamed on the dark.
_TOO_DARK_TO_PASS = 90
_TOO_DARK_TO_FAIL = 150
# The same for the 90th percentile of the face, which can be dark in front of a bright window.
_FACE_TOO_DARK_TO_FAIL = 70
# Limits on the quality check's blur marks. Blur hides the texture that tells a print from skin.
_TOO_BLURRED_TO_PASS = 0.0
_TOO_BLURRED_TO_FAIL = 0.5
_SLIGHTLY_BLURRED = 0.9

# In a grey picture, all pixels but those of an overlaid clock or logo have their channels this close together.
_GREY_WITHIN = 8
_GREY_SHARE = 0.97
# A line of a black bar is this dark, apart from an overlaid clock or logo.
_BAR_LEVEL = 24
_BAR_SHARE = 0.9
_SAMPLES_IN_A_LINE = 32


class LivenessCheck:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._input = session.get_inputs()[0].name

    def __call__(self, pixels: Pixels, face: Detection) -> Liveness:
        if face.size < MIN_FACE_SIZE:
            return Liveness(Reason.TOO_SMALL, None)
        crop = crop_of(padded_crop_of(pixels, face.landmarks))
        picture, box = _without_bars(pixels, face.box)
        quarter_turns = round(face.roll / 90)
        wide = np.rot90(_window(picture, box, _WIDE_WINDOW), quarter_turns)
        near = np.rot90(_window(picture, box, _NEAR_WINDOW), quarter_turns)
        log_odds = self._log_odds_of_views(wide, near, crop)
        score = 1 / (1 + math.exp(-log_odds))

        marks = assess(crop, face.landmarks, face.size, pixels.shape).marks
        brightness = _brightness(wide, 0.95)
        if brightness < _TOO_DARK_TO_PASS:
            return Liveness(Reason.TOO_DARK, None)
        if _room_around(picture, box) < _LEAST_ROOM:
            return Liveness(Reason.TOO_CLOSE, None)
        if is_grey(wide) and is_grey(picture):
            return Liveness(Reason.GREY_PICTURE, None)
        if marks[Reason.BLURRED] <= _TOO_BLURRED_TO_PASS:
            return Liveness(Reason.BLURRED, None)
        if log_odds >= 0:
            return Liveness(None, score)

        # Live faces often fail in a picture that is a little poor, so only a good one can show a spoof.
        if brightness < _TOO_DARK_TO_FAIL or _brightness(crop[INNER_FACE], 0.9) < _FACE_TOO_DARK_TO_FAIL:
            return Liveness(Reason.TOO_DARK, score)
        for blur in (Reason.BLURRED, Reason.MOTION_BLUR):
            if marks[blur] < _TOO_BLURRED_TO_FAIL:
                return Liveness(blur, score)
        if marks[Reason.BLURRED] < _SLIGHTLY_BLURRED and log_odds >= _SLIGHTLY_BLURRED_SPOOF_BELOW:
            return Liveness(Reason.BLURRED, score)
        return Liveness(Reason.NOT_LIVE if log_odds < _SPOOF_BELOW else Reason.LIVENESS_UNCLEAR, score)

    def _log_odds_of_views(self, wide: Pixels, near: Pixels, crop: Pixels) -> float:
        gains = _white_balance_of(wide)
        balanced = wide * gains
        grey = balanced.mean(axis=2, keepdims=True)
        colourfulness = float(np.sqrt(np.square(balanced - grey).mean()) / max(grey.mean(), 1))
        half_saturated = (balanced + grey) / 2
        small_crop = cast(Pixels, cv2.resize(crop, (_SIDE, _SIDE)))
        skin = crop[INNER_FACE].mean(axis=(0, 1)) * gains
        return float(
            _WIDE_WEIGHT * self._log_odds(half_saturated)
            + _NEAR_WEIGHT * self._log_odds(near)
            + _CROP_WEIGHT * self._log_odds(small_crop)
            + _COLOURFULNESS_WEIGHT * np.clip(colourfulness, *_COLOURFULNESS_RANGE)
            + _PALENESS_WEIGHT * _paleness(skin, colourfulness)
            + _BIAS
        )

    def _log_odds(self, view: Pixels | Floats) -> float:
        batch = view.clip(0, 255).transpose(2, 0, 1)[None].astype(np.float32, order="C")
        logits = self._session.run(None, {self._input: batch})[0][0]
        return float(logits[_LIVE_CLASS] - np.logaddexp.reduce(np.delete(logits, _LIVE_CLASS)))


def is_grey(pixels: Pixels) -> bool:
    step = max(len(pixels) // 40, 1)
    is_grey_pixel = np.ptp(pixels[::step, ::step], axis=2) <= _GREY_WITHIN
    return bool(is_grey_pixel.mean() >= _GREY_SHARE)


def _without_bars(pixels: Pixels, box: Floats) -> tuple[Pixels, Floats]:
    """Return the picture without black bars, and the box within it. The model takes bars for a screen's frame."""
    x1, y1, x2, y2 = box.astype(int).tolist()
    top, bottom = _between_bars(pixels, y1, y2)
    left, right = _between_bars(pixels[top:bottom].swapaxes(0, 1), x1, x2)
    return pixels[top:bottom, left:right], box - np.array([left, top, left, top], np.float32)


def _between_bars(lines: Pixels, face_start: int, face_end: int) -> tuple[int, int]:
    """Return the range of rows that lies between the black bars. The face is never cut."""
    step = max(lines.shape[1] // _SAMPLES_IN_A_LINE, 1)
    is_black = lines[:, ::step].max(axis=2) <= _BAR_LEVEL
    picture_lines = np.flatnonzero(is_black.mean(axis=1) < _BAR_SHARE)
    if not len(picture_lines):
        return 0, len(lines)
    start = min(int(picture_lines[0]), max(face_start, 0))
    end = max(int(picture_lines[-1]) + 1, face_end)
    return start, end


def _room_around(picture: Pixels, box: Floats) -> float:
    """Return how many face boxes fit into the picture, along the side where fewer do."""
    last_pixel = np.array(picture.shape[1::-1]) - 1
    return float((last_pixel / (box[2:] - box[:2])).min())


def _window(picture: Pixels, box: Floats, scale: float) -> Pixels:
    """Cut out a window of `scale` face boxes.

    The model was trained on windows that shrink and shift to fit the photo. Padding would look like a frame to it.
    """
    last_pixel = np.array(picture.shape[1::-1]) - 1
    sides = (box[2:] - box[:2]) * min(scale, _room_around(picture, box))
    centre = (box[:2] + box[2:]) / 2
    start = np.clip(centre - sides / 2, 0, np.maximum(last_pixel - sides, 0))
    left, top = start.astype(int)
    right, bottom = (start + sides).astype(int)
    return cast(Pixels, cv2.resize(picture[top : bottom + 1, left : right + 1], (_SIDE, _SIDE)))


def _white_balance_of(view: Pixels) -> Floats:
    """Return the gain for each channel that makes their means equal, which is the grey-world rule."""
    means = view.mean(axis=(0, 1), dtype=np.float32).clip(min=1)
    return cast(Floats, means.mean() / means)


def _paleness(skin: Floats, colourfulness: float) -> float:
    """Return from 0, where the face or its surroundings have enough colour, to 1, where neither has any."""
    blue, _, red = skin.tolist()
    redness = (red - blue) / max(float(skin.mean()), 1)
    colour = max(redness / _PALE_BELOW_REDNESS, colourfulness / _PALE_BELOW_COLOURFULNESS)
    return float(max(1 - colour, 0))


def _brightness(view: Pixels, quantile: float) -> float:
    return float(np.quantile(view[::2, ::2].max(axis=2), quantile))
