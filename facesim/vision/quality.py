"""Whether a face is fit to be enrolled. docs/reference/photos.md lists the limits."""

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from cv2.typing import MatLike

from facesim.arrays import Doubles, Flags, Floats, Pixels
from facesim.matching.comparisons import PASS_MARK
from facesim.reasons import Reason
from facesim.vision.alignment import REFERENCE_LANDMARKS, inverted, similarity_transform, transformed

INNER_FACE = np.s_[32:104, 24:88]
_OVEREXPOSED_FROM = 250
_EYE_SOCKETS = np.s_[45:60, 28:47], np.s_[45:60, 65:84]
_EYE_OPENINGS = np.s_[48:56, 31:45], np.s_[48:56, 67:81]
_BOTH_EYES = np.s_[34:66, 24:88]
_CHEEKS = np.s_[66:88, 30:82]
_NOSE_AND_MOUTH = np.s_[68:100, 38:74]
_BETWEEN_THE_EYES = np.s_[34:56, 48:64]
_LOWER_FACE = np.s_[72:100, 34:78]
# A grid over the face from the brows to the chin, in pixels of the crop.
_FACE_POINTS = np.mgrid[24:89:8, 40:105:8].reshape(2, -1).T.astype(np.float64)
_LEAST_REDNESS = 0.04
_MASKED_BELOW = 0.35


@dataclass(frozen=True)
class _Check:
    """One measure of quality. A value at `limit` gets the pass mark, and a value at `good` gets 1."""

    limit: float
    good: float
    reason: Reason

    def mark(self, value: float) -> float:
        mark = PASS_MARK + (1 - PASS_MARK) * (value - self.limit) / (self.good - self.limit)
        return min(max(mark, 0), 1)


# The first check that fails is reported, and the order matters: a face that is small or dark also looks blurred.
_SIZE = _Check(36, 80, Reason.TOO_SMALL)
_IN_PHOTO = _Check(0.85, 0.97, Reason.CUT_OFF)
_BRIGHTNESS = _Check(48, 110, Reason.TOO_DARK)
_GLARE = _Check(0.5, 0.1, Reason.WASHED_OUT)
_YAW = _Check(0.34, 0.15, Reason.TURNED_AWAY)
_EYES = _Check(0.41, 0.7, Reason.EYES_COVERED)
_SHARPNESS = _Check(0.085, 0.15, Reason.BLURRED)
_STEADINESS = _Check(0.12, 0.16, Reason.MOTION_BLUR)


@dataclass(frozen=True)
class Assessment:
    marks: dict[Reason, float]
    """From 0 to 1 for each check, in the order in which failures are reported."""
    yaw: float
    """Above zero when the nose points to the photo's right."""
    pitch: float
    """The nose's position from the eyes (0) to the mouth (1). It is lower when the chin is up."""
    seems_masked: bool

    @property
    def score(self) -> float:
        """The mark of the face's weakest point."""
        return min(self.marks.values())

    @property
    def flaw(self) -> Reason | None:
        """Why the photo should be retaken, or None."""
        return next((reason for reason, mark in self.marks.items() if mark < PASS_MARK), None)

    @property
    def problem(self) -> str | None:
        return self.flaw.message if self.flaw else None

    @property
    def obscured(self) -> bool:
        """Whether the face has a flaw or seems masked. A mask is no reason to refuse it: a beard may look the same."""
        return self.flaw is not None or self.seems_masked


def assess(crop: Pixels, landmarks: Floats, size: float, photo_shape: tuple[int, ...], gain: float = 1.0) -> Assessment:
    """Judge an aligned crop. `size` is the face's size in pixels of the original, and `gain` how it was brightened."""
    whole = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.float32)
    grey = whole[INNER_FACE]
    smooth = cast(Floats, cv2.GaussianBlur(whole, (0, 0), 1))
    # Sharpness is detail relative to the face's own contrast, so that skin tone and exposure do not count as blur.
    # The light smoothing keeps noise from counting as detail.
    detail = (smooth[INNER_FACE] - cv2.GaussianBlur(grey, (0, 0), 2))[4:-4, 4:-4]
    to_crop = similarity_transform(landmarks, REFERENCE_LANDMARKS)
    yaw, pitch = _pose(transformed(landmarks, to_crop))
    measured = (
        (_SIZE, size),
        (_IN_PHOTO, _share_in_photo(to_crop, photo_shape)),
        (_BRIGHTNESS, _quantile(grey, 0.9) / gain),
        (_GLARE, _share_of(grey >= _OVEREXPOSED_FROM)),
        (_YAW, abs(yaw)),
        (_EYES, _eye_visibility(whole, smooth)),
        (_SHARPNESS, _deviation(detail) / (_deviation(grey) + 1)),
        (_STEADINESS, _least_detail(smooth[_BOTH_EYES]) / (_deviation(whole[_BOTH_EYES]) + 1)),
    )
    marks = {check.reason: check.mark(value) for check, value in measured}
    return Assessment(marks, yaw, pitch, _mouth_seems_covered(crop))


