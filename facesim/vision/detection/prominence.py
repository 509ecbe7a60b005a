"""Which of a photo's faces is the main one."""

import math

from facesim.arrays import Pixels
from facesim.vision.detection import Detection

_RIVAL_SHARE = 0.75
_PORTRAIT_SHARE = 0.3


def has_clear_main_face(faces: list[Detection], pixels: Pixels) -> bool:
    """Whether the first face stands out so far that nobody could have meant another."""
    main, *others = (prominence(face, pixels, reach=0.55) for face in faces)
    return max(others, default=0) < _RIVAL_SHARE * main


def is_portrait_of(face: Detection, pixels: Pixels) -> bool:
    """Whether the face is so large and central that it leaves no room for a rival."""
    return bool(prominence(face, pixels) >= _PORTRAIT_SHARE * min(pixels.shape[:2]))


def prominence(face: Detection, pixels: Pixels, reach: float = 0.3) -> float:
    """The face's size, halved at `reach` (a share of the photo's sides) from the centre."""
    x, y = face.centre.tolist()
    return face.size / (1 + (math.hypot(x / pixels.shape[1] - 0.5, y / pixels.shape[0] - 0.5) / reach) ** 2)
