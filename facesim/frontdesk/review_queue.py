"""What this process's cameras saw in the last minutes, for the desk. It is only ever in memory."""

import threading
import time as clock
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from uuid import uuid4

from facesim.arrays import Floats
from facesim.frontdesk.stored_cameras import CameraIdentity
from facesim.frontdesk.visit import Visit
from facesim.matching.decision import Outcome
from facesim.recognition.results import Portrait

LIFE_SECONDS = 300.0
_SWEEP_EVERY_SECONDS = 0.5
_MAX_HELD = 100
_MAX_PASSAGES = 500
# Somebody who turns away and back is a new track, and must not be asked about just after they were recognised.
_SAME_VISIT = timedelta(minutes=1)

TrackKey = Hashable
"""One face in one session."""


def _end_of_life() -> float:
    return clock.monotonic() + LIFE_SECONDS - _SWEEP_EVERY_SECONDS


@dataclass(frozen=True)
class Passage:
    """Somebody at a camera, without any picture."""

    camera: str | None
    outcome: Outcome
    person_id: int | None
    time: datetime
    warnings: tuple[str, ...] = ()
    camera_identity: CameraIdentity | None = None
    ends: float = field(default_factory=_end_of_life)


@dataclass(frozen=True)
class ReviewCandidates:
    """A live face without a name, and whom it resembles."""

    portrait: Portrait
    scores: dict[int, float]
    """The scores of the likeliest people, by their ids, the best first."""
    matches_several: bool

    def is_surely_only(self, person_id: int) -> bool:
        return next(iter(self.scores)) == person_id and not self.matches_several


@dataclass(eq=False)
class ReviewItem:
    """A face that is held for the desk to review."""

    camera: str | None
    time: datetime
    likeness: ReviewCandidates | None
    """None once the desk is done with it. The rest stays, so that the face in view is not asked about again."""
    tracks: set[TrackKey]
    visit: Visit | None = None
    camera_identity: CameraIdentity | None = None
    id: str = field(default_factory=lambda: uuid4().hex)
    ends: float = field(default_factory=_end_of_life)

    @property
    def likeliest(self) -> int | None:
        """The id of the person whom the desk confirmed, or else of the best candidate."""
        if self.visit:
            return self.visit.id
        if self.likeness:
            return next(iter(self.likeness.scores))
        return None


