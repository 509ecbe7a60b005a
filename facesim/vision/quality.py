"""Whether a face is fit to be enrolled. docs/thresholds.md lists the limits."""

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Doubles, Floats, Pixels
from facesim.matching.comparisons import PASS_MARK
from facesim.vision.alignment import REFERENCE_LANDMARKS, inverted, similarity_transform, transformed

_INNER_FACE = np.s_[32:104, 24:88]
_BURNT = 250
_EYE_SOCKETS = np.s_[45:60, 28:47], np.s_[45:60, 65:84]
_EYE_OPENINGS = np.s_[48:56, 31:45], np.s_[48:56, 67:81]
_BOTH_EYES = np.s_[34:66, 24:88]
_CHEEKS, _NOSE_AND_MOUTH = np.s_[66:88, 30:82], np.s_[68:100, 38:74]
_BETWEEN_THE_EYES, _LOWER_FACE = np.s_[34:56, 48:64], np.s_[72:100, 34:78]
# A grid over the face from the brows to the chin, in pixels of the crop.
_FACE_POINTS = np.mgrid[24:89:8, 40:105:8].reshape(2, -1).T.astype(np.float64)
_LEAST_REDNESS, _MASKED_BELOW = 0.04, 0.35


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
_YAW = _Check(0.34, 0.15, "The face is turned away. Look towards the camera.")
_EYES = _Check(0.41, 0.7, "The eyes are covered or in deep shadow. Take off dark glasses, and face the light.")
_SHARPNESS = _Check(0.085, 0.15, "The face is blurred. Hold still, and check the focus and the lens.")
_STEADINESS = _Check(0.12, 0.16, "The face is blurred by movement. Hold still, or add light.")


@dataclass(frozen=True)
class Assessment:
    score: float
    """From 0 to 1: the mark of the face's weakest point."""
    problem: str | None
    """Why it should be retaken, and how."""
    yaw: float
    """Above zero when the nose points to the photo's right."""
    pitch: float
    """The nose's place from the eyes (0) to the mouth (1); lower when the chin is up."""
    obscured: bool
    """Whether it has a problem or seems to wear a mask. A mask is no reason to refuse it: a beard may look the same."""


def assess(crop: Pixels, landmarks: Floats, size: float, photo_shape: tuple[int, ...]) -> Assessment:
    """Judge an aligned crop. `size` is the face's size in pixels of the original photo."""
    whole = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.float32)
    grey, smooth = whole[_INNER_FACE], cast(Floats, cv2.GaussianBlur(whole, (0, 0), 1))
    # Detail against the face's own contrast, so that skin tone and exposure do not count as blur, nor noise as detail.
    detail = (smooth[_INNER_FACE] - cv2.GaussianBlur(grey, (0, 0), 2))[4:-4, 4:-4]
    to_crop = similarity_transform(landmarks, REFERENCE_LANDMARKS)
    level = transformed(landmarks, to_crop)
    eyes, nose, mouth = level[:2].mean(axis=0), level[2], level[3:].mean(axis=0)
    height = max(float(mouth[1] - eyes[1]), 1)
    yaw = float(nose[0] - (eyes[0] + mouth[0]) / 2) / height
    measured = (
        (_SIZE, size),
        (_IN_PHOTO, _share_in_photo(to_crop, photo_shape)),
        (_BRIGHTNESS, _quantile(grey, 0.9)),
        (_GLARE, float((grey >= _BURNT).mean())),
        (_YAW, abs(yaw)),
        (_EYES, _eye_visibility(whole, smooth)),
        (_SHARPNESS, float(detail.std() / (grey.std() + 1))),
        (_STEADINESS, _least_detail(smooth[_BOTH_EYES]) / float(whole[_BOTH_EYES].std() + 1)),
    )
    marks = [(check.mark(value), check.advice) for check, value in measured]
    problem = next((advice for mark, advice in marks if mark < PASS_MARK), None)
    return Assessment(
        min(marks)[0], problem, yaw, float(nose[1] - eyes[1]) / height, bool(problem) or _mouth_seems_covered(crop)
    )


def _least_detail(smooth: Floats) -> float:
    """In the direction that has the least. Movement smears a face along one, and leaves the edges across it sharp."""
    across, down, mixed = (cv2.Sobel(smooth, -1, *order)[4:-4, 4:-4] for order in ((2, 0), (0, 2), (1, 1)))
    diagonal = (across + down) / 2
    return min(float(cv2.meanStdDev(one)[1][0, 0]) for one in (across, down, diagonal + mixed, diagonal - mixed))


def _eye_visibility(grey: Floats, smooth: Floats) -> float:
    """About 1 for open eyes, and near 0 if even the clearer eye is far darker and flatter than the rest of the face."""
    brightness = max(_quantile(grey[socket], 0.7) for socket in _EYE_SOCKETS) / (_quantile(grey[_CHEEKS], 0.6) + 4)
    edges = cv2.absdiff(smooth[2:], smooth[:-2])
    detail = max(cv2.mean(edges[eye])[0] for eye in _EYE_OPENINGS) / (cv2.mean(edges[_NOSE_AND_MOUTH])[0] + 0.5)
    return math.sqrt(brightness * detail)


def _mouth_seems_covered(crop: Pixels) -> bool:
    """Whether the lower face lacks the colour of the skin between the eyes. A photo in grey cannot tell."""

    def redness(patch: Pixels) -> float:
        blue, green, red, _ = cv2.mean(patch)
        brightness = 0.114 * blue + 0.587 * green + 0.299 * red
        return (red - brightness) / (brightness + 20)

    skin = redness(crop[_BETWEEN_THE_EYES])
    return skin > _LEAST_REDNESS and redness(crop[_LOWER_FACE]) < _MASKED_BELOW * skin


def _share_in_photo(to_crop: Doubles, photo_shape: tuple[int, ...]) -> float:
    points = transformed(_FACE_POINTS, inverted(to_crop))
    return float(((points >= 0) & (points <= photo_shape[1::-1])).all(axis=1).mean())


def _quantile(patch: Floats, share: float) -> float:
    """On so small a patch, this takes a tenth of the time of `np.quantile`."""
    place = int(share * patch.size)
    return float(np.partition(patch, place, axis=None)[place])
