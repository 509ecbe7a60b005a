"""One camera's stream of frames."""

import logging
import math
import time as clock
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from facesim.errors import InvalidInputError, ModelError
from facesim.frontdesk.learner import Learner
from facesim.frontdesk.recorder import Recorder
from facesim.frontdesk.review_notifier import ReviewNotifier
from facesim.frontdesk.uptime import Uptime
from facesim.gallery.log import Write
from facesim.gallery.records import AccessPolicy, Area, Settings
from facesim.gallery.search.searcher import SearchResult
from facesim.images.photos import Photo, load_frame
from facesim.images.sources import PhotoSource
from facesim.matching.thresholds import Rule, Threshold
from facesim.packs.catalog import Pack
from facesim.recognition.admission import access_policy_of, as_told_to, liveness_check
from facesim.recognition.comparing import SearchedFace
from facesim.recognition.context import Context
from facesim.recognition.results import Face
from facesim.video.attempts import FIRST_ATTEMPTS, AttemptBudget
from facesim.video.events import Event, Presence, Subscriber
from facesim.video.frames import DecidedFrame
from facesim.video.scheduler import MAX_FACES, DetectionScheduler
from facesim.video.tracking import CANDIDATES, FramePolicy, Tracker, TrackThresholds
from facesim.video.vector_cache import VectorCache
from facesim.vision.faces import EmbeddedFace
from facesim.vision.liveness import LivenessCheck, is_grey
from facesim.vision.pipeline import Pipeline

_NEWCOMER_SECONDS = 1.5
# Better landmarks hardly ever raise a score by more than this.
_WITHIN_REACH = 0.15

logger = logging.getLogger(__name__)