def _pose(aligned: Floats) -> tuple[float, float]:
    """Return the yaw and the pitch, from the five landmarks in the crop."""
    left_eye, right_eye, nose, left_corner, right_corner = aligned
    eyes_x, eyes_y = ((left_eye + right_eye) / 2).tolist()
    mouth_x, mouth_y = ((left_corner + right_corner) / 2).tolist()
    nose_x, nose_y = nose.tolist()
    height = max(mouth_y - eyes_y, 1)
    yaw = (nose_x - (eyes_x + mouth_x) / 2) / height
    pitch = (nose_y - eyes_y) / height
    return yaw, pitch


def _least_detail(smooth: Floats) -> float:
    """Return the amount of detail in the direction that has the least.

    Movement smears a face along one direction, and leaves the edges across it sharp.
    """
    across = cv2.Sobel(smooth, -1, 2, 0)[4:-4, 4:-4]
    down = cv2.Sobel(smooth, -1, 0, 2)[4:-4, 4:-4]
    mixed = cv2.Sobel(smooth, -1, 1, 1)[4:-4, 4:-4]
    diagonal = (across + down) / 2
    second_derivatives = (across, down, diagonal + mixed, diagonal - mixed)
    return min(_deviation(derivative) for derivative in second_derivatives)


def _eye_visibility(grey: Floats, smooth: Floats) -> float:
    """Return about 1 for open eyes, and near 0 if even the clearer eye is far darker and flatter than the face."""
    socket_brightness = max(_quantile(grey[socket], 0.7) for socket in _EYE_SOCKETS)
    brightness = socket_brightness / (_quantile(grey[_CHEEKS], 0.6) + 4)
    edges = cv2.absdiff(smooth[2:], smooth[:-2])
    eye_edges = max(cv2.mean(edges[eye])[0] for eye in _EYE_OPENINGS)
    detail = eye_edges / (cv2.mean(edges[_NOSE_AND_MOUTH])[0] + 0.5)
    return math.sqrt(brightness * detail)


def _mouth_seems_covered(crop: Pixels) -> bool:
    """Return whether the lower face lacks the colour of the skin between the eyes. A grey photo cannot tell."""

    def redness(patch: Pixels) -> float:
        blue, green, red, _ = cv2.mean(patch)
        brightness = 0.114 * blue + 0.587 * green + 0.299 * red
        return (red - brightness) / (brightness + 20)

    skin = redness(crop[_BETWEEN_THE_EYES])
    return skin > _LEAST_REDNESS and redness(crop[_LOWER_FACE]) < _MASKED_BELOW * skin


def _share_in_photo(to_crop: Doubles, photo_shape: tuple[int, ...]) -> float:
    points = transformed(_FACE_POINTS, inverted(to_crop))
    is_inside = ((points >= 0) & (points <= photo_shape[1::-1])).all(axis=1)
    return _share_of(np.asarray(is_inside))


def _share_of(flags: Flags) -> float:
    """Return the share of the flags that are set. This is quicker than their mean."""
    return int(np.count_nonzero(flags)) / flags.size


def _deviation(patch: MatLike) -> float:
    """Return the standard deviation. On so small a patch, OpenCV is several times as fast as NumPy."""
    _, deviation = cv2.meanStdDev(patch)
    return float(deviation.item())


def _quantile(patch: Floats, share: float) -> float:
    """Return a quantile. On so small a patch, this takes a tenth of the time of `np.quantile`."""
    index = int(share * patch.size)
    return float(np.partition(patch, index, axis=None)[index])
