"""A camera that is plugged into the machine. OpenCV knows each system's cameras by number."""

import math
import sys
import time
from collections.abc import Generator
from typing import cast

import cv2

from facesim.arrays import Pixels
from facesim.errors import VideoError
from facesim.video.movement import thumbnail_of
from facesim.video.sources import FROZEN, Frame
from facesim.video.sources.pictures import stretched


class _CapturedFrame:
    def __init__(self, pixels: Pixels, aspect: float | None) -> None:
        self._pixels = pixels
        self._aspect = aspect
        self.time = time.time()

    def pixels(self) -> Pixels:
        return stretched(self._pixels, self._aspect) if self._aspect else self._pixels

    def thumbnail(self) -> Pixels:
        return thumbnail_of(self._pixels)


class LocalCamera:
    is_recording = False
    is_rate_guessed = False
    duration: float | None = None
    usual_step = 1 / 30
    damaged_packets = 0
    skipped_at = -math.inf

    def __init__(self, number: int, aspect: float | None) -> None:
        self._capture = cv2.VideoCapture(number)
        self._aspect = aspect
        if not self._capture.isOpened():
            raise VideoError(_why_it_may_not_open(number, sys.platform))

    def live_frames(self) -> Generator[Frame, None, None]:
        while True:
            has_frame, pixels = self._capture.read()
            if not has_frame:
                raise VideoError(FROZEN)
            yield _CapturedFrame(cast(Pixels, pixels), self._aspect)

    frames = live_frames

    def close(self) -> None:
        self._capture.release()


def _why_it_may_not_open(number: int, system: str) -> str:
    if system == "darwin":
        # macOS shows its prompt only for a main thread, and the app opens each camera on another.
        return (
            f"macOS may not have allowed the camera yet. Run `facesim watch {number}` once, where you start the app, "
            "and answer its prompt, or look under Privacy & Security, Camera. Otherwise there is no such camera."
        )
    return "This machine has no such camera, this user may not open it, or another program is using it."
