"""A live source that is read without pause, and opened again whenever it fails."""

import threading
import time
from collections import deque
from contextlib import closing

from facesim.cameras.video import Frame, Video, open_video
from facesim.errors import VideoError
from facesim.video_sources import Source

_FIRST_WAIT_SECONDS, _MAX_WAIT_SECONDS = 0.5, 4.0
_FRAMES_FOR_A_RATE = 50
# Some streams come in bursts. Within this lead they are played at their own speed, so that no part is skipped.
_MAX_LEAD_SECONDS = 10


class Feed:
    """It keeps only the newest frame, so a slow reader skips frames and never falls behind."""

    def __init__(self, source: Source, opened: Video | None = None) -> None:
        self._source, self._stopping, self._arrived = source, threading.Event(), threading.Condition()
        self._newest: Frame | None = None
        self._times = deque[float](maxlen=_FRAMES_FOR_A_RATE)
        self.trouble: str | None = None
        """Why it is down. It is None while it works, and before the first try has ended."""
        threading.Thread(
            target=self._keep_reading, args=([opened] if opened else [],), name="facesim-feed", daemon=True
        ).start()

    @property
    def frame_rate(self) -> float | None:
        """None until frames come."""
        with self._arrived:
            times = list(self._times)
        return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 and times[-1] > times[0] else None

    def next_frame(self, timeout: float) -> Frame | None:
        """The newest frame that has not been given yet, or None if there is none within `timeout` seconds."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout)
            frame, self._newest = self._newest, None
        return frame

    def stop(self) -> None:
        """The connection ends with its next frame, or when it times out."""
        self._stopping.set()

    def _keep_reading(self, opened: list[Video]) -> None:
        wait = 0.0
        while not self._stopping.wait(wait):
            began = time.monotonic()
            try:
                with closing(opened.pop() if opened else open_video(self._source)) as video:
                    self._read(video)
                wait = _FIRST_WAIT_SECONDS
            except Exception as error:  # The thread must go on. A library's message might quote the address.
                with self._arrived:
                    self._times.clear()
                    self.trouble = (
                        str(error) if isinstance(error, VideoError) else f"Unexpected {type(error).__name__}."
                    )
                wait = max(min(2 * wait, _MAX_WAIT_SECONDS) - (time.monotonic() - began), _FIRST_WAIT_SECONDS)

    def _read(self, video: Video) -> None:
        began, has_frames = time.monotonic(), False
        for frame in video.frames():
            lead = frame.time - (time.monotonic() - began) if video.comes_in_bursts else 0
            if not 0 <= lead < _MAX_LEAD_SECONDS:
                began, lead = time.monotonic() - frame.time, 0
            if self._stopping.wait(lead):
                return
            with self._arrived:
                frame.time = time.time()
                self._newest, self.trouble, has_frames = frame, None, True
                self._times.append(time.monotonic())
                self._arrived.notify()
        if not has_frames:
            raise VideoError("It sends no pictures.")
