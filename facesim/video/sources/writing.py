"""Writing an MP4."""

from fractions import Fraction
from typing import BinaryIO, cast

import av
import cv2

from facesim.arrays import Pixels

_TICK = Fraction(1, 1000)
# The codec takes only even sizes, and players none beyond this.
_MAX_SIDE = 8192


class VideoWriter:
    """Writes an MP4, in which each frame keeps its time and is brought to the size of the first."""

    def __init__(self, file: BinaryIO) -> None:
        self._container = av.open(file, "w", format="mp4")
        self._stream = self._container.add_stream("libx264", options={"preset": "veryfast"})
        self._stream.time_base = self._stream.codec_context.time_base = _TICK
        self._last_tick = -1

    def write(self, pixels: Pixels, seconds: float) -> None:
        if self._last_tick < 0:
            zoom = min(_MAX_SIDE / max(pixels.shape[:2]), 1)
            height, width = pixels.shape[:2]
            self._stream.height = 2 * max(round(height * zoom / 2), 1)
            self._stream.width = 2 * max(round(width * zoom / 2), 1)
        size = self._stream.width, self._stream.height
        frame = av.VideoFrame.from_ndarray(cast(Pixels, cv2.resize(pixels, size)), "bgr24")
        frame.time_base = _TICK
        self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        frame.pts = self._last_tick
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._last_tick >= 0:
            self._container.mux(self._stream.encode())
        self._container.close()
