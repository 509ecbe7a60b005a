"""NUAA's webcam recordings, and the lights, walls, distances and compression that other webcams would add.

A condition takes a BGR frame, the box of its face and a random generator, and gives the changed frame.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from tests.support.assets import DATA

NUAA = DATA / "nuaa"


@dataclass(frozen=True)
class Recording:
    person: int
    is_live: bool
    frames: list[Path]

    @property
    def is_held_out(self):
        """The liveness check was tuned on the people with odd numbers."""
        return self.person % 2 == 0


def recordings():
    folders = sorted(NUAA.glob("*/*"))
    return [Recording(int(path.name[:4]), path.parent.name == "live", sorted(path.iterdir())) for path in folders]


def _clipped(values):
    return values.clip(0, 255).astype(np.uint8)


def plain(frame, box, chance):
    return frame


def light(gains, frame, box, chance):
    return _clipped(frame * np.array(gains, np.float32))


def wall(tint, frame, box, chance):
    """Tint everything but the head, or the print that shows it, and the body below."""
    x1, y1, x2, y2 = box
    width, height = x2 - x1, y2 - y1
    front = np.zeros(frame.shape[:2], np.float32)
    cv2.ellipse(front, ((x1 + x2) // 2, y1 + height * 2 // 5), (width * 7 // 10, height * 4 // 5), 0, 0, 360, 1, -1)
    cv2.rectangle(front, (x1 - width // 3, y2), (x2 + width // 3, len(frame)), 1, -1)
    front = cv2.blur(front, (9, 9))[:, :, None]
    return _clipped(frame * (front + (1 - front) * np.array(tint, np.float32)))


def painted_wall(tint, frame, box, chance):
    """Tint what is bright and colourless outside the face, which in these recordings is mostly the wall."""
    x1, y1, x2, y2 = box
    _, saturation, value = cv2.split(cv2.cvtColor(frame, cv2.COLOR_BGR2HSV))
    is_wall = ((saturation < 50) & (value > 130)).astype(np.float32)
    is_wall[max(y1, 0) : y2, max(x1, 0) : x2] = 0
    is_wall = cv2.blur(is_wall, (5, 5))[:, :, None]
    return _clipped(frame * (1 - is_wall + is_wall * np.array(tint, np.float32)))


def letterbox(frame, box, chance):
    return cv2.copyMakeBorder(frame, 80, 80, 0, 0, cv2.BORDER_CONSTANT, value=(0, 0, 0))


def pillarbox(frame, box, chance):
    """With video's black, which is not quite zero."""
    return cv2.copyMakeBorder(frame, 0, 0, 107, 107, cv2.BORDER_CONSTANT, value=(16, 16, 16))


def dim(brightness, frame, box, chance):
    return _clipped(frame * np.float32(brightness) + 3 * chance.standard_normal(frame.shape, np.float32))


def blur(sigma, frame, box, chance):
    return cv2.GaussianBlur(frame, (0, 0), sigma)


def movement(frame, box, chance):
    return cv2.blur(frame, (15, 1))


def close(margin, frame, box, chance):
    """Crop the frame to the face, with `margin` of the face's size on each side."""
    x1, y1, x2, y2 = box
    across, down = round(margin * (x2 - x1)), round(margin * (y2 - y1))
    return frame[max(y1 - down, 0) : y2 + down, max(x1 - across, 0) : x2 + across].copy()


def far(frame, box, chance):
    return cv2.resize(frame, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)


def compressed(quality, frame, box, chance):
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


def grey(frame, box, chance):
    return cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def together(*conditions):
    """Only the last of them may move the face."""

    def condition(frame, box, chance):
        for step in conditions:
            frame = step(frame, box, chance)
        return frame

    return condition


WARM, COOL = partial(light, (0.7, 0.92, 1.15)), partial(light, (1.15, 1.0, 0.8))
BLUE_WALL, ORANGE_WALL = partial(wall, (1.0, 0.7, 0.4)), partial(wall, (0.4, 0.7, 1.0))
LOW_BIT_RATE = partial(compressed, 30)
COLOURS_AND_BARS = {
    "Plain": plain,
    "Warm light": WARM,
    "Very warm light": partial(light, (0.5, 0.85, 1.2)),
    "Cool light": COOL,
    "Green light": partial(light, (0.85, 1.08, 0.85)),
    "Blue wall": BLUE_WALL,
    "Orange wall": ORANGE_WALL,
    "Green wall": partial(wall, (0.55, 0.95, 0.55)),
    "Wall painted blue": partial(painted_wall, (0.95, 0.6, 0.35)),
    "Wall painted yellow": partial(painted_wall, (0.4, 0.85, 0.95)),
    "Warm light, blue wall": together(BLUE_WALL, WARM),
    "Cool light, orange wall": together(ORANGE_WALL, COOL),
    "Bars above and below": letterbox,
    "Bars at the sides": pillarbox,
    "Warm light, bars, compressed": together(WARM, letterbox, LOW_BIT_RATE),
}
"""A live face should pass under these."""
POOR_PICTURES = {
    "Compressed": LOW_BIT_RATE,
    "Far": far,
    "Far, blue wall, compressed": together(BLUE_WALL, far, LOW_BIT_RATE),
    "Half the light": partial(dim, 0.5),
    "Dim": partial(dim, 0.3),
    "Dim and warm": together(WARM, partial(dim, 0.4)),
    "Slightly blurred": partial(blur, 2),
    "Blurred": partial(blur, 4),
    "Moving": movement,
    "Close": partial(close, 0.35),
    "Close and warm": together(WARM, partial(close, 0.35)),
    "Cropped to the face": partial(close, 0.1),
    "Grey": grey,
}
"""Under these, a live face may be uncertain, but should not be called a spoof."""
CONDITIONS = COLOURS_AND_BARS | POOR_PICTURES


def pale_print(photo, chance):
    """A webcam frame in which a photo is held up as a cheap, pale print with a dark edge, in front of a plain wall."""
    side = int(chance.integers(340, 460))
    picture = cv2.resize(photo, (side, side), interpolation=cv2.INTER_CUBIC).astype(np.float32)
    grey = picture.mean(axis=2, keepdims=True)
    faded = (grey + chance.uniform(0.2, 0.5) * (picture - grey)) * chance.uniform(0.6, 0.8) + chance.uniform(40, 60)
    faded *= (chance.uniform(1.03, 1.12), 1, chance.uniform(0.9, 0.98))
    frame = np.full((480, 640, 3), chance.uniform(110, 190), np.float32)
    left, top = (640 - side) // 2, (480 - side) // 2
    frame[top - 8 : top + side, left : left + side + 12] = 40
    frame[top : top + side, left : left + side] = faded
    return _clipped(cv2.GaussianBlur(frame, (0, 0), 1) + 2 * chance.standard_normal(frame.shape, np.float32))
