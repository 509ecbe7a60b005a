"""Whether part of an aligned face is hidden. Each measure compares parts of one face, so skin tone cancels out."""

import math

import cv2
import numpy as np

from facesim.arrays import Doubles, Floats, Pixels
from facesim.vision.alignment import inverted, transformed

_EYE_SOCKETS = np.s_[45:60, 28:47], np.s_[45:60, 65:84]
_EYES = np.s_[48:56, 31:45], np.s_[48:56, 67:81]
_CHEEKS, _NOSE_AND_MOUTH = np.s_[66:88, 30:82], np.s_[68:100, 38:74]
_BETWEEN_THE_EYES, _LOWER_FACE = np.s_[34:56, 48:64], np.s_[72:100, 34:78]
# A grid over the face from the brows to the chin, in pixels of the crop.
_FACE_POINTS = np.mgrid[24:89:8, 40:105:8].reshape(2, -1).T.astype(np.float64)
_LEAST_REDNESS, _MASKED_BELOW = 0.04, 0.35


def eye_visibility(grey: Floats, smooth: Floats) -> float:
    """About 1 for open eyes, and near 0 if even the clearer eye is far darker and flatter than the rest of the face."""
    brightness = max(quantile(grey[socket], 0.7) for socket in _EYE_SOCKETS) / (quantile(grey[_CHEEKS], 0.6) + 4)
    edges = cv2.absdiff(smooth[2:], smooth[:-2])
    detail = max(cv2.mean(edges[eye])[0] for eye in _EYES) / (cv2.mean(edges[_NOSE_AND_MOUTH])[0] + 0.5)
    return math.sqrt(brightness * detail)


def mouth_seems_covered(crop: Pixels) -> bool:
    """Whether the lower face lacks the colour of the skin between the eyes. A photo in grey cannot tell."""

    def redness(patch: Pixels) -> float:
        blue, green, red, _ = cv2.mean(patch)
        brightness = 0.114 * blue + 0.587 * green + 0.299 * red
        return (red - brightness) / (brightness + 20)

    skin = redness(crop[_BETWEEN_THE_EYES])
    return skin > _LEAST_REDNESS and redness(crop[_LOWER_FACE]) < _MASKED_BELOW * skin


def share_in_photo(to_crop: Doubles, photo_shape: tuple[int, ...]) -> float:
    points = transformed(_FACE_POINTS, inverted(to_crop))
    return float(((points >= 0) & (points <= photo_shape[1::-1])).all(axis=1).mean())


def quantile(patch: Floats, share: float) -> float:
    """On so small a patch, this takes a tenth of the time of `np.quantile`."""
    place = int(share * patch.size)
    return float(np.partition(patch, place, axis=None)[place])
