"""One camera's stream of frames."""

import logging
import math
import time as clock
from dataclasses import replace
from typing import Self

from facesim.access_policy import AccessPolicy, Area
from facesim.errors import InvalidInputError, ModelError
from facesim.gallery.search.searcher import SearchResult
from facesim.images.photos import Photo, load_frame
from facesim.images.sources import PhotoSource
from facesim.matching.thresholds import Rule, Threshold
from facesim.packs.catalog import Pack
from facesim.recognition.admission import access_policy_of, liveness_check, redacted_for
from facesim.recognition.comparing import SearchedFace
from facesim.recognition.context import Context
from facesim.recognition.results import Face
from facesim.settings import Settings
from facesim.video.attempts import FIRST_ATTEMPTS, AttemptBudget
from facesim.video.events import Event, Presence, Subscriber
from facesim.video.frames import DecidedFrame, FrameSubscriber
from facesim.video.scheduler import MAX_FACES, DetectionScheduler
from facesim.video.tracking import CANDIDATES, FramePolicy, Tracker, TrackThresholds
from facesim.video.vector_cache import VectorCache
from facesim.vision.detection import Detection
from facesim.vision.faces import EmbeddedFace
from facesim.vision.liveness import LivenessCheck
from facesim.vision.pipeline import Pipeline, Scene

FRAME_SIDE = 1280
"""A larger JPEG frame may be decoded at a reduced size, down to this long side."""
_NEWCOMER_SECONDS = 1.5
# Better landmarks hardly ever raise a score by more than this, times the policy's scale.
_MAX_GAIN_FROM_LANDMARKS = 0.15

logger = logging.getLogger(__name__)


