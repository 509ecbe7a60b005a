"""Simulating a fisheye lens. Fitting a pack uses it to learn how such a lens moves a face's vector."""

import math
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Doubles, Pixels

DIRECTIONS = tuple(range(0, 360, 45))
"""Where the face lies from the lens's axis, in degrees."""
_OFF_AXIS = math.radians(40)
# Both are in face sizes.
_DISTANCE_TO_THE_LENS = 1.9
_SIDE = 2.2
_FACE_PIXELS = 128
_WIDEST_ANGLE = math.radians(85)


def off_centre_in_a_fisheye(pixels: Pixels, box: Doubles, direction: float) -> Pixels:
    """Return the square around the face, as an equidistant fisheye lens shows it near the edge of its picture."""
    x1, y1, x2, y2 = box
    face_centre = np.array([x1 + x2, y1 + y2]) / 2
    face_size = math.sqrt((x2 - x1) * (y2 - y1))
    outwards = np.array([math.cos(math.radians(direction)), math.sin(math.radians(direction))])

    # In such a lens, a pixel's distance from the axis is proportional to the angle of its ray.
    side = round(_SIDE * _FACE_PIXELS)
    steps = (np.arange(side) - side / 2) / (_FACE_PIXELS * _DISTANCE_TO_THE_LENS) * math.cos(_OFF_AXIS)
    rays = np.dstack(np.meshgrid(steps, steps)) + _OFF_AXIS * outwards
    angles = np.linalg.norm(rays, axis=2, keepdims=True).clip(min=1e-6)

    # Each ray meets the flat photo at the tangent of its angle.
    from_the_axis = rays / angles * np.tan(angles.clip(max=_WIDEST_ANGLE))
    from_the_face = from_the_axis - math.tan(_OFF_AXIS) * outwards
    sources = (face_centre + from_the_face * _DISTANCE_TO_THE_LENS * face_size).astype(np.float32)
    columns, rows = cv2.split(sources)
    return cast(Pixels, cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
