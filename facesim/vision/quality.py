"""Whether a face is fit to be enrolled. docs/thresholds.md lists the limits."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.matching.comparisons import PASS_MARK
from facesim.vision.alignment import REFERENCE_LANDMARKS, similarity_transform, transformed
from facesim.vision.occlusion import eye_visibility, mouth_seems_covered, quantile, share_in_photo

_INNER_FACE = np.s_[32:104, 24:88]
_BURNT = 250


@dataclass(frozen=True)
class _Check:
    limit: float
    good: float
    advice: str

    def mark(self, value: float) -> float:
        return min(max(PASS_MARK + (1 - PASS_MARK) * (value - self.limit) / (self.good - self.limit), 0), 1)


# In the order of blame: a face that is small or dark also looks blurred.
_SIZE = _Check(36, 80, "The face is too small. Move closer, or use a larger photo.")
_IN_PHOTO = _Check(0.85, 0.97, "Part of the face is outside the photo. Move to the middle of the picture.")
_BRIGHTNESS = _Check(48, 110, "The face is too dark. Face a window or a lamp.")
_GLARE = _Check(0.5, 0.1, "The face is washed out. Move out of direct light, or turn the flash off.")
_TURN = _Check(0.34, 0.15, "The face is turned away. Look towards the camera.")
_EYES = _Check(0.41, 0.7, "The eyes are covered or in deep shadow. Take off dark glasses, and face the light.")
_SHARPNESS = _Check(0.085, 0.15, "The face is blurred. Hold still, and check the focus and the lens.")


@dataclass(frozen=True)
class Quality:
    score: float
    """From 0 to 1: the mark of the face's weakest point."""
    problem: str | None
    """Why it should be retaken, and how."""
    turn: float
    """Above zero when the nose points to the photo's right."""
    tilt: float
    """The nose's place from the eyes (0) to the mouth (1); lower when the chin is up."""
    obscured: bool
    """Whether it has a problem or seems to wear a mask. A mask is no reason to refuse it: a beard may look the same."""


def assess(crop: Pixels, landmarks: Floats, size: float, photo_shape: tuple[int, ...]) -> Quality:
    """Judge an aligned crop. `size` is the face's size in pixels of the original photo."""
    whole = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.float32)
    grey, smooth = whole[_INNER_FACE], cast(Floats, cv2.GaussianBlur(whole, (0, 0), 1))
    # Detail against the face's own contrast, so that skin tone and exposure do not count as blur, nor noise as detail.
    detail = (smooth[_INNER_FACE] - cv2.GaussianBlur(grey, (0, 0), 2))[4:-4, 4:-4]
    to_crop = similarity_transform(landmarks, REFERENCE_LANDMARKS)
    level = transformed(landmarks, to_crop)
    eyes, nose, mouth = level[:2].mean(axis=0), level[2], level[3:].mean(axis=0)
    height = max(float(mouth[1] - eyes[1]), 1)
    turn = float(nose[0] - (eyes[0] + mouth[0]) / 2) / height
    measured = (
        (_SIZE, size),
        (_IN_PHOTO, share_in_photo(to_crop, photo_shape)),
        (_BRIGHTNESS, quantile(grey, 0.9)),
        (_GLARE, float((grey >= _BURNT).mean())),
        (_TURN, abs(turn)),
        (_EYES, eye_visibility(whole, smooth)),
        (_SHARPNESS, float(detail.std() / (grey.std() + 1))),
    )
    marks = [(check.mark(value), check.advice) for check, value in measured]
    problem = next((advice for mark, advice in marks if mark < PASS_MARK), None)
    return Quality(
        min(marks)[0], problem, turn, float(nose[1] - eyes[1]) / height, bool(problem) or mouth_seems_covered(crop)
    )
