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
from facesim.recognition.admission import access_policy_of, as_told_to, liveness_check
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
from facesim.vision.faces import EmbeddedFace
from facesim.vision.liveness import LivenessCheck
from facesim.vision.pipeline import Pipeline, Scene

_NEWCOMER_SECONDS = 1.5
# Better landmarks hardly ever raise a score by more than this.
_WITHIN_REACH = 0.15

logger = logging.getLogger(__name__)


class LiveSession:
    """Names the faces of consecutive frames, and tells subscribers who comes and goes.

    It serves one thread at a time. Make one for each camera.
    """

    def __init__(self, context: Context, rule: Rule, liveness: bool | None, camera: str | None) -> None:
        """`camera` is the name of one of the gallery's cameras, whose allowed groups and liveness then hold."""
        self.trouble: str | None = None
        """Why the session names faces, but can neither log nor send them."""
        self.threshold: Threshold | None = None
        """The last frame's threshold for an ordinary face that has just come. Each `Face` has its own."""
        self._context = context
        self._rule = rule
        self._liveness = liveness
        self._camera_name = context.caller.at(camera)
        self._door = AccessPolicy()
        self._door_as_of = (-1, -1)
        self._may_download = True
        self._last_frame_at = 0.0
        self._embedder = ""
        # A session may be less strict than the gallery, so frame subscribers get the decisions of a second tracker.
        self._own_tracker = Tracker()
        self._common_tracker = Tracker()
        self._trackers = (self._own_tracker, self._common_tracker)
        self._vectors = VectorCache()
        self._presence = Presence()
        self._tries = AttemptBudget()
        self._spotter = DetectionScheduler()
        self._subscribers: list[Subscriber] = []
        self._frame_subscribers: list[FrameSubscriber] = []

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
        return self._door.ignored

    @property
    def is_at_an_exit(self) -> bool:
        return self._door.is_exit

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
        for subscriber in self._frame_subscribers:
            subscriber.end()

    def subscribe(self, subscriber: Subscriber) -> None:
        """Call `subscriber` with every `Event`, beginning with the arrivals of those who are in view now."""
        self._subscribers.append(subscriber)
        for arrival in self._presence.arrivals():
            subscriber(arrival)

    def subscribe_to_frames(self, subscriber: FrameSubscriber) -> None:
        """Hand every frame to `subscriber`. The front desk keeps its log this way."""
        self._frame_subscribers.append(subscriber)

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
        self._last_frame_at = time
        faces, frame = self._name(pipeline, scene, embedded, found, time)
        self._vectors.settled = [one for one, face in zip(embedded, faces, strict=True) if _is_settled(face)]
        events = self._presence.update(self._own_tracker.announceable(faces), time, self._camera_name)
        self._context.outcomes.add("live", (event.outcome for event in events if event.type == "arrival"))
        self._publish(events)
        for subscriber in self._frame_subscribers:
            subscriber.take(frame)
        return as_told_to(self._context.caller, faces)

    def _name(
        self, pipeline: Pipeline, scene: Scene, embedded: list[EmbeddedFace], found: SearchResult, time: float
    ) -> tuple[list[Face], DecidedFrame]:
        """The faces as this session decides, and the frame as its subscribers get it."""
        pack = pipeline.pack
        photo = scene.photo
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
        is_recording = any(subscriber.wants_decisions(settings, self._door) for subscriber in self._frame_subscribers)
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
        self.threshold = own.policy.shared_by(FIRST_ATTEMPTS).threshold(found.people)
        faces = name_with(self._own_tracker, own)
        if common is None:
            for_everybody, agreed = faces, []
        elif (own.policy.rule, own.policy.floor, to_show) == (common.policy.rule, common.policy.floor, to_record):
            for_everybody, agreed = faces, self._own_tracker.announceable(faces)
        else:
            for_everybody = name_with(self._common_tracker, common)
            both = zip(for_everybody, faces, strict=True)
            agreed = self._common_tracker.announceable([face for face, shown in both if _is_borne_out(face, shown)])
        frame = DecidedFrame(
            pipeline=pipeline,
            scene=scene,
            faces={face: search for face, search in zip(for_everybody, searched, strict=True) if face in agreed},
            is_decided=common is not None,
            policy=(common or own).policy,
            settings=settings,
            access=self._door,
            time=time,
            tracks={track.number for tracker in self._trackers for track in tracker.tracks},
            needs_liveness=to_show or to_record,
            was_checked=bool(check and embedded),
        )
        return faces, frame

    def _follow_the_door(self, version: tuple[int, int]) -> None:
        if version != self._door_as_of:
            self._door, self._door_as_of = access_policy_of(self._context, self._camera_name), version
            self._camera_name = self._door.camera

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
