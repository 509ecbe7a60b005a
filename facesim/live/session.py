"""One camera's stream of frames."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import count

from facesim.engine import Engine
from facesim.errors import GalleryError
from facesim.gallery import visits
from facesim.live.tracks import Bars, Track
from facesim.live.vector_cache import Still, embed_changed
from facesim.matching.candidates import Candidate
from facesim.matching.thresholds import Rule, Threshold
from facesim.recognizer.recognition import decided
from facesim.results import Face
from facesim.vision.detectors import Detection
from facesim.vision.photos import Photo, PhotoSource, load_photo
from facesim.vision.pipeline import EmbeddedFace, Pipeline, Scene

MOST_FRAME_PIXELS = 36_000_000
_MOST_FACES = 30
_CANDIDATES = 3
_FORGET_AFTER_SECONDS = 2.0
# Following known faces costs a tenth of a search. Newcomers wait for the next search, at most this long.
_SEARCH_EVERY_FRAMES, _SEARCH_EVERY_SECONDS = 10, 0.2

# The log may have to wait for another writer, which a camera must not.
_log_writer = ThreadPoolExecutor(1, "facesim-log")


class LiveSession:
    """Names the faces of consecutive frames. One thread at a time; make one for each camera."""

    def __init__(self, engine: Engine, rule: Rule, liveness: bool | None) -> None:
        self._engine, self._rule, self._liveness = engine, rule, liveness
        self.threshold: Threshold | None = None
        """The one that the last frame was decided by."""
        self._tracks: list[Track] = []
        self._stills: list[Still] = []
        self._numbers = count(1)
        self._embedder = ""
        self._last_scene: Scene | None = None
        self._followed, self._searched_at = 0, 0.0
        self._last_seen: dict[int, float] = {}

    def set_rule(self, *, fmr: float | None = None, threshold: float | None = None) -> None:
        """With neither, go back to the recognizer's."""
        rule = Rule(fmr, threshold)
        self._engine.current_policy(rule)  # Refuses an error rate for a pack without a curve.
        self._rule = rule

    def set_liveness(self, liveness: bool | None) -> None:
        """None follows the gallery's setting."""
        self._liveness = liveness

    def process(self, frame: PhotoSource) -> list[Face]:
        photo = load_photo(frame, enough=1280, max_pixels=MOST_FRAME_PIXELS)
        return self._engine.run(lambda pipeline: self._process(pipeline, photo))

    def _process(self, pipeline: Pipeline, photo: Photo) -> list[Face]:
        now, engine, pack = time.monotonic(), self._engine, pipeline.pack
        same_pack, self._embedder = self._embedder == pack.embedder_id, pack.embedder_id
        self._tracks = [track for track in self._tracks if same_pack and now - track.seen_at < _FORGET_AFTER_SECONDS]
        scene = self._last_scene = pipeline.look_at_frame(photo, self._faces_to_follow(photo, now))
        stills = embed_changed(pipeline, scene, scene.faces[:_MOST_FACES], self._stills if self._tracks else [])
        held = {track.held for track in self._tracks if track.held}
        found = engine.store.search(pack, [still.face.vector for still in stills], _CANDIDATES, held)
        self.threshold = engine.policy(pack, found.settings, self._rule).threshold(found.people)
        bars = Bars.around(self.threshold.cosine, pack.threshold)
        checked = found.settings.liveness if self._liveness is None else self._liveness
        answers, unclaimed, self._stills = [], list(self._tracks), []
        for still, ranking in zip(stills, found.rankings, strict=True):
            face = still.face
            track = self._track_of(face, ranking, bars, unclaimed, now)
            live = engine.models.liveness()(photo.pixels, face.detection) if checked else None
            named = track.advance(ranking, bars, trusted=bool(live) or not checked)
            answer = decided(face, ranking[:_CANDIDATES], named, bars.threshold, checked, live)
            answers.append(replace(answer, track=track.number))
            # One vector must not count as several of the frames that earn a name.
            if not track.is_acquiring:
                self._stills.append(still)
        if found.settings.log:
            self._log(answers, now)
        return answers

    def _faces_to_follow(self, photo: Photo, now: float) -> list[Detection]:
        last = self._last_scene
        self._followed += 1
        due = self._followed >= _SEARCH_EVERY_FRAMES or now - self._searched_at > _SEARCH_EVERY_SECONDS
        if last and last.faces and not due and last.photo.pixels.shape == photo.pixels.shape:
            return last.faces[:_MOST_FACES]
        self._followed, self._searched_at = 0, now
        return []

    def _track_of(
        self, face: EmbeddedFace, ranking: list[Candidate], bars: Bars, unclaimed: list[Track], now: float
    ) -> Track:
        """The nearest track that this face can be the next frame of, or a new one."""
        fitting = [track for track in unclaimed if track.continues_with(face.vector, ranking, bars)]
        track = max(fitting, key=lambda track: track.detection.overlap(face.detection), default=None)
        if track is None:
            track = Track(next(self._numbers), face.detection, face.vector, now)
            self._tracks.append(track)
        unclaimed[:] = [other for other in unclaimed if other is not track]
        track.detection, track.vector, track.seen_at = face.detection, face.vector, now
        return track

    def _log(self, faces: list[Face], now: float) -> None:
        gap = visits.VISIT_GAP.total_seconds()
        self._last_seen = {id: seen for id, seen in self._last_seen.items() if now - seen < gap}
        for face in faces:
            if face.id is not None and face.score is not None:
                if face.id not in self._last_seen:
                    wait([_log_writer.submit(self._record, face.id, face.score)], timeout=0.1)
                self._last_seen[face.id] = now

    def _record(self, person_id: int, score: float) -> None:
        try:
            with self._engine.store.database.writing() as transaction:
                visits.record(transaction, person_id, score)
        except GalleryError as error:
            logging.getLogger("facesim").warning("A visit was not logged. %s", error)
