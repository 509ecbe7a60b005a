"""A doorbell's fisheye lens, with the person off its centre."""

import cv2
import numpy as np

_SIDE, _FOCAL_LENGTH = 480, 302
# How many pixels of the source photo lie within 45 degrees of the lens's axis.
_SOURCE_FOCAL_LENGTH = 196


def through_a_fisheye(photo, right=95, up=115):
    """An LFW photo whose centre is so many of its pixels to the right of the lens's axis, and above it."""
    offset = np.array([right, -up], np.float32)
    distance = max(float(np.hypot(*offset)), 1)
    place = offset / distance * _FOCAL_LENGTH * np.arctan(distance / _SOURCE_FOCAL_LENGTH)
    points = np.dstack(np.meshgrid(np.arange(_SIDE), np.arange(_SIDE))) - _SIDE / 2 + place
    radii = np.linalg.norm(points, axis=2, keepdims=True).clip(min=1e-6)
    angles = (radii / _FOCAL_LENGTH).clip(max=1.5)
    sources = points / radii * _SOURCE_FOCAL_LENGTH * np.tan(angles) - offset + len(photo) / 2
    return cv2.remap(photo, sources.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=(120, 125, 130))