class LiveSession:
    """Names the faces of consecutive frames, and tells subscribers who comes and goes.

    It serves one thread at a time. Make one for each camera.
    """

    def __init__(
        self, context: Context, rule: Rule, liveness: bool | None, camera: str | None, *, log: bool, send: bool
    ) -> None:
        """`camera` is the name of one of the gallery's cameras, whose allowed groups and liveness then hold."""
        self._context, self._rule, self._liveness = context, rule, liveness
        channels, strangers = context.config.channels if send else (), context.config.send_strangers
        self._recorder = Recorder(context.store, logs=log, channels=channels, with_strangers=strangers)
        self._camera_name, self._door, self._door_as_of = context.caller.at(camera), AccessPolicy(), (-1, -1)
        self._may_download = True
        self._is_grey: bool | None = None
        self.trouble: str | None = None
        """Why the session names faces, but can neither log nor send them."""
        self._log_is_on, self._last_frame_at = False, 0.0
        self.threshold: Threshold | None = None
        """The last frame's threshold for an ordinary face that has just come. Each `Face` has its own."""
        # A session may be less strict than the app, so only whom the common rule names as well is recorded.
        self._trackers = self._own_tracker, self._common_tracker = Tracker(), Tracker()
        self._vectors, self._presence, self._recorded_presence = VectorCache(), Presence(), Presence()
        self._tries, self._logs, self._learner, self._usher = (
            AttemptBudget(),
            log,
            Learner(),
            ReviewNotifier(context.lobby),
        )
        self._shift, self._spotter = Uptime(), DetectionScheduler()
        self._subscribers: list[Subscriber] = []
        self._embedder = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def has_visitors(self) -> bool:
        """Whether a face is in view, or has not yet been away for long enough to have left."""
        return bool(self._own_tracker.tracks or self._presence)

    @property
    def ignored(self) -> tuple[Area, ...]:
        """The parts of its camera's picture in which no face counts."""
        return self._door.camera.ignored if self._door.camera else ()

    @property
    def is_at_an_exit(self) -> bool:
        return self._door.camera is not None and self._door.camera.direction == "out"

    @property
    def is_deciding(self) -> bool:
        """Whether a face is about to get its name, or has only just come and has none yet."""
        return any(
            track.is_acquiring or (track.held is None and self._last_frame_at - track.began_at < _NEWCOMER_SECONDS)
            for track in self._own_tracker.tracks
            if track.seen_at == self._last_frame_at
        )

    def close(self) -> None:
        """Report the departure of everybody who is still in view. The session can go on afterwards."""
        self._forget_everybody()
        self._publish(self._presence.end())
        self._record(self._recorded_presence.end(), self._shift.end())

    def subscribe(self, subscriber: Subscriber) -> None:
        """Call `subscriber` with every `Event`, beginning with the arrivals of those who are in view now."""
        self._subscribers.append(subscriber)
        for arrival in self._presence.arrivals():
            subscriber(arrival)

    def set_rule(self, *, fmr: float | None = None, threshold: float | None = None) -> None:
        """With neither argument, go back to the recognizer's rule."""
        rule = Rule(fmr, threshold)
        self._context.current_policy(rule)  # Refuses an error rate for a pack without a curve.
        self._rule = rule

    def set_liveness(self, liveness: bool | None) -> None:
        """None follows the gallery's setting. Where a door asks for a live face, this cannot turn that off."""
        self._liveness = liveness

    def process(self, frame: PhotoSource, time: float | None = None) -> list[Face]:
        """`time` is when the frame was taken, in seconds since 1970 or since a recording began. It defaults to now."""
        time = clock.time() if time is None else time
        if not math.isfinite(time):
            raise InvalidInputError(f"A frame's time is a number of seconds, not {time}.")
        photo = load_frame(frame, enough=1280)
        return self._context.models.run(lambda pipeline: self._process(pipeline, photo, time))

    def _process(self, pipeline: Pipeline, photo: Photo, time: float) -> list[Face]:
        self._forget_old_tracks(pipeline.pack, time)
        if self._camera_name and not self._door.camera:
            self._door = access_policy_of(self._context, self._camera_name)
        scene = self._spotter.scene_in(pipeline, photo, self.ignored, time)
        embedded = self._vectors.embed(pipeline, scene, MAX_FACES)
        held = {track.held for tracker in self._trackers for track in tracker.tracks if track.held}
        found = self._context.store.search(pipeline.pack, [face.vector for face in embedded], CANDIDATES, held)
        self._follow_the_door(found.version)
        self._log_is_on, self._last_frame_at = found.settings.log, time
        faces, to_record = self._name(pipeline.pack, photo, embedded, found, time)
        self._vectors.settled = [one for one, face in zip(embedded, faces, strict=True) if _is_settled(face)]
        events = self._presence.update(self._own_tracker.announceable(faces), time, self._camera_name)
        self._context.outcomes.add("live", (event.outcome for event in events if event.type == "arrival"))
        self._publish(events)
        is_watching = self._is_watching(found.settings, photo)
        writes = list(self._shift.look(self._camera_name, time) if is_watching else self._shift.end())
        if self._logs and to_record:
            policy = self._context.policy(pipeline.pack, found.settings, Rule())
            frame = DecidedFrame(pipeline, scene, to_record, policy, found.settings, self._camera_name, time)
            self._usher.take(frame, {track.number for tracker in self._trackers for track in tracker.tracks})
            writes += self._learner.writes_for(frame) if found.settings.learn and found.settings.log else ()
        self._record(self._recorded_presence.update(to_record, time, self._camera_name), writes)
        return as_told_to(self._context.caller, faces)

    def _name(
        self, pack: Pack, photo: Photo, embedded: list[EmbeddedFace], found: SearchResult, time: float
    ) -> tuple[list[Face], dict[Face, SearchedFace[EmbeddedFace]]]:
        """The faces as this session decides, and those that the log, the receivers and the desk are to hear of."""
        settings = found.settings

        def policy_for(rule: Rule, liveness: bool) -> FramePolicy:
            policy = self._context.policy(pack, settings, rule)
            thresholds = TrackThresholds.of(pack.threshold, policy.threshold(found.people).cosine)
            return FramePolicy(policy, replace(self._door, liveness=liveness), thresholds)

        def name_with(tracker: Tracker, frame_policy: FramePolicy) -> list[Face]:
            faces, acquiring = tracker.name(searched, frame_policy, time), tracker.acquiring
            # One vector must not count as several of the frames that earn a name.
            self._vectors.discard(one for one, face in zip(embedded, faces, strict=True) if face.track in acquiring)
            return faces

        to_show, to_record = self._liveness_wanted(settings)
        is_at_a_door = self._door.camera is not None or self._context.caller.is_at_a_door
        is_recording = self._recorder.is_wanted(log_is_on=settings.log) or (self._logs and is_at_a_door)
        check = self._liveness_check(to_show=to_show, to_record=is_recording and to_record)
        own = policy_for(self._rule, to_show)
        common = policy_for(Rule(), to_record) if is_recording and not self.trouble else None
        searched = [
            SearchedFace.of(own.policy, found, row, face, check(photo.pixels, face.detection) if check else None)
            for row, face in enumerate(embedded)
        ]
        searched = list(
            map(SearchedFace.as_one_of, searched, self._tries.of(embedded, pack.threshold, time, own.policy.reach))
        )
        if check and embedded:
            self._note_greyness(photo)
        self.threshold = own.policy.shared_by(FIRST_ATTEMPTS).threshold(found.people)
        faces = name_with(self._own_tracker, own)
        if common is None:
            self._recorded_presence.end()
            return faces, {}
        if (own.policy.rule, own.policy.floor, to_show) == (common.policy.rule, common.policy.floor, to_record):
            for_everybody, agreed = faces, self._own_tracker.announceable(faces)
        else:
            for_everybody = name_with(self._common_tracker, common)
            both = zip(for_everybody, faces, strict=True)
            agreed = self._common_tracker.announceable([face for face, shown in both if _is_borne_out(face, shown)])
        return faces, {face: one for face, one in zip(for_everybody, searched, strict=True) if face in agreed}

    def _is_watching(self, settings: Settings, photo: Photo) -> bool:
        """Whether a member who came in now would be logged. Without colour, liveness cannot be judged."""
        if not (self._logs and settings.log) or self.trouble or self.is_at_an_exit:
            return False
        return not (any(self._liveness_wanted(settings)) and is_grey(photo.pixels))

    def _follow_the_door(self, version: tuple[int, int]) -> None:
        if version != self._door_as_of:
            self._door, self._door_as_of = access_policy_of(self._context, self._camera_name), version
            self._camera_name = self._door.name

    def _liveness_wanted(self, settings: Settings) -> tuple[bool, bool]:
        """Whether it takes a live face for this session to show a name, and for a visit or an event to be recorded."""
        if self._door.camera:
            return self._door.liveness or bool(self._liveness), self._door.liveness
        asked = settings.liveness_everywhere if self._liveness is None else self._liveness
        return self._door.liveness or asked, settings.liveness

    def _liveness_check(self, *, to_show: bool, to_record: bool) -> LivenessCheck | None:
        """A session that only looks goes on without the model, and records nothing."""
        known_trouble, self.trouble = self.trouble, None
        if not (to_show or to_record):
            return None
        # A download that has failed must not hold up every frame.
        download, self._may_download = self._may_download, False
        if to_show and not self._door.liveness:
            return self._context.models.liveness(download=download)
        try:
            return liveness_check(self._context, self._door, download=download)
        except ModelError as error:
            if to_show:
                raise
            self.trouble = str(error)
        if not known_trouble:
            logger.warning(self.trouble)
        return None

    def _note_greyness(self, photo: Photo) -> None:
        """Keep the camera's card up to date, because it says why members are uncertain there."""
        if camera := self._door.camera:
            noted, self._is_grey = camera.is_grey if self._is_grey is None else self._is_grey, is_grey(photo.pixels)
            if self._is_grey != noted:
                self._recorder.note_greyness(camera.id, self._is_grey)

    def _forget_everybody(self) -> None:
        self._tries.clear()
        for tracker in self._trackers:
            tracker.tracks.clear()

    def _forget_old_tracks(self, pack: Pack, time: float) -> None:
        same_pack, self._embedder = self._embedder == pack.embedder_id, pack.embedder_id
        if not same_pack:
            self._forget_everybody()
        for tracker in self._trackers:
            tracker.forget_old_tracks(time)
        if not self._own_tracker.tracks:
            self._vectors.clear()

    def _record(self, events: list[Event], more: Iterable[Write]) -> None:
        self._recorder.take(events, self._recorded_presence.arrivals(), more, log_is_on=self._log_is_on)

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            for subscriber in self._subscribers:
                subscriber(event)


def _is_settled(face: Face) -> bool:
    """Whether it is surely somebody, or far from being anybody."""
    return face.outcome != "uncertain" and (bool(face.identity) or (face.score or 0) < face.threshold - _WITHIN_REACH)


def _is_borne_out(recorded: Face, shown: Face) -> bool:
    """A session that is stricter than the app does not record more than it shows."""
    is_as_sure = shown.outcome != "uncertain" or recorded.outcome == "uncertain"
    return recorded.identity is None or (recorded.identity == shown.identity and is_as_sure)
