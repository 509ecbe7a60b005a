"""What this process's cameras saw in the last minutes, for the desk. It is only ever in memory."""

import threading
import time as clock
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import uuid4

from facesim.arrays import Floats
from facesim.frontdesk.visit import Visit
from facesim.matching.decision import Outcome
from facesim.recognition.results import Portrait

LIFE_SECONDS = 300.0
_SWEEP_EVERY_SECONDS = 0.5
_MAX_HELD, _MAX_PASSAGES = 100, 500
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
    ends: float = field(default_factory=_end_of_life)


@dataclass(frozen=True)
class Likeness:
    """A live face without a name, and whom it resembles."""

    portrait: Portrait
    scores: dict[int, float]
    """By the ids of the likeliest people, the best first."""
    matches_several: bool

    def is_surely_only(self, person_id: int) -> bool:
        return next(iter(self.scores)) == person_id and not self.matches_several


@dataclass(eq=False)
class Held:
    camera: str | None
    time: datetime
    likeness: Likeness | None
    """None once the desk is done with it. The rest stays, so that the face in view is not asked about again."""
    tracks: set[TrackKey]
    visit: Visit | None = None
    id: str = field(default_factory=lambda: uuid4().hex)
    ends: float = field(default_factory=_end_of_life)

    @property
    def likeliest(self) -> int | None:
        return self.visit.id if self.visit else next(iter(self.likeness.scores)) if self.likeness else None


class ReviewQueue:
    def __init__(self) -> None:
        self._held: list[Held] = []
        self._passages: dict[Hashable, Passage] = {}
        self._lock = threading.Lock()
        self._sweeper: threading.Thread | None = None
        self.deciding = threading.Lock()
        """Desks take turns with it. Cameras never wait for it."""
        self.revision = 0
        """It rises whenever there is something else to show."""

    def held(self) -> list[Held]:
        """The oldest first."""
        with self._lock:
            return list(self._held)

    def passages(self) -> list[Passage]:
        """A face that the desk is asked about, or has confirmed, is left out."""
        with self._lock:
            asked_about = {track for one in self._held if one.likeness or one.visit for track in one.tracks}
            return [passage for key, passage in self._passages.items() if key not in asked_about]

    def note(self, track: TrackKey, passage: Passage) -> None:
        """A face that turns out to be somebody is no longer a miss."""
        with self._lock:
            key = track if passage.person_id is None else (passage.camera, passage.person_id)
            if passage.person_id is not None:
                explained = [one for one in self._held if not one.visit and _is_explained(one, track, passage)]
                self._held = [one for one in self._held if one not in explained]
                for missed in {track}.union(*(one.tracks for one in explained)):
                    self._passages.pop(missed, None)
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
    ) -> Held | None:
        """What is held of this face already: of its track, or of one with a cosine of `alike` to it."""
        with self._lock:
            for one in self._held:
                is_recent = one.camera == camera and abs(time - one.time).total_seconds() < LIFE_SECONDS
                is_alike = is_recent and one.likeness is not None and _cosine(one.likeness.portrait, vector) >= alike
                if track in one.tracks or is_alike:
                    one.tracks.add(track)
                    return one
        return None

    def hold(self, held: Held) -> None:
        with self._lock:
            self._held = [*self._held[1 - _MAX_HELD :], held]
            self._changed()

    def improve(self, held: Held, likeness: Likeness) -> None:
        """The picture never changes once a desk has confirmed it, or while one is doing so."""
        if self.deciding.acquire(blocking=False):
            if held.likeness and not held.visit:
                self.update(held, likeness, None)
            self.deciding.release()

    def update(self, held: Held, likeness: Likeness | None, visit: Visit | None) -> None:
        with self._lock:
            held.likeness, held.visit = likeness, visit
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
        """Faces must go on time, also when no frame comes and nobody looks."""
        while True:
            clock.sleep(_SWEEP_EVERY_SECONDS)
            with self._lock:
                now, before = clock.monotonic(), len(self._held) + len(self._passages)
                self._held = [one for one in self._held if one.ends > now]
                self._passages = {key: one for key, one in self._passages.items() if one.ends > now}
                self.revision += len(self._held) + len(self._passages) != before
                if not (self._held or self._passages):
                    self._sweeper = None
                    return


def _is_explained(held: Held, track: TrackKey, passage: Passage) -> bool:
    is_this_visit = held.camera == passage.camera and abs(passage.time - held.time) < _SAME_VISIT
    is_theirs = held.likeness is not None and held.likeness.is_surely_only(passage.person_id or 0)
    return track in held.tracks or (is_this_visit and is_theirs)


def _cosine(portrait: Portrait, vector: Floats) -> float:
    """The gallery may have moved to a pack with another dimension."""
    return float(portrait.vector @ vector) if len(portrait.vector) == len(vector) else -1
