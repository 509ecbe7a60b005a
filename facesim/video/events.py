"""Arrivals and departures: what a live session tells its subscribers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from typing import Any, Literal

from facesim.matching.decision import Outcome
from facesim.person import Identity
from facesim.recognition.results import Face, label_of
from facesim.video.tracking import FRAMES_TO_ACQUIRE, is_gone


@dataclass(frozen=True)
class Event:
    """An arrival or a departure in front of a camera. An event never holds an image or a vector.

    `name`, `id` and `external_id` are None unless the outcome is `named`.

    Example:
        ```python
        session.subscribe(lambda event: print(event.type, event.name or event.outcome, event.time))
        ```
    """

    type: Literal["arrival", "departure"]
    """Whether the face came or left."""
    outcome: Outcome
    """The decision on the face, as for a `Face`."""
    name: str | None
    """The person's name."""
    id: int | None
    """The person's id in the gallery."""
    external_id: str | None
    """The person's external id, if they have one."""
    score: float | None
    """The face's score, as for a `Face`."""
    time: float
    """The time of the frame, in seconds. For a departure, it is the last frame that showed the face."""
    warnings: tuple[str, ...] = ()
    """Why the outcome is `uncertain`, and what to do next."""
    person: Identity | None = None
    """Who it is if the outcome is `expired` or `not_allowed`, and who it may be if it is `uncertain`."""
    camera: str | None = None
    """The camera's name, if it has one."""
    since: float | None = None
    """For a departure, the time of its arrival."""
    stay: int = field(default=0, compare=False, repr=False)
    """A number that an arrival shares with its departure, within one session."""

    @property
    def identity(self) -> Identity | None:
        """The person who was named or, failing that, `person`."""
        if self.name and self.id:
            return Identity(self.name, self.id, self.external_id)
        return self.person

    @property
    def label(self) -> str:
        return label_of(self.outcome, self.identity)

    def as_json(self, *, of_a_recording: bool = False) -> dict[str, Any]:
        """Return the event as a dictionary that can be written as JSON.

        Args:
            of_a_recording: Give the time as `seconds` from the start, and not as an ISO 8601 `time`.
        """
        fields: dict[str, Any] = {
            "type": self.type,
            "outcome": self.outcome,
            "name": self.name,
            "id": self.id,
            "external_id": self.external_id,
            "person": dict(vars(self.person)) if self.person else None,
            "score": self.score,
            "camera": self.camera,
        }
        if of_a_recording:
            fields["seconds"] = round(self.time, 3)
        else:
            fields["time"] = datetime.fromtimestamp(self.time, UTC).astimezone().isoformat(timespec="milliseconds")
        return fields | {"warnings": list(self.warnings)}


Subscriber = Callable[[Event], None]
# A visitor is an outcome with a person's id, or "track" with a track's number. The outcome is part of the key, so that
# somebody who is renewed while they stand there, or whose doubt is settled, arrives again as `named`.
_Visitor = tuple[Outcome | Literal["track"], int | None]


@dataclass
class _Stay:
    latest: Event
    frames: int = 0
    arrived_at: float | None = None


class Presence:
    """Follows who is in view. An identified person arrives at once, and any other face after a few frames."""

    def __init__(self) -> None:
        self._stays: dict[_Visitor, _Stay] = {}
        self._numbers = count(1)
        self._last_frame_at: float | None = None

    def __bool__(self) -> bool:
        return bool(self._stays)

    @property
    def awaits_an_arrival(self) -> bool:
        """Whether a face of the last frame has not been seen often enough to arrive."""
        in_view = [stay for stay in self._stays.values() if stay.latest.time == self._last_frame_at]
        return any(stay.arrived_at is None for stay in in_view)

    def update(self, faces: Iterable[Face], time: float, camera: str | None) -> list[Event]:
        """Take the next frame's faces, and return the departures and arrivals that they cause."""
        # Where two faces have the same name, the better match is sorted last and so is the one that is kept.
        in_view = {_visitor(face): face for face in sorted(faces, key=lambda face: face.score or 0)}
        identified_tracks = {("track", face.track) for face in in_view.values() if face.identity}

        def has_left(who: _Visitor, seen_at: float) -> bool:
            was_missed = who not in in_view or seen_at != self._last_frame_at
            return who in identified_tracks or is_gone(seen_at, time, was_missed=was_missed)

        events = self._depart([who for who, stay in self._stays.items() if has_left(who, stay.latest.time)])
        for who, face in in_view.items():
            number = self._stays[who].latest.stay if who in self._stays else next(self._numbers)
            latest = Event(
                type="arrival",
                outcome=face.outcome,
                name=face.name,
                id=face.id,
                external_id=face.external_id,
                score=face.score,
                time=time,
                warnings=tuple(face.warnings),
                person=face.person,
                camera=camera,
                stay=number,
            )
            stay = self._stays.setdefault(who, _Stay(latest))
            stay.latest = latest
            stay.frames += 1
            if stay.arrived_at is None and (face.identity or stay.frames >= FRAMES_TO_ACQUIRE):
                stay.arrived_at = time
                events.append(latest)
        self._last_frame_at = time
        return events

    def arrivals(self) -> list[Event]:
        """Return an arrival for everybody who is in view, as they were last seen."""
        return [stay.latest for stay in self._stays.values() if stay.arrived_at is not None]

    def end(self) -> list[Event]:
        return self._depart(list(self._stays))

    def _depart(self, leaving: list[_Visitor]) -> list[Event]:
        departures = []
        for who in leaving:
            stay = self._stays.pop(who)
            if stay.arrived_at is not None:
                departures.append(replace(stay.latest, type="departure", since=stay.arrived_at))
        return departures


def _visitor(face: Face) -> _Visitor:
    return (face.outcome, face.identity.id) if face.identity else ("track", face.track)
