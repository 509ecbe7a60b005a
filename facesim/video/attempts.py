"""Sharing the false match rate out over a visit.

Each new look (a pose or an expression) that a stranger shows the camera is another attempt, and frames that are nearly
the same are not. The first attempt gets half of the rate, the second a sixth, the third a twelfth, and so on, which
adds up to the whole. Looks that are alike get more between them, because they mostly succeed or fail together. So
whoever just stands there is held to nearly a photo's threshold. The `visits` benchmark checks the constants.
"""

from dataclasses import dataclass, field

from facesim.arrays import Floats
from facesim.video.tracking import is_gone
from facesim.vision.faces import EmbeddedFace

FIRST_ATTEMPTS = 2
_SAME_LOOK_FROM = 0.9
# A look that is close to an earlier one counts as part of an attempt. One that differs as much as photos from two days
# do counts as a whole attempt. Both limits are cosines.
_NO_ATTEMPT_AT = 0.96
_WHOLE_ATTEMPT_AT = 0.76
# The shares stop shrinking at this attempt, or a member who has been in view for long could never get their name.
_MAX_ATTEMPT_NUMBER = 6


@dataclass(frozen=True)
class _Look:
    vector: Floats
    is_poor: bool
    weight: float
    """How much of an attempt it counts as."""
    attempts: int
    """This look gets the false match rate divided by this number."""


@dataclass
class _Visitor:
    vector: Floats
    seen_at: float
    looks: list[_Look] = field(default_factory=list)

    def likeness(self, vector: Floats) -> float:
        """Return the highest cosine between `vector` and the visitor's last frame or any of their looks."""
        known_vectors = [self.vector] + [look.vector for look in self.looks]
        return max(float(known @ vector) for known in known_vectors)

    def attempts_for(self, face: EmbeddedFace, reach: float) -> int:
        """Return what to divide the false match rate by for this face, and remember its look if that is new."""
        cosines = [(look, 1 - (1 - float(look.vector @ face.vector)) / reach) for look in self.looks]
        same = [look for look, cosine in cosines if cosine >= _SAME_LOOK_FROM]
        # The poor frames of somebody who is still walking up must not use up the share of their good ones. So a good
        # face ignores poor looks, here and below.
        comparable = [look for look in same if not look.is_poor or face.problem]
        if comparable:
            return min(look.attempts for look in comparable)
        is_poor = face.problem is not None
        counted = [(look, cosine) for look, cosine in cosines if is_poor or not look.is_poor]
        closest = max((cosine for _, cosine in counted), default=0)
        weight = min((_NO_ATTEMPT_AT - closest) / (_NO_ATTEMPT_AT - _WHOLE_ATTEMPT_AT), 1)
        number = min(weight + sum(look.weight for look, _ in counted), _MAX_ATTEMPT_NUMBER)
        attempts = round(number * (number + 1))
        if number < _MAX_ATTEMPT_NUMBER:
            self.looks.append(_Look(face.vector, is_poor, weight, attempts))
        return attempts


class AttemptBudget:
    """Counts each visitor's attempts.

    Visitors are followed more loosely than tracks are, because a stranger must not start afresh by turning away.
    """

    def __init__(self) -> None:
        self._visitors: list[_Visitor] = []
        self._last_frame_at = 0.0

    def of(self, faces: list[EmbeddedFace], same_person: float, time: float, reach: float = 1.0) -> list[int]:
        """Return, for each face of the next frame, how many attempts its threshold must allow for.

        `same_person` is the cosine from which a face belongs to a known visitor, and `reach` is the policy's.
        """
        self._visitors = [
            visitor
            for visitor in self._visitors
            if not is_gone(visitor.seen_at, time, was_missed=visitor.seen_at != self._last_frame_at)
        ]
        self._last_frame_at = time
        unclaimed = list(self._visitors)
        attempts = []
        for face in faces:
            visitor = max(unclaimed, key=lambda candidate: candidate.likeness(face.vector), default=None)
            if visitor is None or visitor.likeness(face.vector) < same_person:
                visitor = _Visitor(face.vector, time)
                self._visitors.append(visitor)
            unclaimed = [other for other in unclaimed if other is not visitor]
            visitor.vector = face.vector
            visitor.seen_at = time
            attempts.append(visitor.attempts_for(face, reach))
        return attempts

    def clear(self) -> None:
        self._visitors.clear()
