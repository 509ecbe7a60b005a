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
_FIRST_WAIT_SECONDS = 0.5
_MAX_WAIT_SECONDS = 4.0
# Five failed logins in half an hour lock a Hikvision camera against the whole machine.
_MINUTES_AFTER_REFUSALS = (5, 10, 20, 30)
_FRAMES_FOR_A_RATE = 50
_SKIPS_ARE_TOLD_SECONDS = 30
# A read cannot be interrupted, so a read from a camera that has fallen silent ends only with its timeout.
_WAIT_AT_EXIT_SECONDS = max(OPEN_SECONDS, SILENCE_SECONDS) + 1
_running_feeds: set["Feed"] = set()


class Feed:
    """Reads a live source on a thread. Only the newest frame is kept, so a slow reader never falls behind."""

    def __init__(self, source: Source, aspect: float | None, opened: Video | None = None) -> None:
        self._source = source
        self._aspect = aspect
        self._stopping = threading.Event()
        self._arrived = threading.Condition()
        self._newest: Frame | None = None
        self._video: Video | None = None
        self._times = deque[float](maxlen=_FRAMES_FOR_A_RATE)
        self._refusals = 0
        self.trouble: str | None = None
        """Why the source is down. This is None while it works, and before the first attempt has ended."""
        # An opened video goes to the thread in a list that it empties, so that the thread's arguments do not keep it.
        self._thread = threading.Thread(
            target=self._keep_reading, args=([opened] if opened else [],), name="facesim-feed", daemon=True
        )
        _running_feeds.add(self)
        self._thread.start()

    @property
    def frame_rate(self) -> float | None:
        """The recent frames per second, or None until frames come."""
        with self._arrived:
            times = list(self._times)
        if len(times) > 1 and times[-1] > times[0]:
            return (len(times) - 1) / (times[-1] - times[0])
        return None

    @property
    def is_skipping(self) -> bool:
        video = self._video  # Read once, because the reading thread may clear it.
        skipped_at = video.skipped_at if video else -math.inf
        return time.monotonic() - skipped_at < _SKIPS_ARE_TOLD_SECONDS

    def next_frame(self, timeout: float) -> Frame | None:
        """Return the newest frame that was not returned yet, or None if none comes within `timeout` seconds."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout)
            frame = self._newest
            self._newest = None
        return frame

    def stop(self) -> None:
        """Ask the thread to stop. The connection ends with its next frame, or when it times out."""
        self._stopping.set()

    def wait_until_stopped(self, deadline: float) -> None:
        self._thread.join(deadline - time.monotonic())

    def _keep_reading(self, opened: list[Video]) -> None:
        wait = 0.0
        while not self._stopping.wait(wait):
            began = time.monotonic()
            try:
                self._video = opened.pop() if opened else open_video(self._source, self._aspect)
                with closing(self._video):
                    self._read(self._video)
                wait = _FIRST_WAIT_SECONDS
            except LoginRefusedError as error:
                minutes = _MINUTES_AFTER_REFUSALS[min(self._refusals, len(_MINUTES_AFTER_REFUSALS) - 1)]
                self._refusals += 1
                wait = 60 * minutes
                self._go_down(
                    f"{error} So that it does not lock this machine out, it is left alone for {minutes} minutes."
                )
            except Exception as error:  # The thread must go on. A library's message might quote the address.
                self._go_down(str(error) if isinstance(error, VideoError) else f"Unexpected {type(error).__name__}.")
                backoff = min(2 * wait, _MAX_WAIT_SECONDS)
                wait = max(backoff - (time.monotonic() - began), _FIRST_WAIT_SECONDS)
        _running_feeds.discard(self)

    def _go_down(self, trouble: str) -> None:
        with self._arrived:
            self._times.clear()
            self.trouble = trouble
            self._video = None

    def _read(self, video: Video) -> None:
        has_frames = False
        with closing(video.live_frames()) as frames:
            for frame in frames:
                if self._stopping.is_set():
                    return
                with self._arrived:
                    self._newest = frame
                    self.trouble = None
                    self._refusals = 0
                    has_frames = True
                    self._times.append(time.monotonic())
                    self._arrived.notify()
        if not has_frames:
            raise VideoError("It sends no pictures.")


@atexit.register
def _end_all_feeds() -> None:
    """Stop all feeds. A thread that comes back from FFmpeg while the interpreter shuts down can crash the process."""
    feeds = list(_running_feeds)
    deadline = time.monotonic() + _WAIT_AT_EXIT_SECONDS
    for feed in feeds:
        feed.stop()
    for feed in feeds:
        feed.wait_until_stopped(deadline)
