"""One camera's stream of frames."""

import math
import time as clock
from dataclasses import replace
from itertools import count
from typing import Self

from facesim.engine import Engine
from facesim.engine.comparing import with_closest_person
from facesim.errors import InvalidInputError
from facesim.gallery.search.searcher import SearchResult
from facesim.live.events import Event, Presence, Subscriber
from facesim.live.tracks import FORGET_AFTER_SECONDS, Track, TrackThresholds
from facesim.live.vector_cache import VectorCache
from facesim.matching.decision import decide
from facesim.matching.thresholds import Rule, Threshold
from facesim.packs.catalog import Pack
from facesim.results import Face, with_double_names_flagged
from facesim.vision.detectors import Detection
from facesim.vision.faces import EmbeddedFace
from facesim.vision.photos import Photo, PhotoSource, load_photo
from facesim.vision.pipeline import Pipeline, Scene

MOST_FRAME_PIXELS = 36_000_000
_MOST_FACES = 30
_CANDIDATES = 3
# Detecting around known faces costs a tenth of searching the whole frame. Newcomers wait at most this long for that.
_SEARCH_EVERY_FRAMES, _SEARCH_EVERY_SECONDS = 10, 0.2


class LiveSession:
    """Names the faces of consecutive frames, and tells subscribers who comes and goes.

    It serves one thread at a time. Make one for each camera.
    """

    def __init__(self, engine: Engine, rule: Rule, liveness: bool | None, log: Subscriber | None) -> None:
        """`log` is subscribed for as long as the gallery's check-in log is on."""
        self._engine, self._rule, self._liveness, self._log = engine, rule, liveness, log
        self.threshold: Threshold | None = None
        """The last frame's threshold for ordinary faces. Each `Face` has its own."""
        self._tracks: list[Track] = []
        self._track_numbers = count(1)
        self._vectors, self._presence = VectorCache(), Presence()
        self._subscribers: list[Subscriber] = []
        self._embedder = ""
        self._last_scene: Scene | None = None
        self._frames_followed, self._searched_at = 0, 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Report the departure of everybody who is still in view."""
        self._tracks.clear()
        self._publish(self._presence.end())

    def subscribe(self, subscriber: Subscriber) -> None:
        """Call `subscriber` with every `Event`, beginning with the arrivals of those who are in view now."""
        self._subscribers.append(subscriber)
        for arrival in self._presence.arrivals():
            subscriber(arrival)

    def set_rule(self, *, fmr: float | None = None, threshold: float | None = None) -> None:
        """With neither argument, go back to the recognizer's rule."""
        rule = Rule(fmr, threshold)
        self._engine.current_policy(rule)  # Refuses an error rate for a pack without a curve.
        self._rule = rule

    def set_liveness(self, liveness: bool | None) -> None:
        """None follows the gallery's setting."""
        self._liveness = liveness

    def process(self, frame: PhotoSource, time: float | None = None) -> list[Face]:
        """`time` is when the frame was taken, in seconds since 1970 or since a recording began. It defaults to now."""
        time = clock.time() if time is None else time
        if not math.isfinite(time):
            raise InvalidInputError(f"A frame's time is a number of seconds, not {time}.")
        photo = load_photo(frame, enough=1280, max_pixels=MOST_FRAME_PIXELS)
        return self._engine.run(lambda pipeline: self._process(pipeline, photo, time))

    def _process(self, pipeline: Pipeline, photo: Photo, time: float) -> list[Face]:
        self._forget_old_tracks(pipeline.pack, time)
        scene = self._last_scene = pipeline.detect_in_frame(photo, self._faces_to_follow(photo, time))
        embedded = self._vectors.embed(pipeline, scene.all_faces(_MOST_FACES))
        held = {track.held for track in self._tracks if track.held}
        found = self._engine.store.search(pipeline.pack, [face.vector for face in embedded], _CANDIDATES, held)
        faces = self._name(pipeline.pack, photo, embedded, found, time)
        # A face that is about to get a name is not announced as a stranger first.
        acquiring = {track.number for track in self._tracks if track.is_acquiring}
        self._publish(self._presence.update([one for one in faces if one.name or one.track not in acquiring], time))
        self._follow_log_setting(found.settings.log)
        return faces

    def _name(
        self, pack: Pack, photo: Photo, embedded: list[EmbeddedFace], found: SearchResult, time: float
    ) -> list[Face]:
        policy = self._engine.policy(pack, found.settings, self._rule)
        self.threshold = policy.threshold(found.people)
        thresholds = TrackThresholds.of(pack.threshold, self.threshold.cosine)
        checked = found.settings.liveness if self._liveness is None else self._liveness
        faces, unclaimed = [], list(self._tracks)
        for row, (face, ranking) in enumerate(zip(embedded, found.rankings, strict=True)):
            comparison = with_closest_person(self._engine, policy, found, row, face, photo if checked else None)
            decision = decide(policy, comparison)[0]
            track = self._track_of(face, ranking[0].id if decision.passed else None, thresholds, unclaimed, time)
            named = track.advance(ranking, comparison, decision, policy, thresholds)
            answer = Face.decided(face, ranking[:_CANDIDATES], comparison, decision, named, track.warnings)
            faces.append(replace(answer, track=track.number))
            if track.is_acquiring:
                # One vector must not count as several of the frames that earn a name.
                self._vectors.discard(face)
        return with_double_names_flagged(faces)

    def _forget_old_tracks(self, pack: Pack, time: float) -> None:
        same_pack, self._embedder = self._embedder == pack.embedder_id, pack.embedder_id
        self._tracks = [one for one in self._tracks if same_pack and abs(time - one.seen_at) < FORGET_AFTER_SECONDS]
        if not self._tracks:
            self._vectors.clear()

    def _faces_to_follow(self, photo: Photo, time: float) -> list[Detection]:
        """The faces of the last frame, or none if it is time to search the whole frame again."""
        last = self._last_scene
        self._frames_followed += 1
        due = self._frames_followed >= _SEARCH_EVERY_FRAMES or abs(time - self._searched_at) > _SEARCH_EVERY_SECONDS
        if last and last.faces and not due and last.photo.pixels.shape == photo.pixels.shape:
            return last.faces[:_MOST_FACES]
        self._frames_followed, self._searched_at = 0, time
        return []

    def _track_of(
        self,
        face: EmbeddedFace,
        passed_as: int | None,
        thresholds: TrackThresholds,
        unclaimed: list[Track],
        time: float,
    ) -> Track:
        """The nearest track that this face can be the next frame of, or a new one."""
        fitting = [track for track in unclaimed if track.continues_with(face.vector, passed_as, thresholds)]
        track = max(fitting, key=lambda track: track.detection.overlap(face.detection), default=None)
        if track is None:
            track = Track(next(self._track_numbers), face.detection, face.vector, time)
            self._tracks.append(track)
        unclaimed[:] = [other for other in unclaimed if other is not track]
        track.detection, track.vector, track.seen_at = face.detection, face.vector, time
        return track

    def _follow_log_setting(self, is_on: bool) -> None:
        if self._log is None or is_on == (self._log in self._subscribers):
            return
        if is_on:
            self.subscribe(self._log)
        else:
            self._subscribers.remove(self._log)

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            for subscriber in self._subscribers:
                subscriber(event)
