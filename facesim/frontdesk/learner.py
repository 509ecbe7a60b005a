"""Choosing the frame of a visit that its person may learn from."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

from facesim.access_policy import AccessPolicy
from facesim.frontdesk import learning
from facesim.frontdesk.writes import Write
from facesim.matching.thresholds import Rule
from facesim.recognition.results import Face
from facesim.recognition.vetting import sample_of
from facesim.video.frames import DecidedFrame, counts_as_live

# A stranger who gets a name seldom passes by this much. The `learning` benchmark checks it.
_MARGIN = 0.05
_RETRY_SECONDS = 1.0


class Learner:
    """Picks, from one camera's frames, the photos that people's templates may learn from."""

    def __init__(self) -> None:
        self._offered_on: dict[int, date] = {}
        self._tried_at: dict[int, float] = {}

    def writes_for(self, frame: DecidedFrame) -> Iterator[Write]:
        """Yield a write for each face that is good enough to learn from, at most once a day for each person.

        The write makes the final decision, because other cameras offer photos of the same person too.
        """
        for face in frame.faces:
            if face.id is None or not counts_as_live(face):
                continue
            today = frame.moment.astimezone().date()
            tried_at = self._tried_at.get(face.id, frame.time - _RETRY_SECONDS)
            was_just_tried = abs(frame.time - tried_at) < _RETRY_SECONDS
            if self._offered_on.get(face.id) == today or was_just_tried:
                continue
            threshold = _threshold_passed(frame, face)
            if threshold is None:
                continue
            self._tried_at[face.id] = frame.time
            portrait = frame.portrait_of(face)
            if portrait.obscured or portrait.refusal:
                continue
            self._offered_on[face.id] = today
            photo = replace(sample_of(portrait), origin="learned", added=frame.moment, content_hash=None)
            yield partial(
                learning.learn,
                person_id=face.id,
                camera=frame.camera,
                photo=photo,
                embedder=portrait.embedder,
                threshold=threshold,
            )


def _threshold_passed(frame: DecidedFrame, face: Face) -> float | None:
    """Return the threshold if the face is unobscured and passes it by a margin in this very frame, or else None.

    If the session's rule is looser than the default, the default applies.
    """
    searched = frame.faces[face]
    policy = frame.policy.no_looser_than(replace(frame.policy, rule=Rule()))
    closest = searched.closest(policy, AccessPolicy())
    decision = closest.decision
    is_same_person = closest.ranking[0].person.id == face.id
    is_clear = decision.matches and decision.score >= decision.threshold + frame.policy.scale * _MARGIN
    return decision.threshold if is_same_person and is_clear and not searched.face.obscured else None
