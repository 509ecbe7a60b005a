"""Cutting a face out of a photo, upright and at the place and size that embedders expect."""

from typing import cast

import cv2
import numpy as np

from facesim.arrays import Doubles, Floats, Pixels

CROP_SIZE = 112
MARGIN = 32
"""The padding around a crop, in pixels. It is cut out too, so that the face can be aligned again later."""
# Where ArcFace-style embedders were trained to find the five landmarks.
REFERENCE_LANDMARKS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
# The size and the reference landmarks of a padded crop.
PADDED_SIZE = CROP_SIZE + 2 * MARGIN
PADDED_LANDMARKS = REFERENCE_LANDMARKS + MARGIN


def similarity_transform(source: Floats | Doubles, target: Doubles) -> Doubles:
    """Return the 2x3 rotation, scale and shift that takes `source` closest to `target`, by least squares."""
    # As complex numbers, rotating and scaling is one multiplication.
    points = [complex(x, y) for x, y in source.tolist()]
    goals = [complex(x, y) for x, y in target.tolist()]
    centre = sum(points) / len(points)
    spread = max(sum(abs(point - centre) ** 2 for point in points), 1e-9)
    factor = sum((point - centre).conjugate() * goal for point, goal in zip(points, goals, strict=True)) / spread
    shift = sum(goals) / len(goals) - factor * centre
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def transformed(points: Floats | Doubles, matrix: Doubles) -> Floats:
    return (points @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)


def inverted(matrix: Doubles) -> Doubles:
    return cast(Doubles, cv2.invertAffineTransform(matrix))


def composed(first: Doubles, second: Doubles) -> Doubles:
    """Return the transform that applies `first` and then `second`."""
    both = second[:, :2] @ first
    both[:, 2] += second[:, 2]
    return both


def rotation(centre: tuple[float, float], degrees: float, scale: float = 1.0) -> Doubles:
    """Return the transform that undoes a clockwise roll of `degrees`, and leaves `centre` where it is."""
    return cast(Doubles, cv2.getRotationMatrix2D(centre, degrees, scale))


def warp(pixels: Pixels, matrix: Doubles, side: int, border: int = cv2.BORDER_CONSTANT) -> Pixels:
    """Return the square that `matrix` maps the photo onto. By default it is black where the photo ends."""
    step = int(1 / max(np.hypot(*matrix[0, :2]), 1e-6))
    if step >= 2:
        # Sampling a much larger face directly would alias, so the region around it is averaged down first.
        corners = transformed(np.array([[0.0, 0], [side, 0], [0, side], [side, side]]), inverted(matrix))
        start = np.maximum(corners.min(axis=0).astype(int) - step, 0)
        end = np.minimum(corners.max(axis=0).astype(int) + 2 * step, pixels.shape[1::-1])
        width, height = (end - start) // step
        if min(width, height) > 0:
            left, top = start
            region = pixels[top : top + height * step, left : left + width * step]
            pixels = cast(Pixels, cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA))
            first_pixel_centre = start + (step - 1) / 2
            matrix = np.column_stack([matrix[:, :2] * step, transformed(first_pixel_centre, matrix)])
    return cast(Pixels, cv2.warpAffine(pixels, matrix, (side, side), borderMode=border))


def padded_crop_of(pixels: Pixels, landmarks: Floats) -> Pixels:
    """Return the padded crop, which is the aligned crop with its margin."""
    return warp(pixels, similarity_transform(landmarks, PADDED_LANDMARKS), PADDED_SIZE)


def crop_of(surroundings: Pixels) -> Pixels:
    """Return the aligned crop in the middle of a padded crop."""
    return surroundings[MARGIN:-MARGIN, MARGIN:-MARGIN].copy()
