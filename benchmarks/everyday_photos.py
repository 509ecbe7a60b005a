"""Stand-ins for the photos that users have, which no public collection offers: LFW's faces in larger, noisy scenes."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from benchmarks.faces import lfw_photos
from tests.support import assets

PHONE, FULL_HD, WEBCAM = (4032, 3024), (1920, 1080), (1280, 720)
# In LFW's pictures, the face's box is about half of the height.
_LFW_FACE_SHARE = 0.5


@cache
def _scene(number: int, size: tuple[int, int]) -> np.ndarray:
    """Four of scikit-image's samples that show no face, so that the detector meets real texture."""
    samples = [
        data.coffee(),
        data.rocket(),
        *(cv2.cvtColor(one(), cv2.COLOR_GRAY2RGB) for one in (data.brick, data.grass)),
    ]
    quarters = [
        cv2.resize(one[:, :, ::-1], (size[0] // 2, size[1] // 2), interpolation=cv2.INTER_CUBIC) for one in samples
    ]
    first, second, third, fourth = quarters[number:] + quarters[:number]
    return np.vstack([np.hstack([first, second]), np.hstack([third, fourth])])


@cache
def _noise(size: tuple[int, int]) -> np.ndarray:
    return np.random.default_rng(0).normal(4, 2.5, (size[1], size[0], 1)).clip(0).astype(np.uint8).repeat(3, 2)


def portrait(number: int, size: tuple[int, int]) -> np.ndarray:
    """One face that fills about a third of the height, somewhere near the middle."""
    chance, photo = np.random.default_rng(number), _scene(number % 4, size).copy()
    side = round(size[1] * chance.uniform(0.28, 0.38) / _LFW_FACE_SHARE)
    left, top = (round((whole - side) * chance.uniform(0.3, 0.7)) for whole in size)
    face = cv2.imread(str(lfw_photos()[37 * number]))
    photo[top : top + side, left : left + side] = cv2.resize(face, (side, side), interpolation=cv2.INTER_CUBIC)
    return photo


def group(number: int) -> np.ndarray:
    """insightface's picture of six people, in the middle of a phone's photo."""
    photo, people = _scene(number % 4, PHONE).copy(), cv2.imread(str(assets.GROUP_PHOTO))
    people = cv2.resize(people, None, fx=2 + number / 100, fy=2 + number / 100, interpolation=cv2.INTER_CUBIC)
    photo[400 : 400 + people.shape[0], 400 : 400 + people.shape[1]] = people
    return photo


def write(folder: Path, count: int, picture: Callable[[int], np.ndarray]) -> Path:
    folder.mkdir()
    for number in range(count):
        photo = picture(number)
        cv2.imwrite(
            str(folder / f"{number:04}.jpg"), cv2.add(photo, _noise(photo.shape[1::-1])), [cv2.IMWRITE_JPEG_QUALITY, 92]
        )
    return folder
