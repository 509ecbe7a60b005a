"""Running a gallery's cameras. Of several apps on one gallery, the one that holds a camera's lock runs it."""

import logging
import threading
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from facesim.errors import FacesimError, GalleryError
from facesim.frontdesk.stored_cameras import StoredCamera, StoredCameras
from facesim.frontdesk.subscriber import FrontDeskSubscriber
from facesim.matching.thresholds import Rule
from facesim.recognition.context import Context
from facesim.video.addresses import BROWSER, Source, aspect_of
from facesim.video.feed import Feed
from facesim.video.session import LiveSession
from facesim.video.watching import FrameProcessor

if TYPE_CHECKING:
    from facesim.database.locks import Locks

_EVERY_SECONDS = 1.0
_NOTICEABLE_CHANGE_OF_RATE = 0.3

logger = logging.getLogger(__name__)


def lock_of(camera_id: int) -> str:
    return f"camera-{camera_id}"


def _connection_of(camera: StoredCamera) -> object:
    """Return the settings whose change makes the supervisor restart the camera."""
    return camera.name, camera.source, camera.certificate, camera.aspect, camera.addressed_at


class CameraRunner:
    """Reads and processes one camera's frames on background threads."""

    def __init__(self, camera: StoredCamera, session: LiveSession) -> None:
        source = replace(Source.of(camera.source), certificate=camera.certificate)
        self.feed = Feed(source, aspect_of(camera.aspect))
        self.processor = FrameProcessor(session)
        self.connection = _connection_of(camera)
        self._session = session
        self._stopping = threading.Event()
        self._failure: str | None = None
        self._thread = threading.Thread(target=self._watch, name="facesim-camera", daemon=True)
        self._thread.start()

    @property
    def trouble(self) -> str | None:
        return self.feed.trouble or self._failure

    def stop(self) -> None:
        self._stopping.set()
        self.feed.stop()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _watch(self) -> None:
        while not self._stopping.is_set():
            try:
                self.processor.process_next(self.feed)
                if self.processor.sight:
                    self._failure = None
            except Exception as error:
                # The thread must keep running. A library's message is left out, because it might quote a database row.
                self._failure = str(error) if isinstance(error, FacesimError) else f"Unexpected {type(error).__name__}."
                self.processor = FrameProcessor(self._session)
                self._stopping.wait(_EVERY_SECONDS)
        self._session.close()


class Supervisor:
    """Starts and stops runners as cameras are added and removed, and notes in the gallery how they fare."""

    def __init__(self, context: Context, runners: dict[int, CameraRunner]) -> None:
        """Keep `runners`, which maps camera ids to their runners, up to date while `run` runs."""
        self._context = context
        self._cameras = StoredCameras(context.store)
        self._runners = runners

    def run(self, stopping: threading.Event) -> None:
        locks = None
        while True:
            # The cameras keep running while the gallery is unreachable, and report that themselves.
            with suppress(GalleryError):
                locks = locks or self._context.store.locks()
                self._follow(locks)
            if stopping.wait(_EVERY_SECONDS):
                break
        for runner in self._runners.values():
            runner.stop()
        for runner in self._runners.values():
            runner.wait(_EVERY_SECONDS)
        if locks:
            locks.close()

    def _follow(self, locks: "Locks") -> None:
        """Run exactly the cameras whose locks this app holds, each with its current settings."""
        held: dict[int, StoredCamera] = {}
        for camera in self._cameras.all():
            is_runnable = not camera.needs_address and camera.source != BROWSER
            if is_runnable and locks.hold(lock_of(camera.id)):
                held[camera.id] = camera
        # In a gallery that was restored from a copy, an id may stand for another camera.
        wanted = {camera.id: _connection_of(camera) for camera in held.values()}
        outdated = [
            camera_id for camera_id, runner in self._runners.items() if runner.connection != wanted.get(camera_id)
        ]
        for camera_id in outdated:
            self._runners.pop(camera_id).stop()
            if camera_id not in held:
                locks.release(lock_of(camera_id))
        for camera in held.values():
            if camera.id not in self._runners:
                session = LiveSession(self._context, Rule(), None, camera.name)
                session.subscribe_to_frames(FrontDeskSubscriber(self._context, log=True, send=True))
                self._runners[camera.id] = CameraRunner(camera, session)
        for camera in held.values():
            self._note(camera, self._runners[camera.id])

    def _note(self, camera: StoredCamera, runner: CameraRunner) -> None:
        """Store the camera's state in the gallery, if it has changed noticeably."""
        trouble = runner.trouble
        rate = runner.feed.frame_rate
        is_skipping = runner.feed.is_skipping
        stored_rate = camera.frame_rate or 0
        has_another_rate = abs((rate or 0) - stored_rate) > _NOTICEABLE_CHANGE_OF_RATE * stored_rate
        if trouble != camera.trouble or is_skipping != camera.is_skipping or has_another_rate:
            self._cameras.note_state(
                camera.id, _EVERY_SECONDS, trouble=trouble, frame_rate=rate, is_skipping=is_skipping
            )
            if trouble != camera.trouble:
                logger.warning("Camera %d %s", camera.id, f"is down. {trouble}" if trouble else "is no longer down.")
