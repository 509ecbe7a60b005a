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
    """A camera is started anew when this changes."""
    return camera.name, camera.source, camera.certificate, camera.aspect, camera.addressed_at


class CameraRunner:
    """One camera, on threads of its own."""

    def __init__(self, camera: StoredCamera, session: LiveSession) -> None:
        source = replace(Source.of(camera.source), certificate=camera.certificate)
        self.feed, self.processor = Feed(source, aspect_of(camera.aspect)), FrameProcessor(session)
        self.began_as = _connection_of(camera)
        self._session, self._stopping = session, threading.Event()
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
                self.processor.look_at_the_next(self.feed)
                self._failure = None if self.processor.sight else self._failure
            except Exception as error:  # The thread must go on. A library's message is left out: it might quote a row.
                self._failure = str(error) if isinstance(error, FacesimError) else f"Unexpected {type(error).__name__}."
                self.processor = FrameProcessor(self._session)
                self._stopping.wait(_EVERY_SECONDS)
        self._session.close()


class Supervisor:
    """Starts and stops runners as cameras are added and removed, and notes in the gallery how they fare."""

    def __init__(self, context: Context, runners: dict[int, CameraRunner]) -> None:
        """It keeps the `runners` up to date, by their cameras' ids."""
        self._context, self._cameras, self._runners = context, StoredCameras(context.store), runners

    def run(self, stopping: threading.Event) -> None:
        locks = None
        while True:
            # The cameras go on while the gallery is away, and say so themselves.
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
        stored = (camera for camera in self._cameras.all() if not camera.needs_address)
        own = {camera.id: camera for camera in stored if camera.source != BROWSER and locks.hold(lock_of(camera.id))}
        # In a gallery that was restored from a copy, an id may stand for another camera.
        wanted = {camera.id: _connection_of(camera) for camera in own.values()}
        for camera_id in [id for id, runner in self._runners.items() if runner.began_as != wanted.get(id)]:
            self._runners.pop(camera_id).stop()
            if camera_id not in own:
                locks.release(lock_of(camera_id))
        for camera in own.values():
            if camera.id not in self._runners:
                session = LiveSession(self._context, Rule(), None, camera.name)
                session.subscribe_to_frames(FrontDeskSubscriber(self._context, log=True, send=True))
                self._runners[camera.id] = CameraRunner(camera, session)
        for camera in own.values():
            self._note(camera, self._runners[camera.id])

    def _note(self, camera: StoredCamera, runner: CameraRunner) -> None:
        trouble, rate, noted = runner.trouble, runner.feed.frame_rate, camera.frame_rate or 0
        is_skipping, has_another_rate = (
            runner.feed.is_skipping,
            abs((rate or 0) - noted) > _NOTICEABLE_CHANGE_OF_RATE * noted,
        )
        if trouble != camera.trouble or is_skipping != camera.is_skipping or has_another_rate:
            self._cameras.note_state(
                camera.id, _EVERY_SECONDS, trouble=trouble, frame_rate=rate, is_skipping=is_skipping
            )
            if trouble != camera.trouble:
                logger.warning("Camera %d %s", camera.id, f"is down. {trouble}" if trouble else "is no longer down.")
