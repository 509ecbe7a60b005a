"""Telling a copy of a picture from another photo of the same person. The `same_picture` benchmark checks the limits.

A copy can be laid exactly over its original, however it was cropped, printed or held. In another photo the pose, the
expression and the light differ.
"""

from functools import lru_cache
from typing import NamedTuple, cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels

_SIDE = 64
_MARGIN = 7
_INNER = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
# A thumbnail's grey levels start here, so that it is black only where the photo ends.
_DARKEST = 24
# Each pair is the two blurs of a band-pass filter.
_COARSE_SIGMAS = (1.4, 4.5)
_FINE_SIGMAS = (0.9, 2.8)
_CONTRAST_SIGMA = 5
_MIN_CORRELATION_TO_ALIGN = 0.5
_MIN_SHARED = 0.3
_ECC_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 3e-4)
# A correlation this high is always a copy. Two shots of one sitting come near it, but then their vectors are as close
# as their pixels. A copy that stays below it was degraded, which lowers its cosine more than its correlation.
_COPY_FROM = 0.965
_SPOILED_COPY_FROM = 0.86
_PIXELS_CLOSER_BY = 0.04


class _Thumbnail(NamedTuple):
    grey: Floats
    inside: Floats
    """1 where the photo has pixels, and 0 beyond its edge."""
    detail: Floats


def thumbnail_of_crop(crop: Pixels) -> bytes | None:
    """Return a thumbnail of about 1.5 kB by which a copy of this crop is recognised. A bare vector has none."""
    if not crop.size:
        return None
    grey = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    lifted = cv2.convertScaleAbs(grey, alpha=1 - _DARKEST / 255, beta=_DARKEST) * (grey > 0)
    return cv2.imencode(".jpg", lifted, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def lowest_score_of_a_copy(threshold: float) -> float:
    """Return the lowest score worth checking. A copy that scores less is far from a match, so it is reviewed anyway."""
    return 0.75 * threshold


def is_a_copy(first: bytes | None, second: bytes | None, score: float, reach: float) -> bool:
    """Return whether two thumbnails show the same picture.

    `score` is the cosine of their faces, and `reach` is the policy's.
    """
    if first is None or second is None:
        return False
    correlation = _correlation(_decoded(first), _decoded(second))
    comparable_score = 1 - (1 - score) / reach
    required = min(max(comparable_score + _PIXELS_CLOSER_BY, _SPOILED_COPY_FROM), _COPY_FROM)
    return correlation >= required


@lru_cache(maxsize=256)
def _decoded(thumbnail: bytes) -> _Thumbnail:
    grey = cast(Pixels, cv2.imdecode(np.frombuffer(thumbnail, np.uint8), cv2.IMREAD_GRAYSCALE)).astype(np.float32)
    inside = cast(Floats, cv2.erode((grey > _DARKEST / 2).astype(np.float32), np.ones((3, 3))))
    return _Thumbnail(grey, inside, _detail(grey, inside, _COARSE_SIGMAS))


def _correlation(first: _Thumbnail, second: _Thumbnail) -> float:
    """Lay the second thumbnail over the first, and return the correlation of their fine detail where they overlap."""
    template = np.ascontiguousarray(first.detail[_INNER])
    _, rough_correlation, _, corner = cv2.minMaxLoc(cv2.matchTemplate(second.detail, template, cv2.TM_CCOEFF_NORMED))
    if rough_correlation < _MIN_CORRELATION_TO_ALIGN:
        return 0
    warp = np.eye(3, dtype=np.float32)
    warp[:2, 2] = corner
    try:
        cv2.findTransformECC(
            template, second.detail, warp, cv2.MOTION_HOMOGRAPHY, _ECC_CRITERIA, second.inside.astype("u1"), 1
        )
    except cv2.error:  # The alignment did not converge.
        return 0
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    warped_grey = cast(Floats, cv2.warpPerspective(second.grey, warp, template.shape, flags=flags))
    warped_inside = cast(Floats, cv2.warpPerspective(second.inside, warp, template.shape, flags=flags))
    shared = first.inside[_INNER] * warped_inside > 0.99
    if shared.mean() < _MIN_SHARED:
        return 0
    mask = shared.astype(np.float32)
    first_detail = _detail(first.grey[_INNER], mask, _FINE_SIGMAS)[shared]
    second_detail = _detail(warped_grey, mask, _FINE_SIGMAS)[shared]
    norms = float(np.linalg.norm(first_detail) * np.linalg.norm(second_detail))
    return float(first_detail @ second_detail / max(norms, 1e-6))


def _detail(grey: Floats, inside: Floats, sigmas: tuple[float, float]) -> Floats:
    """Return the difference of two blurs at an even local contrast, so that light and shade do not count."""

    def blurred(picture: Floats, sigma: float) -> Floats:
        return cast(Floats, cv2.GaussianBlur(picture, (0, 0), sigma))

    sharp, soft = (blurred(grey * inside, sigma) / (blurred(inside, sigma) + 1e-5) for sigma in sigmas)
    band = cast(Floats, (sharp - soft) * inside)
    return cast(Floats, band / (np.sqrt(blurred(band * band, _CONTRAST_SIGMA)) + 1))
