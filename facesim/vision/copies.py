"""Telling a copy of a picture from another photo of the same person. The `same_picture` benchmark checks the limits.

A copy can be laid exactly over its original, however it was cropped, printed or held. In another photo the pose, the
expression and the light differ.
"""

from functools import lru_cache
from typing import NamedTuple, cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels

_SIDE, _MARGIN = 64, 7
_INNER = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
# Where the photo ends a sketch is black, and nowhere else.
_DARKEST = 24
_COARSE_DETAIL, _FINE_DETAIL, _CONTRAST_REACH = (1.4, 4.5), (0.9, 2.8), 5
_WORTH_ALIGNING, _MIN_SHARED = 0.5, 0.3
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 3e-4)
# Two shots of one sitting come near the first limit, and then their vectors are as close as their pixels. A copy that
# stays below it was spoiled, which costs its vector more.
_COPY_FROM, _SPOILED_COPY_FROM, _PIXELS_CLOSER_BY = 0.965, 0.86, 0.04


class _Sketch(NamedTuple):
    grey: Floats
    inside: Floats
    detail: Floats


def sketch_of(crop: Pixels) -> bytes | None:
    """What it takes to recognise a copy of an aligned face, in about 1.5 kB. A bare vector has none."""
    if not crop.size:
        return None
    grey = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    lifted = cv2.convertScaleAbs(grey, alpha=1 - _DARKEST / 255, beta=_DARKEST) * (grey > 0)
    return cv2.imencode(".jpg", lifted, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def lowest_score_of_a_copy(threshold: float) -> float:
    """A copy that is spoiled any further is no match by far, and so is looked at anyway."""
    return 0.75 * threshold


def is_a_copy(first: bytes | None, second: bytes | None, score: float) -> bool:
    """Of two sketches, and the cosine of their faces."""
    if first is None or second is None:
        return False
    agreement = _agreement(_opened(first), _opened(second))
    return agreement >= min(max(score + _PIXELS_CLOSER_BY, _SPOILED_COPY_FROM), _COPY_FROM)


@lru_cache(maxsize=256)
def _opened(sketch: bytes) -> _Sketch:
    grey = cast(Pixels, cv2.imdecode(np.frombuffer(sketch, np.uint8), cv2.IMREAD_GRAYSCALE)).astype(np.float32)
    inside = cast(Floats, cv2.erode((grey > _DARKEST / 2).astype(np.float32), np.ones((3, 3))))
    return _Sketch(grey, inside, _detail(grey, inside, _COARSE_DETAIL))


def _agreement(first: _Sketch, second: _Sketch) -> float:
    """The correlation of their fine detail, where both have any, once the second is laid over the first."""
    template = np.ascontiguousarray(first.detail[_INNER])
    _, roughly, _, corner = cv2.minMaxLoc(cv2.matchTemplate(second.detail, template, cv2.TM_CCOEFF_NORMED))
    if roughly < _WORTH_ALIGNING:
        return 0
    warp = np.eye(3, dtype=np.float32)
    warp[:2, 2] = corner
    try:
        cv2.findTransformECC(
            template, second.detail, warp, cv2.MOTION_HOMOGRAPHY, _UNTIL, second.inside.astype("u1"), 1
        )
    except cv2.error:  # They do not converge.
        return 0
    grey, inside = (
        cast(Floats, cv2.warpPerspective(one, warp, template.shape, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR))
        for one in (second.grey, second.inside)
    )
    shared = first.inside[_INNER] * inside > 0.99
    if shared.mean() < _MIN_SHARED:
        return 0
    a, b = (_detail(one, shared.astype(np.float32), _FINE_DETAIL)[shared] for one in (first.grey[_INNER], grey))
    return float(a @ b / max(float(np.linalg.norm(a) * np.linalg.norm(b)), 1e-6))


def _detail(grey: Floats, inside: Floats, sigmas: tuple[float, float]) -> Floats:
    """What lies between two blurs, at an even contrast, so that light and shade do not count."""

    def blurred(picture: Floats, sigma: float) -> Floats:
        return cast(Floats, cv2.GaussianBlur(picture, (0, 0), sigma))

    sharp, soft = (blurred(grey * inside, sigma) / (blurred(inside, sigma) + 1e-5) for sigma in sigmas)
    band = cast(Floats, (sharp - soft) * inside)
    return cast(Floats, band / (np.sqrt(blurred(band * band, _CONTRAST_REACH)) + 1))
