"""Arrivals and departures: what a live session tells its subscribers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from facesim.live.tracks import FORGET_AFTER_SECONDS, FRAMES_TO_ACQUIRE
from facesim.matching.decision import Outcome
from facesim.results import Face


@dataclass(frozen=True)
class Event:
    """It never holds an image or a vector. `name`, `id` and `external_id` are None unless the outcome is `named`."""

    type: Literal["arrival", "departure"]
    outcome: Outcome
    name: str | None
    id: int | None
    external_id: str | None
    score: float | None
    time: float
    """The time of the frame, in seconds. For a departure, it is the last frame that showed the face."""
    warnings: tuple[str, ...] = ()


Subscriber = Callable[[Event], None]
_Visitor = tuple[Literal["person", "track"], int | None]


class Presence:
    """Who is in view. A named person arrives at once, and any other face when it has stayed for a few frames."""

    def __init__(self) -> None:
        self._latest: dict[_Visitor, Event] = {}
        self._frames: dict[_Visitor, int] = {}

    def update(self, faces: Iterable[Face], time: float) -> list[Event]:
        # A clock that was set back, or a recording that starts again, is a gap like any other.
        gone = [who for who, latest in self._latest.items() if abs(time - latest.time) >= FORGET_AFTER_SECONDS]
        events = self._depart(gone)
        for face in faces:
            track: _Visitor = ("track", face.track)
            who: _Visitor = track if face.id is None else ("person", face.id)
            if who != track and track in self._latest:
                events += self._depart([track])
            had_arrived = self._has_arrived(who)
            self._latest[who] = Event(
                "arrival", face.outcome, face.name, face.id, face.external_id, face.score, time, tuple(face.warnings)
            )
            self._frames[who] = self._frames.get(who, 0) + 1
            if self._has_arrived(who) and not had_arrived:
                events.append(self._latest[who])
        return events

    def arrivals(self) -> list[Event]:
        """An arrival for everybody who is in view, as they were last seen."""
        return [latest for who, latest in self._latest.items() if self._has_arrived(who)]

    def end(self) -> list[Event]:
        return self._depart(list(self._latest))

    def _has_arrived(self, who: _Visitor) -> bool:
        return self._frames.get(who, 0) >= (1 if who[0] == "person" else FRAMES_TO_ACQUIRE)

    def _depart(self, leaving: list[_Visitor]) -> list[Event]:
        events = [replace(self._latest[who], type="departure") for who in leaving if self._has_arrived(who)]
        for who in leaving:
            del self._latest[who], self._frames[who]
        return events
