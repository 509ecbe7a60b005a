"""Making faces visible to the models in a dark photo, or in a black-and-white scan."""

from typing import cast

import cv2
import numpy as np

from facesim.arrays import Pixels
from facesim.reasons import Reason

_SAMPLES_A_SIDE = 48
# A photo is dark if all but its brightest hundredth is below the first level. That is then raised to the second.
_DARK_BELOW = 100
_BRIGHTENED_TO = 220
_MAX_GAIN = 12
# A face can be lost in the dark although a lamp or a window is in view. That is likely if the median is this low.
_MOSTLY_DARK_BELOW = 30
_MEDIAN_BRIGHTENED_TO = 90
# In a black-and-white scan, this share of the pixels is within so many levels of black or of white.
_BILEVEL_SHARE = 0.9
_BILEVEL_WITHIN = 48
_BLACK = np.zeros(3)
_WHITE = np.full(3, 255.0)

DOT_BLURS = (1.5, 3.0, 6.0)
"""Sigmas, in pixels, that merge a scan's dots into shades of grey, from fine dots to coarse ones."""
_BLUR_FOR_EACH_PIXEL_OF_A_FACE = 1 / 75


def gain_for_the_dark(pixels: Pixels) -> float:
    """Return the gain that brightens a dark photo, or 1 for any other photo."""
    samples = np.sort(_brightness_samples(pixels), axis=None, kind="stable")
    brightest = float(samples[round(0.99 * (len(samples) - 1))])
    if brightest >= _DARK_BELOW:
        return 1.0
    return min(_BRIGHTENED_TO / max(brightest, 1), _MAX_GAIN)


def gain_for_the_shadows(pixels: Pixels) -> float:
    """Return the gain for a photo that is dark apart from a few lights, which the gain burns out, or 1."""
    median = float(np.median(_brightness_samples(pixels)))
    if median >= _MOSTLY_DARK_BELOW:
        return 1.0
    return min(_MEDIAN_BRIGHTENED_TO / max(median, 1), _MAX_GAIN)


def brightened(pixels: Pixels, gain: float) -> Pixels:
    return pixels if gain == 1 else cast(Pixels, cv2.convertScaleAbs(pixels, alpha=gain))


def is_black_and_white(pixels: Pixels) -> bool:
    """Return whether nearly every pixel is black or white, and there are some of each."""
    samples = _samples(pixels)
    black = cv2.countNonZero(cv2.inRange(samples, _BLACK, _BLACK + _BILEVEL_WITHIN))
    white = cv2.countNonZero(cv2.inRange(samples, _WHITE - _BILEVEL_WITHIN, _WHITE))
    return black > 0 and white > 0 and black + white >= _BILEVEL_SHARE * samples[:, :, 0].size


def without_dots(pixels: Pixels, sigma: float) -> Pixels:
    return cast(Pixels, cv2.GaussianBlur(pixels, (0, 0), sigma))


def blur_for_a_face(size: float) -> float:
    """Return the sigma of the strongest blur that hardly harms a face of this size."""
    return max(size * _BLUR_FOR_EACH_PIXEL_OF_A_FACE, 1)


def why_no_face(pixels: Pixels) -> Reason:
    """Return the likeliest reason why no face was found in a photo."""
    if is_black_and_white(pixels):
        return Reason.PHOTOCOPY
    is_dark = gain_for_the_dark(pixels) > 1 or gain_for_the_shadows(pixels) > 1
    return Reason.TOO_DARK if is_dark else Reason.NO_FACE


def _samples(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    row_step = max(height // _SAMPLES_A_SIDE, 1)
    column_step = max(width // _SAMPLES_A_SIDE, 1)
    return np.ascontiguousarray(pixels[::row_step, ::column_step])


def _brightness_samples(pixels: Pixels) -> Pixels:
    return cast(Pixels, cv2.cvtColor(_samples(pixels), cv2.COLOR_BGR2GRAY))
