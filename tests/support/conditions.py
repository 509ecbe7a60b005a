"""Spoiling photos as life does. Strangers who share such a condition look alike to an embedder.

Shapes are given in the pixels of an aligned crop, where the eyes are at (38, 52) and (74, 52).
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from facesim import Recognizer
from facesim.arrays import Doubles, Pixels
from facesim.images.sources import PhotoSource
from facesim.vision.alignment import REFERENCE_LANDMARKS, similarity_transform, transformed
from tests.support.documents import identity_card
from tests.support.inside import pipeline_of

_MASK_COLOURS = ((235, 235, 235), (225, 200, 150), (215, 170, 110), (25, 25, 25), (170, 200, 140), (130, 130, 130))


@dataclass
class Canvas:
    pixels: Pixels
    from_crop: Doubles
    chance: np.random.Generator

    @property
    def scale(self) -> float:
        """How many pixels of the photo one pixel of the crop spans."""
        return float(np.hypot(*self.from_crop[0, :2]))

    def paint(self, outline: object, colour: object, opacity: float = 1.0) -> None:
        corners = transformed(np.array(outline, float), self.from_crop).round().astype(np.int32)
        painted = cv2.fillPoly(self.pixels.copy(), [corners], np.broadcast_to(colour, 3).tolist(), cv2.LINE_AA)
        self.pixels = cv2.addWeighted(painted, opacity, self.pixels, 1 - opacity, 0)

    def resample(self, factor: float, enlarging: int) -> None:
        small = cv2.resize(self.pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        self.pixels = cv2.resize(small, self.pixels.shape[1::-1], interpolation=enlarging)


def _oval(x: float, y: float, across: float, down: float, squareness: float = 1.0) -> Doubles:
    angles = np.linspace(0, 2 * np.pi, 40)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.sign(circle) * np.abs(circle) ** (1 / squareness) * [across, down] + [x, y]


def _rectangle(left: float, top: float, right: float, bottom: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def _spectacles(canvas: Canvas, lens: tuple[float, float, float], colour: object, opacity: float) -> None:
    for x in (37, 75):
        canvas.paint(_oval(x, 52, *lens), colour, opacity)
    canvas.paint(_rectangle(14, 47, 98, 50), colour, opacity)


def dark_glasses(canvas: Canvas) -> None:
    """Everybody wears the same pair, which is the worst case."""
    _spectacles(canvas, (16, 12, 1), 12, 1)


def any_dark_glasses(canvas: Canvas) -> None:
    between = canvas.chance.uniform
    lens = between(13, 19), between(8, 15), between(1, 3)
    _spectacles(canvas, lens, between(0, 35) + between(0, 12, 3), min(between(0.8, 1.2), 1))


def any_mask(canvas: Canvas) -> None:
    top, colour = canvas.chance.uniform(57, 70), _MASK_COLOURS[canvas.chance.integers(len(_MASK_COLOURS))]
    outline = [(14, top + 6), (56, top), (98, top + 6), (94, 94), (76, 114), (56, 120), (36, 114), (18, 94)]
    canvas.paint(outline, colour)
    for y in (78, 88, 98):
        canvas.paint(_rectangle(24, y, 88, y + 1), 0, 0.12)


def blur(canvas: Canvas) -> None:
    canvas.pixels = cv2.GaussianBlur(canvas.pixels, (0, 0), canvas.scale * canvas.chance.uniform(2.5, 5))


def heavy_compression(canvas: Canvas) -> None:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(canvas.chance.integers(3, 9))]
    canvas.pixels = cv2.imdecode(cv2.imencode(".jpg", canvas.pixels, quality)[1], cv2.IMREAD_COLOR)


def cap(canvas: Canvas) -> None:
    canvas.paint(_oval(56, 14, 56, 32, 2), (90, 40, 20))


def white_eye_bar(canvas: Canvas) -> None:
    canvas.paint(_rectangle(18, 43, 94, 61), 240)


def motion_blur(canvas: Canvas) -> None:
    canvas.pixels = cv2.blur(canvas.pixels, (round(15 * canvas.scale), 1))


def pixelation(canvas: Canvas) -> None:
    canvas.resample(5 * canvas.scale, cv2.INTER_NEAREST)


def security_lines(canvas: Canvas) -> None:
    canvas.pixels = identity_card(canvas.pixels, int(canvas.chance.integers(10**6)))


def face_paint(canvas: Canvas) -> None:
    for left, colour in ((16, (160, 60, 20)), (43, (240, 240, 240)), (70, (30, 30, 200))):
        canvas.paint(_rectangle(left, 20, left + 27, 108), colour, 0.5)


def shadow_of_blinds(canvas: Canvas) -> None:
    for top in range(0, 112, 16):
        canvas.paint([(-20, top), (132, top + 20), (132, top + 28), (-20, top + 8)], 0, 0.55)


def fogged_lens(canvas: Canvas) -> None:
    haze = cv2.GaussianBlur(canvas.pixels, (0, 0), 6 * canvas.scale)
    canvas.pixels = cv2.addWeighted(canvas.pixels, 0.2, haze, 0.5, 70)


def scarf_and_hood(canvas: Canvas) -> None:
    for outline in (_rectangle(0, 84, 112, 130), _rectangle(0, -20, 112, 30), _rectangle(-9, 0, 20, 112)):
        canvas.paint(outline, (40, 30, 110))
    canvas.paint(_rectangle(92, 0, 121, 112), (40, 30, 110))


Condition = Callable[[Canvas], None]
FITTED = (
    dark_glasses,
    any_dark_glasses,
    any_mask,
    blur,
    heavy_compression,
    cap,
    white_eye_bar,
    motion_blur,
    pixelation,
    security_lines,
)
"""The impostor model holds none of these, but the constants of the offsets were chosen with them in view."""
HELD_OUT = (face_paint, shadow_of_blinds, fogged_lens, scarf_and_hood)


def spoiled(recognizer: Recognizer, photo: PhotoSource, condition: Condition, seed: int = 0) -> Pixels:
    scene = pipeline_of(recognizer).detect_main(photo)
    from_crop = similarity_transform(REFERENCE_LANDMARKS, scene.faces[0].landmarks)
    canvas = Canvas(scene.photo.pixels, from_crop, np.random.default_rng(seed))
    condition(canvas)
    return canvas.pixels
