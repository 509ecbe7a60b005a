"""The front desk's side of a live session: from decided frames to visits, events, reviews and learned photos."""

from collections.abc import Iterable

from facesim.access_policy import AccessPolicy
from facesim.frontdesk.learner import Learner
from facesim.frontdesk.recorder import Recorder
from facesim.frontdesk.review_notifier import ReviewNotifier
from facesim.frontdesk.review_queue import ReviewQueue
from facesim.frontdesk.stored_cameras import StoredCameras
from facesim.frontdesk.uptime import Uptime
from facesim.frontdesk.writes import Write
from facesim.recognition.context import Context
from facesim.settings import Settings
from facesim.video.events import Event, Presence
from facesim.video.frames import DecidedFrame
from facesim.vision.liveness import is_grey


class FrontDeskSubscriber:
    """Serves the front desk from a live session's frames.

    With `log`, it keeps the check-in log and feeds the review queue. With `send`, it queues events for the receivers.
    """

    def __init__(self, context: Context, *, log: bool, send: bool) -> None:
        config = context.config
        channels = config.channels if send else ()
        self._context = context
        self._logs = log
        self._recorder = Recorder(context.store, logs=log, channels=channels, with_strangers=config.send_strangers)
        self._review_notifier = ReviewNotifier(context.gallery.shared(ReviewQueue), StoredCameras(context.store))
        self._presence = Presence()
        self._learner = Learner()
        self._uptime = Uptime()
        self._log_is_on = False
        self._was_grey: bool | None = None

    def wants_decisions(self, settings: Settings, access: AccessPolicy) -> bool:
        has_access_policy = access.camera is not None or self._context.caller.has_access_policy
        return self._recorder.is_wanted(log_is_on=settings.log) or (self._logs and has_access_policy)

    def take(self, frame: DecidedFrame) -> None:
        self._log_is_on = frame.settings.log
        self._note_greyness(frame)
        if not frame.is_decided:
            self._presence.end()
        if self._could_log_a_member(frame):
            writes = list(self._uptime.look(frame.camera, frame.time))
        else:
            writes = list(self._uptime.end())
        if self._logs and frame.faces:
            self._review_notifier.take(frame, frame.tracks)
            if frame.settings.learn and frame.settings.log:
                writes += self._learner.writes_for(frame)
        self._record(self._presence.update(frame.faces, frame.time, frame.camera), writes)

    def end(self) -> None:
        self._record(self._presence.end(), self._uptime.end())

    def _record(self, events: list[Event], writes: Iterable[Write]) -> None:
        self._recorder.take(events, self._presence.arrivals(), writes, log_is_on=self._log_is_on)

    def _could_log_a_member(self, frame: DecidedFrame) -> bool:
        """Return whether a member who came in now would be logged. Without colour, liveness cannot be judged."""
        if not (self._logs and frame.settings.log and frame.is_decided) or frame.access.is_exit:
            return False
        return not (frame.needs_liveness and is_grey(frame.scene.photo.pixels))

    def _note_greyness(self, frame: DecidedFrame) -> None:
        """Keep the camera's card up to date, because it says why members are uncertain there."""
        if frame.camera is None or not frame.was_checked:
            return
        is_grey_now = is_grey(frame.scene.photo.pixels)
        if is_grey_now != self._was_grey:
            camera = StoredCameras(self._context.store).get(frame.camera)
            if self._was_grey is not None or camera.is_grey != is_grey_now:
                self._recorder.note_greyness(camera.id, is_grey_now)
        self._was_grey = is_grey_now
