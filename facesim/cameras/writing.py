"""Writing frames to an MP4 file that browsers and players open."""

from fractions import Fraction
from typing import BinaryIO

import av

from facesim.arrays import Pixels

_TICK = Fraction(1, 1000)


class VideoWriter:
    """Each frame keeps its time, and is brought to the size of the first."""

    def __init__(self, file: BinaryIO) -> None:
        self._container = av.open(file, "w", format="mp4")
        self._stream = self._container.add_stream("libx264", options={"preset": "veryfast"})
        self._stream.time_base = self._stream.codec_context.time_base = _TICK
        self._last_tick = -1

    def write(self, pixels: Pixels, seconds: float) -> None:
        if self._last_tick < 0:
            # The codec takes only even sizes.
            self._stream.height, self._stream.width = (side + side % 2 for side in pixels.shape[:2])
        frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
        frame.time_base = _TICK
        frame.pts = self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._last_tick >= 0:
            self._container.mux(self._stream.encode())
        self._container.close()