class ReviewQueue:
    """The recent passages and the faces that await review. Camera threads and desks share it."""

    def __init__(self) -> None:
        self._held: list[ReviewItem] = []
        self._passages: dict[Hashable, Passage] = {}
        self._lock = threading.Lock()
        self._sweeper: threading.Thread | None = None
        self.deciding = threading.Lock()
        """A desk holds this lock while it decides on a face. Cameras never wait for it."""
        self.revision = 0
        """A counter that rises whenever there is something new to show."""

    def held(self) -> list[ReviewItem]:
        """Return the held faces, oldest first."""
        with self._lock:
            return list(self._held)

    def passages(self) -> list[Passage]:
        """Return the recent passages, except those of faces that the desk is asked about or has confirmed."""
        with self._lock:
            asked_about = {track for held in self._held if held.likeness or held.visit for track in held.tracks}
            return [passage for key, passage in self._passages.items() if key not in asked_about]

    @property
    def is_empty(self) -> bool:
        return not (self._held or self._passages)

    def rename_cameras(self, names: Mapping[CameraIdentity, str]) -> None:
        """Give each entry the current name of its camera. The entries of a removed camera keep the name they have."""
        with self._lock:
            for held in self._held:
                if held.camera_identity and held.camera_identity in names:
                    held.camera = names[held.camera_identity]
            for key, passage in self._passages.items():
                if passage.camera_identity and passage.camera_identity in names:
                    self._passages[key] = replace(passage, camera=names[passage.camera_identity])

    def note(self, track: TrackKey, passage: Passage) -> None:
        """Record a passage. If it identifies a person, drop the earlier misses that turn out to have been them."""
        with self._lock:
            key = track if passage.person_id is None else (passage.camera, passage.person_id)
            if passage.person_id is not None:
                explained = [held for held in self._held if not held.visit and _is_explained(held, track, passage)]
                self._held = [held for held in self._held if held not in explained]
                missed_tracks = {track}
                for held in explained:
                    missed_tracks |= held.tracks
                for missed in missed_tracks:
                    self._passages.pop(missed, None)
            # Reinserting the key keeps the dictionary in order of time.
            self._passages.pop(key, None)
            self._passages[key] = passage
            if len(self._passages) > _MAX_PASSAGES:
                del self._passages[next(iter(self._passages))]
            self._changed()

    def has_just_passed(self, camera: str | None, person_id: int, time: datetime) -> bool:
        passage = self._passages.get((camera, person_id))
        return passage is not None and abs(time - passage.time) < _SAME_VISIT

    def held_for(
        self, track: TrackKey, camera: str | None, time: datetime, vector: Floats, alike: float
    ) -> ReviewItem | None:
        """Return the entry that already holds this face, if any, and add the track to it.

        That is an entry of the same track, or a recent one at this camera with a cosine of at least `alike`.
        """
        with self._lock:
            for held in self._held:
                is_recent = held.camera == camera and abs(time - held.time).total_seconds() < LIFE_SECONDS
                is_alike = is_recent and held.likeness is not None and _cosine(held.likeness.portrait, vector) >= alike
                if track in held.tracks or is_alike:
                    held.tracks.add(track)
                    return held
        return None

    def hold(self, held: ReviewItem) -> None:
        with self._lock:
            self._held = [*self._held[1 - _MAX_HELD :], held]
            self._changed()

    def improve(self, held: ReviewItem, likeness: ReviewCandidates) -> None:
        """Replace the held picture with a better one, unless a desk has confirmed it or is deciding right now."""
        if self.deciding.acquire(blocking=False):
            try:
                if held.likeness and not held.visit:
                    self.update(held, likeness, None)
            finally:
                self.deciding.release()

    def update(self, held: ReviewItem, likeness: ReviewCandidates | None, visit: Visit | None) -> None:
        with self._lock:
            held.likeness = likeness
            held.visit = visit
            self._changed()

    def forget(self, person_ids: set[int]) -> None:
        """Drop the faces that are most likely these people's."""
        for held in self.held():
            if held.likeliest in person_ids:
                self.update(held, None, held.visit)

    def _changed(self) -> None:
        self.revision += 1
        if self._sweeper is None:
            self._sweeper = threading.Thread(target=self._sweep, name="facesim-lobby", daemon=True)
            self._sweeper.start()

    def _sweep(self) -> None:
        """Drop expired entries until the queue is empty. Faces must expire on time even if no frame or reader comes."""
        while True:
            clock.sleep(_SWEEP_EVERY_SECONDS)
            with self._lock:
                now = clock.monotonic()
                size_before = len(self._held) + len(self._passages)
                self._held = [held for held in self._held if held.ends > now]
                self._passages = {key: passage for key, passage in self._passages.items() if passage.ends > now}
                if len(self._held) + len(self._passages) != size_before:
                    self.revision += 1
                if not (self._held or self._passages):
                    self._sweeper = None
                    return


def _is_explained(held: ReviewItem, track: TrackKey, passage: Passage) -> bool:
    is_this_visit = held.camera == passage.camera and abs(passage.time - held.time) < _SAME_VISIT
    is_same_person = held.likeness is not None and held.likeness.is_surely_only(passage.person_id or 0)
    return track in held.tracks or (is_this_visit and is_same_person)


def _cosine(portrait: Portrait, vector: Floats) -> float:
    """Return the cosine, or -1 if the dimensions differ because the gallery has moved to another pack."""
    return float(portrait.vector @ vector) if len(portrait.vector) == len(vector) else -1
