"""One camera's stream of frames."""

import math
import time as clock
from typing import Self

from facesim.engine import Engine
from facesim.engine.comparing import with_closest_person
from facesim.errors import InvalidInputError
from facesim.gallery.search.searcher import SearchResult
from facesim.live.events import Event, Presence, Subscriber
from facesim.live.naming import CANDIDATES, Naming, SearchedFace
from facesim.live.tracks import TrackThresholds
from facesim.live.vector_cache import VectorCache
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule, Threshold
from facesim.packs.catalog import Pack
from facesim.results import Face
from facesim.vision.detectors import Detection
from facesim.vision.faces import EmbeddedFace
from facesim.vision.photos import Photo, PhotoSource, load_photo
from facesim.vision.pipeline import Pipeline, Scene

MOST_FRAME_PIXELS = 36_000_000
_MOST_FACES = 30
# Detecting around known faces costs a tenth of searching the whole frame. Newcomers wait at most this long for that.
_SEARCH_EVERY_FRAMES, _SEARCH_EVERY_SECONDS = 10, 0.2


class LiveSession:
    """Names the faces of consecutive frames, and tells subscribers who comes and goes.

    It serves one thread at a time. Make one for each camera.
    """

    def __init__(self, engine: Engine, rule: Rule, liveness: bool | None, log: Subscriber | None) -> None:
        """`log` gets the events of named people, for as long as the gallery's check-in log is on."""
        self._engine, self._rule, self._liveness, self._log = engine, rule, liveness, log
        self.threshold: Threshold | None = None
        """The last frame's threshold for ordinary faces. Each `Face` has its own."""
        # A session may be less strict than the app, so the log gets only whom the common rule names as well.
        self._namings = self._own_naming, self._common_naming = Naming(), Naming()
        self._vectors, self._presence, self._logged_presence = VectorCache(), Presence(), Presence()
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
        for naming in self._namings:
            naming.tracks.clear()
        self._publish(self._presence.end())
        self._write_log(self._logged_presence.end())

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
        held = {track.held for naming in self._namings for track in naming.tracks if track.held}
        found = self._engine.store.search(pipeline.pack, [face.vector for face in embedded], CANDIDATES, held)
        faces, loggable = self._name(pipeline.pack, photo, embedded, found, time)
        # A face that is about to get a name is not announced as a stranger first.
        acquiring = self._own_naming.acquiring
        self._publish(self._presence.update([one for one in faces if one.name or one.track not in acquiring], time))
        self._write_log(self._logged_presence.update(loggable, time))
        return faces

    def _name(
        self, pack: Pack, photo: Photo, embedded: list[EmbeddedFace], found: SearchResult, time: float
    ) -> tuple[list[Face], list[Face]]:
        """The faces as this session decides, and those of them that belong in the check-in log."""
        settings = found.settings
        own = self._engine.policy(pack, settings, self._rule)
        liveness = settings.liveness if self._liveness is None else self._liveness
        is_logged = self._log is not None and settings.log
        checked = photo if liveness or (is_logged and settings.liveness) else None
        searched = [
            SearchedFace(face, ranking, with_closest_person(self._engine, own, found, row, face, checked))
            for row, (face, ranking) in enumerate(zip(embedded, found.rankings, strict=True))
        ]

        def name_with(naming: Naming, policy: Policy, liveness: bool) -> list[Face]:
            thresholds = TrackThresholds.of(pack.threshold, policy.threshold(found.people).cosine)
            faces, acquiring = naming.name(searched, policy, liveness, thresholds, time), naming.acquiring
            # One vector must not count as several of the frames that earn a name.
            self._vectors.discard(one for one, face in zip(embedded, faces, strict=True) if face.track in acquiring)
            return faces

        self.threshold = own.threshold(found.people)
        faces = for_everybody = name_with(self._own_naming, own, liveness)
        if not is_logged:
            self._logged_presence.end()
            return faces, []
        common = self._engine.policy(pack, settings, Rule())
        if (own.rule, liveness) != (common.rule, settings.liveness):
            for_everybody = name_with(self._common_naming, common, settings.liveness)
        return faces, [
            face for face, shown in zip(for_everybody, faces, strict=True) if face.id and face.id == shown.id
        ]

    def _forget_old_tracks(self, pack: Pack, time: float) -> None:
        same_pack, self._embedder = self._embedder == pack.embedder_id, pack.embedder_id
        for naming in self._namings:
            naming.forget_old_tracks(time if same_pack else math.inf)
        if not self._own_naming.tracks:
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

    def _write_log(self, events: list[Event]) -> None:
        for event in events:
            if self._log:
                self._log(event)

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            for subscriber in self._subscribers:
                subscriber(event)
