"""Sharing the false match rate out over a visit.

Each new look that a stranger shows the camera is another try, and frames that are nearly the same are not. The first
try gets half of the rate, the second a sixth, the third a twelfth, and so on, which adds up to the whole. Looks that
are alike get more between them, because they mostly succeed or fail together. So whoever just stands there is held to
nearly a photo's threshold. The `visits` benchmark checks the constants.
"""

from dataclasses import dataclass, field

from facesim.arrays import Floats
from facesim.video.tracking import is_gone
from facesim.vision.faces import EmbeddedFace

FIRST_ATTEMPTS = 2
_SAME_LOOK_FROM = 0.9
# A look that is close to an earlier one counts as part of a try. One that differs as photos of two days do is a whole.
_NO_TRY_AT, _WHOLE_TRY_AT = 0.96, 0.76
# The shares stop shrinking here, or a member who has been in view for long could never get their name.
_MAX_PLACE = 6


@dataclass(frozen=True)
class _Look:
    vector: Floats
    is_poor: bool
    worth: float
    """In tries."""
    tries: int
    """It gets the rate divided by this."""


@dataclass
class _Visitor:
    vector: Floats
    seen_at: float
    looks: list[_Look] = field(default_factory=list)

    def likeness(self, vector: Floats) -> float:
        return max(float(one @ vector) for one in (self.vector, *(look.vector for look in self.looks)))

    def tries_of(self, face: EmbeddedFace, reach: float) -> int:
        cosines = [(look, 1 - (1 - float(look.vector @ face.vector)) / reach) for look in self.looks]
        same = [look for look, cosine in cosines if cosine >= _SAME_LOOK_FROM]
        # The poor frames of somebody who is still walking up must not use up the share of their good ones.
        if any(not look.is_poor for look in same) or (same and face.problem):
            return min(look.tries for look in same if not look.is_poor or face.problem)
        is_poor = face.problem is not None
        counted = [(look, cosine) for look, cosine in cosines if is_poor or not look.is_poor]
        worth = min((_NO_TRY_AT - max((one for _, one in counted), default=0)) / (_NO_TRY_AT - _WHOLE_TRY_AT), 1)
        place = min(worth + sum(look.worth for look, _ in counted), _MAX_PLACE)
        tries = round(place * (place + 1))
        if place < _MAX_PLACE:
            self.looks.append(_Look(face.vector, is_poor, worth, tries))
        return tries


class AttemptBudget:
    """It follows visitors more loosely than a track does, because a stranger must not start afresh by turning away."""

    def __init__(self) -> None:
        self._visitors: list[_Visitor] = []
        self._last_frame_at = 0.0

    def of(self, faces: list[EmbeddedFace], same_person: float, time: float, reach: float = 1.0) -> list[int]:
        """For each face of the next frame, how many tries its threshold must allow for.

        `same_person` is a cosine, and `reach` is the policy's.
        """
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
            tries.append(visitor.tries_of(face, reach))
        return tries

    def clear(self) -> None:
        self._visitors.clear()
