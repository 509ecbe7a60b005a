"""A live source that is read without pause, and opened again whenever it fails."""

import atexit
import math
import threading
import time
from collections import deque
from contextlib import closing

from facesim.errors import VideoError
from facesim.video.addresses import Source
from facesim.video.sources import OPEN_SECONDS, SILENCE_SECONDS, Frame, LoginRefusedError, Video, open_video

SKIPPING = "This machine cannot decode it as fast as it comes, so parts are skipped. Its sub stream would cost less."
_FIRST_WAIT_SECONDS, _MAX_WAIT_SECONDS = 0.5, 4.0
# Five failed logins in half an hour lock a Hikvision camera against the whole machine.
_MINUTES_AFTER_REFUSALS = (5, 10, 20, 30)
_FRAMES_FOR_A_RATE = 50
_SKIPS_ARE_TOLD_SECONDS = 30
# A read cannot be interrupted, so that of a camera that has fallen silent ends only with its timeout.
_WAIT_AT_EXIT_SECONDS = max(OPEN_SECONDS, SILENCE_SECONDS) + 1
_reading: set["Feed"] = set()


class Feed:
    """It keeps only the newest frame, so a slow reader skips frames and never falls behind."""

    def __init__(self, source: Source, aspect: float | None, opened: Video | None = None) -> None:
        self._source, self._aspect = source, aspect
        self._stopping, self._arrived = threading.Event(), threading.Condition()
        self._newest: Frame | None = None
        self._video: Video | None = None
        self._times, self._refusals = deque[float](maxlen=_FRAMES_FOR_A_RATE), 0
        self.trouble: str | None = None
        """Why it is down. It is None while it works, and before the first try has ended."""
        self._thread = threading.Thread(
            target=self._keep_reading, args=([opened] if opened else [],), name="facesim-feed", daemon=True
        )
        _reading.add(self)
        self._thread.start()

    @property
    def frame_rate(self) -> float | None:
        """None until frames come."""
        with self._arrived:
            times = list(self._times)
        return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 and times[-1] > times[0] else None

    @property
    def is_skipping(self) -> bool:
        return time.monotonic() - (video.skipped_at if (video := self._video) else -math.inf) < _SKIPS_ARE_TOLD_SECONDS

    def next_frame(self, timeout: float) -> Frame | None:
        """The newest frame that has not been given yet, or None if there is none within `timeout` seconds."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout)
            frame, self._newest = self._newest, None
        return frame

    def stop(self) -> None:
        """The connection ends with its next frame, or when it times out."""
        self._stopping.set()

    def wait_until_stopped(self, deadline: float) -> None:
        self._thread.join(deadline - time.monotonic())

    def _keep_reading(self, opened: list[Video]) -> None:
        wait = 0.0
        while not self._stopping.wait(wait):
            began = time.monotonic()
            try:
                with closing(opened.pop() if opened else open_video(self._source, self._aspect)) as self._video:
                    self._read(self._video)
                wait = _FIRST_WAIT_SECONDS
            except LoginRefusedError as error:
                minutes = _MINUTES_AFTER_REFUSALS[min(self._refusals, len(_MINUTES_AFTER_REFUSALS) - 1)]
                self._refusals, wait = self._refusals + 1, 60 * minutes
                self._go_down(
                    f"{error} So that it does not lock this machine out, it is left alone for {minutes} minutes."
                )
            except Exception as error:  # The thread must go on. A library's message might quote the address.
                self._go_down(str(error) if isinstance(error, VideoError) else f"Unexpected {type(error).__name__}.")
                wait = max(min(2 * wait, _MAX_WAIT_SECONDS) - (time.monotonic() - began), _FIRST_WAIT_SECONDS)
        _reading.discard(self)

    def _go_down(self, trouble: str) -> None:
        with self._arrived:
            self._times.clear()
            self.trouble, self._video = trouble, None

    def _read(self, video: Video) -> None:
        has_frames = False
        with closing(video.live_frames()) as frames:
            for frame in frames:
                if self._stopping.is_set():
                    return
                with self._arrived:
                    self._newest, self.trouble, self._refusals, has_frames = frame, None, 0, True
                    self._times.append(time.monotonic())
                    self._arrived.notify()
        if not has_frames:
            raise VideoError("It sends no pictures.")


@atexit.register
def _end_all_feeds() -> None:
    """A thread that comes back from FFmpeg while the interpreter shuts down can crash the process."""
    feeds, deadline = list(_reading), time.monotonic() + _WAIT_AT_EXIT_SECONDS
    for feed in feeds:
        feed.stop()
    for feed in feeds:
        feed.wait_until_stopped(deadline)
