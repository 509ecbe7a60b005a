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
    person: Identity | None = None
    """Who it is if the outcome is `expired` or `not_allowed`, and who it may be if it is `uncertain`."""
    camera: str | None = None
    since: float | None = None
    """For a departure, the time of its arrival."""
    stay: int = field(default=0, compare=False, repr=False)
    """Equal for an arrival and its departure, within a session."""

    @property
    def identity(self) -> Identity | None:
        return Identity(self.name, self.id, self.external_id) if self.name and self.id else self.person

    @property
    def label(self) -> str:
        return label_of(self.outcome, self.identity)

    def as_json(self, *, of_a_recording: bool = False) -> dict[str, Any]:
        fields = {key: getattr(self, key) for key in ("type", "outcome", "name", "id", "external_id")}
        fields |= {"person": self.person and dict(vars(self.person)), "score": self.score, "camera": self.camera}
        if of_a_recording:
            fields["seconds"] = round(self.time, 3)
        else:
            fields["time"] = datetime.fromtimestamp(self.time, UTC).astimezone().isoformat(timespec="milliseconds")
        return fields | {"warnings": list(self.warnings)}


Subscriber = Callable[[Event], None]
# Somebody who is renewed while they stand there, or whose doubt is settled, arrives again as `named`.
_Visitor = tuple[Outcome | Literal["track"], int | None]


@dataclass
class _Stay:
    latest: Event
    frames: int = 0
    arrived_at: float | None = None


class Presence:
    """Who is in view. An identified person arrives at once, and any other face when it has stayed for a few frames."""

    def __init__(self) -> None:
        self._stays: dict[_Visitor, _Stay] = {}
        self._numbers = count(1)
        self._last_frame_at: float | None = None

    def __bool__(self) -> bool:
        return bool(self._stays)

    def update(self, faces: Iterable[Face], time: float, camera: str | None) -> list[Event]:
        # Where two faces have one name, the better match speaks for it.
        in_view = {_visitor(face): face for face in sorted(faces, key=lambda face: face.score or 0)}
        identified = {("track", face.track) for face in in_view.values() if face.identity}

        def has_left(who: _Visitor, seen_at: float) -> bool:
            was_missed = who not in in_view or seen_at != self._last_frame_at
            return who in identified or is_gone(seen_at, time, was_missed=was_missed)

        events = self._depart([who for who, stay in self._stays.items() if has_left(who, stay.latest.time)])
        for who, face in in_view.items():
            known = face.name, face.id, face.external_id
            latest = Event("arrival", face.outcome, *known, face.score, time, tuple(face.warnings), face.person, camera)
            latest = replace(latest, stay=self._stays[who].latest.stay if who in self._stays else next(self._numbers))
            stay = self._stays.setdefault(who, _Stay(latest))
            stay.latest, stay.frames = latest, stay.frames + 1
            if stay.arrived_at is None and (face.identity or stay.frames >= FRAMES_TO_ACQUIRE):
                stay.arrived_at = time
                events.append(latest)
        self._last_frame_at = time
        return events

    def arrivals(self) -> list[Event]:
        """An arrival for everybody who is in view, as they were last seen."""
        return [stay.latest for stay in self._stays.values() if stay.arrived_at is not None]

    def end(self) -> list[Event]:
        return self._depart(list(self._stays))

    def _depart(self, leaving: list[_Visitor]) -> list[Event]:
        stays = [self._stays.pop(who) for who in leaving]
        return [
            replace(one.latest, type="departure", since=one.arrived_at) for one in stays if one.arrived_at is not None
        ]


def _visitor(face: Face) -> _Visitor:
    return (face.outcome, face.identity.id) if face.identity else ("track", face.track)
