"""Sharing the false match rate out over a visit.

Each new look that a stranger shows the camera is another try, and frames that are nearly the same are not. The first
look gets half of the rate, the second a quarter, the third a sixth, and so on. So whoever just stands there is held to
nearly a photo's threshold, and nobody gains by pulling faces. The `visits` benchmark checks the constants.
"""

from dataclasses import dataclass, field

from facesim.arrays import Floats
from facesim.cameras.tracking import is_gone
from facesim.vision.faces import EmbeddedFace

FIRST_TRIES = 2
_SAME_LOOK_FROM = 0.9
# Later looks are ever more like earlier ones, so from here on each gets the same share.
_MAX_LOOKS = 5


@dataclass(frozen=True)
class _Look:
    vector: Floats
    is_poor: bool
    tries: int


@dataclass
class _Visitor:
    vector: Floats
    seen_at: float
    looks: list[_Look] = field(default_factory=list)

    def likeness(self, vector: Floats) -> float:
        return max(float(one @ vector) for one in (self.vector, *(look.vector for look in self.looks)))

    def tries_of(self, face: EmbeddedFace) -> int:
        if known := [look.tries for look in self.looks if look.vector @ face.vector >= _SAME_LOOK_FROM]:
            return min(known)
        # The poor frames of somebody who is still walking up must not use up the share of their good ones.
        is_poor = face.problem is not None
        place = 1 + sum(is_poor or not look.is_poor for look in self.looks)
        if place < _MAX_LOOKS:
            self.looks.append(_Look(face.vector, is_poor, FIRST_TRIES * place))
        return FIRST_TRIES * min(place, _MAX_LOOKS)


class Tries:
    """It follows visitors more loosely than a track does, because a stranger must not start afresh by turning away."""

    def __init__(self) -> None:
        self._visitors: list[_Visitor] = []
        self._last_frame_at = 0.0

    def of(self, faces: list[EmbeddedFace], same_person: float, time: float) -> list[int]:
        """For each face of the next frame, how many tries its threshold must allow for. `same_person` is a cosine."""
        self._visitors = [
            one
            for one in self._visitors
            if not is_gone(one.seen_at, time, was_missed=one.seen_at != self._last_frame_at)
        ]
        self._last_frame_at, unclaimed, tries = time, list(self._visitors), []
        for face in faces:
            visitor = max(unclaimed, key=lambda one: one.likeness(face.vector), default=None)
            if visitor is None or visitor.likeness(face.vector) < same_person:
                self._visitors.append(visitor := _Visitor(face.vector, time))
            unclaimed = [one for one in unclaimed if one is not visitor]
            visitor.vector, visitor.seen_at = face.vector, time
            tries.append(visitor.tries_of(face))
        return tries

    def clear(self) -> None:
        self._visitors.clear()