class LiveSession:
    """Names the faces of consecutive frames, and tells subscribers who comes and goes.

    Get one from `Recognizer.live`. A session serves one thread at a time, so make one for each camera.

    Example:
        ```python
        with recognizer.live(log=False) as session:
            session.subscribe(print)
            for face in session.process(frame):
                print(face.label, face.box)
        ```
    """

    def __init__(self, context: Context, rule: Rule, liveness: bool | None, camera: str | None) -> None:
        """Start a session. `camera` names one of the gallery's cameras, whose allowed groups and liveness then hold."""
        self.trouble: str | None = None
        """Why the session names faces, but can neither log nor send them."""
        self.threshold: Threshold | None = None
        """The last frame's threshold for an ordinary face that has just come. Each `Face` has its own."""
        self.last_detections: list[Detection] = []
        """Where the detector saw each face of the last frame."""
        self._context = context
        self._rule = rule
        self._liveness = liveness
        self._camera_name = context.caller.at(camera)
        self._access = AccessPolicy()
        self._access_version = (-1, -1)
        self._may_download = True
        self._last_frame_at = 0.0
        self._embedder_id = ""
        # A session may be less strict than the gallery, so frame subscribers get the decisions of a second tracker.
        self._session_tracker = Tracker()
        self._gallery_tracker = Tracker()
        self._trackers = (self._session_tracker, self._gallery_tracker)
        self._vector_cache = VectorCache()
        self._presence = Presence()
        self._attempt_budget = AttemptBudget()
        self._scheduler = DetectionScheduler()
        self._subscribers: list[Subscriber] = []
        self._frame_subscribers: list[FrameSubscriber] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def has_visitors(self) -> bool:
        """Whether a face is in view, or has not yet been away for long enough to have left."""
        return bool(self._session_tracker.tracks or self._presence)

    @property
    def ignored(self) -> tuple[Area, ...]:
        """The parts of its camera's picture in which no face counts."""
        return self._access.ignored

    @property
    def is_at_an_exit(self) -> bool:
        return self._access.is_exit

    @property
    def awaits_an_arrival(self) -> bool:
        """Whether a face of the last frame needs more frames to get its name, or to arrive without one."""
        in_view = [track for track in self._session_tracker.tracks if track.seen_at == self._last_frame_at]
        return any(track.is_acquiring for track in in_view) or self._presence.awaits_an_arrival

    @property
    def is_deciding(self) -> bool:
        """Whether a face is about to get its name, or has only just come and has none yet."""
        return any(
            track.is_acquiring or (track.held is None and self._last_frame_at - track.began_at < _NEWCOMER_SECONDS)
            for track in self._session_tracker.tracks
            if track.seen_at == self._last_frame_at
        )

    def close(self) -> None:
        """Report the departure of everybody who is still in view. The session can go on afterwards."""
        self._forget_everybody()
        self._publish(self._presence.end())
        for subscriber in self._frame_subscribers:
            subscriber.end()

    def subscribe(self, subscriber: Subscriber) -> None:
        """Call `subscriber` with every `Event`, beginning with the arrivals of those who are in view now.

        Args:
            subscriber: A function of one event. It runs inside `process` and `close`.
        """
        self._subscribers.append(subscriber)
        for arrival in self._presence.arrivals():
            subscriber(arrival)

    def subscribe_to_frames(self, subscriber: FrameSubscriber) -> None:
        """Hand every frame to `subscriber`. The front desk keeps its log this way."""
        self._frame_subscribers.append(subscriber)

    def set_rule(self, *, fmr: float | None = None, threshold: float | None = None) -> None:
        """Change how strict a match is. With neither argument, go back to the recognizer's rule.

        Args:
            fmr: The false match rate to hold to.
            threshold: A fixed cosine, in place of a rate.

        Raises:
            InvalidInputError: The rule is not valid, or the pack has no curve for a rate.
        """
        rule = Rule(fmr, threshold)
        self._context.current_policy(rule)  # Refuses an error rate for a pack without a curve.
        self._rule = rule

    def set_liveness(self, liveness: bool | None) -> None:
        """Turn the liveness check on or off. A check that the access policy requires cannot be turned off.

        Args:
            liveness: Whether a face must be live to be named. None follows the gallery's setting.
        """
        self._liveness = liveness

    def process(self, frame: PhotoSource, time: float | None = None) -> list[Face]:
        """Name the faces of the next frame, and tell subscribers of any arrivals and departures.

        Args:
            frame: The frame, in any form that a photo may have. An array is in BGR order.
            time: When the frame was taken, in seconds since 1970 or since a recording began. It defaults to now.

        Returns:
            The faces in the frame, each with the number of its track.

        Raises:
            InvalidInputError: `time` is not finite.
            UnreadablePhotoError: The frame cannot be decoded.
            ModelError: A model that is needed is missing or cannot run.
        """
        time = clock.time() if time is None else time
        if not math.isfinite(time):
            raise InvalidInputError(f"A frame's time is a number of seconds, not {time}.")
        photo = load_frame(frame, enough=FRAME_SIDE)
        return self._context.models.run(lambda pipeline: self._process(pipeline, photo, time))

    def _process(self, pipeline: Pipeline, photo: Photo, time: float) -> list[Face]:
        self._forget_old_tracks(pipeline.pack, time)
        if self._camera_name and not self._access.camera:
            self._access = access_policy_of(self._context, self._camera_name)
        scene = self._scheduler.scene_in(pipeline, photo, self.ignored, time)
        embedded = self._vector_cache.embed(pipeline, scene, MAX_FACES)
        held = {track.held for tracker in self._trackers for track in tracker.tracks if track.held}
        found = self._context.store.search(pipeline.pack, [face.vector for face in embedded], CANDIDATES, held)
        self._refresh_access(found.version)
        self._last_frame_at = time
        faces, frame = self._name(pipeline, scene, embedded, found, time)
        scale = frame.policy.scale
        settled = [(seen, face) for seen, face in zip(embedded, faces, strict=True) if _is_settled(face, scale)]
        self._vector_cache.settled = [seen for seen, _ in settled]
        self._vector_cache.matched = [seen for seen, face in settled if _is_a_match(face)]
        self._vector_cache.strangers = [seen for seen, face in settled if not face.identity]
        self.last_detections = [seen.detection for seen in embedded]
        events = self._presence.update(self._session_tracker.announceable(faces), time, self._camera_name)
        self._context.outcomes.add("live", (event.outcome for event in events if event.type == "arrival"))
        self._publish(events)
        for subscriber in self._frame_subscribers:
            subscriber.take(frame)
        return redacted_for(self._context.caller, faces)

    def _name(
        self, pipeline: Pipeline, scene: Scene, embedded: list[EmbeddedFace], found: SearchResult, time: float
    ) -> tuple[list[Face], DecidedFrame]:
        """Return the faces as this session decides them, and the frame as its subscribers get it."""
        pack = pipeline.pack
        photo = scene.photo
        settings = found.settings

        def policy_for(rule: Rule, liveness: bool) -> FramePolicy:
            policy = self._context.policy(pack, settings, rule)
            thresholds = TrackThresholds.of(pack.threshold, policy.threshold(found.people).cosine)
            return FramePolicy(policy, replace(self._access, liveness=liveness), thresholds)

        def name_with(tracker: Tracker, frame_policy: FramePolicy) -> list[Face]:
            faces = tracker.name(searched, frame_policy, time)
            acquiring = tracker.acquiring
            # One vector must not count as several of the frames that earn a name.
            self._vector_cache.discard(
                embedded_face for embedded_face, face in zip(embedded, faces, strict=True) if face.track in acquiring
            )
            return faces

        to_show, to_record = self._liveness_wanted(settings)
        is_recording = any(subscriber.wants_decisions(settings, self._access) for subscriber in self._frame_subscribers)
        check = self._liveness_check(to_show=to_show, to_record=is_recording and to_record)
        session_policy = policy_for(self._rule, to_show)
        gallery_policy = policy_for(Rule(), to_record) if is_recording and not self.trouble else None
        policy = session_policy.policy

        searched = []
        for row, face in enumerate(embedded):
            liveness = check(photo.pixels, face.detection) if check else None
            searched.append(SearchedFace.of(policy, found, row, face, liveness))
        attempts = self._attempt_budget.of(embedded, pack.threshold, time, policy.reach)
        searched = [search.with_attempts(count) for search, count in zip(searched, attempts, strict=True)]
        self.threshold = policy.shared_by(FIRST_ATTEMPTS).threshold(found.people)

        faces = name_with(self._session_tracker, session_policy)
        gallery_faces = faces
        if gallery_policy is None:
            recordable = []
        elif _decide_alike(session_policy, gallery_policy):
            recordable = self._session_tracker.announceable(faces)
        else:
            gallery_faces = name_with(self._gallery_tracker, gallery_policy)
            pairs = zip(gallery_faces, faces, strict=True)
            confirmed = [face for face, shown in pairs if _is_confirmed(face, shown)]
            recordable = self._gallery_tracker.announceable(confirmed)
        frame = DecidedFrame(
            pipeline=pipeline,
            scene=scene,
            faces={face: search for face, search in zip(gallery_faces, searched, strict=True) if face in recordable},
            is_decided=gallery_policy is not None,
            policy=(gallery_policy or session_policy).policy,
            settings=settings,
            access=self._access,
            time=time,
            tracks={track.number for tracker in self._trackers for track in tracker.tracks},
            needs_liveness=to_show or to_record,
            was_checked=bool(check and embedded),
        )
        return faces, frame

    def _refresh_access(self, version: tuple[int, int]) -> None:
        if version != self._access_version:
            self._access = access_policy_of(self._context, self._camera_name)
            self._access_version = version
            self._camera_name = self._access.camera

    def _liveness_wanted(self, settings: Settings) -> tuple[bool, bool]:
        """Return whether a face must be live for this session to show its name, and for it to be recorded."""
        if self._access.camera:
            return self._access.liveness or bool(self._liveness), self._access.liveness
        asked = settings.liveness_everywhere if self._liveness is None else self._liveness
        return self._access.liveness or asked, settings.liveness

    def _liveness_check(self, *, to_show: bool, to_record: bool) -> LivenessCheck | None:
        """Return the liveness check, if one is needed.

        If the model is missing but only recording needs it, the session goes on naming faces, and records nothing.
        """
        known_trouble = self.trouble
        self.trouble = None
        if not (to_show or to_record):
            return None
        # A download that has failed must not hold up every frame.
        download = self._may_download
        self._may_download = False
        if to_show and not self._access.liveness:
            return self._context.models.liveness(download=download)
        try:
            return liveness_check(self._context, self._access, download=download)
        except ModelError as error:
            if to_show:
                raise
            self.trouble = str(error)
        if not known_trouble:
            logger.warning(self.trouble)
        return None

    def _forget_everybody(self) -> None:
        self._attempt_budget.clear()
        for tracker in self._trackers:
            tracker.tracks.clear()

    def _forget_old_tracks(self, pack: Pack, time: float) -> None:
        if self._embedder_id != pack.embedder_id:
            self._embedder_id = pack.embedder_id
            self._forget_everybody()
        for tracker in self._trackers:
            tracker.forget_old_tracks(time)
        if not self._session_tracker.tracks:
            self._vector_cache.clear()

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            for subscriber in self._subscribers:
                subscriber(event)


def _decide_alike(first: FramePolicy, second: FramePolicy) -> bool:
    """Return whether two policies give the same decisions, so that one tracker can serve both."""
    return (
        first.policy.rule == second.policy.rule
        and first.policy.floor == second.policy.floor
        and first.access.liveness == second.access.liveness
    )


def _is_settled(face: Face, scale: float) -> bool:
    """Return whether the face is surely somebody, or far from being anybody."""
    if face.outcome == "uncertain":
        return False
    return bool(face.identity) or (face.score or 0) < face.threshold - scale * _MAX_GAIN_FROM_LANDMARKS


def _is_a_match(face: Face) -> bool:
    """Return whether the face earns its name by itself, and does not only keep it from earlier frames."""
    return face.identity is not None and face.score is not None and face.score >= face.threshold


def _is_confirmed(recorded: Face, shown: Face) -> bool:
    """Return whether the shown face backs the recorded one. A stricter session must not record more than it shows."""
    is_as_sure = shown.outcome != "uncertain" or recorded.outcome == "uncertain"
    return recorded.identity is None or (recorded.identity == shown.identity and is_as_sure)
