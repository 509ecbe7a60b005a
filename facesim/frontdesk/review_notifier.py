"""Telling the desk who is at a camera, and whom a face without a name resembles."""

from dataclasses import dataclass

from facesim.access_policy import AccessPolicy
from facesim.frontdesk.review_queue import Passage, ReviewCandidates, ReviewItem, ReviewQueue, TrackKey
from facesim.frontdesk.stored_cameras import StoredCameras
from facesim.matching.belonging import nearly_matching
from facesim.reasons import LIVENESS_DOUBTS, Reason
from facesim.recognition.results import Face, Portrait
from facesim.video.frames import DecidedFrame, counts_as_live
from facesim.video.tracking import CANDIDATES, FRAMES_TO_ACQUIRE, TrackThresholds
from facesim.vision.faces import EmbeddedFace

# A member is often unknown for the first frames, while they come closer.
_TURNED_AWAY_AFTER_SECONDS = 1.0
_NOTE_EVERY_SECONDS = 20.0
_AS_LIKELY_WITHIN = 0.1
_CLEARLY_BETTER_QUALITY = 0.1


@dataclass(eq=False)
class _Stay:
    """The state of one track. The object itself is the track's key in the review queue."""

    began_at: float
    live_in_a_row: int = 0
    noted: tuple[object, float] | None = None


class ReviewNotifier:
    """Feeds the review queue from one camera's frames."""

    def __init__(self, queue: ReviewQueue, cameras: StoredCameras) -> None:
        self._queue = queue
        self._cameras = cameras
        self._stays: dict[int | None, _Stay] = {}

    def take(self, frame: DecidedFrame, tracks: set[int]) -> None:
        """Report a frame's faces to the queue. `tracks` has the numbers of all tracks that the session follows."""
        self._stays = {number: stay for number, stay in self._stays.items() if number in tracks}
        for face in frame.faces:
            stay = self._stays.setdefault(face.track, _Stay(frame.time))
            stay.live_in_a_row = stay.live_in_a_row + 1 if counts_as_live(face) else 0
            if frame.settings.log and _is_a_live_miss(face, stay):
                self._ask_about(frame, face, stay)
            self._note(frame, face, stay)

    def _note(self, frame: DecidedFrame, face: Face, stay: _Stay) -> None:
        person_id = face.identity.id if face.identity and face.outcome != "uncertain" else None
        if face.outcome == "too_small":
            return
        if person_id is None and frame.time - stay.began_at < _TURNED_AWAY_AFTER_SECONDS:
            return
        state = face.outcome, person_id
        if stay.noted is None or stay.noted[0] != state or abs(frame.time - stay.noted[1]) >= _NOTE_EVERY_SECONDS:
            stay.noted = state, frame.time
            identity = self._cameras.identity_of(frame.camera)
            passage = Passage(frame.camera, face.outcome, person_id, frame.moment, tuple(face.warnings), identity)
            self._queue.note(stay, passage)

    def _ask_about(self, frame: DecidedFrame, face: Face, stay: TrackKey) -> None:
        """Hold an unnamed face for review, if it resembles somebody who is enrolled."""
        searched = frame.faces[face]
        closest = searched.with_attempts(1).closest(nearly_matching(frame.policy), AccessPolicy())
        if not (closest.decision.resembles or face.outcome == "uncertain"):
            return
        ranking = sorted(closest.ranking, key=lambda candidate: -candidate.score)[:CANDIDATES]
        cutoff = ranking[0].score - frame.policy.scale * _AS_LIKELY_WITHIN
        scores = {candidate.person.id: candidate.score for candidate in ranking if candidate.score > cutoff}
        matches_several = Reason.ANOTHER_PERSON_MATCHES in face.doubts
        if not matches_several and self._queue.has_just_passed(frame.camera, ranking[0].person.id, frame.moment):
            return
        same_face = TrackThresholds.of(frame.pipeline.pack.threshold, 1).same_face
        held = self._queue.held_for(stay, frame.camera, frame.moment, searched.face.vector, same_face)
        if held is None:
            likeness = ReviewCandidates(frame.portrait_of(face), scores, matches_several)
            identity = self._cameras.identity_of(frame.camera)
            self._queue.hold(ReviewItem(frame.camera, frame.moment, likeness, {stay}, camera_identity=identity))
        elif held.likeness and not held.visit and _is_better(searched.face, held.likeness.portrait):
            self._queue.improve(held, ReviewCandidates(frame.portrait_of(face), scores, matches_several))


def _is_a_live_miss(face: Face, stay: _Stay) -> bool:
    """Return whether the face is live but was not recognised.

    The liveness check errs on single frames, so several in a row are needed. For an uncertain face, the tracker has
    counted them already.
    """
    if face.outcome == "uncertain":
        return stay.live_in_a_row > 0 and LIVENESS_DOUBTS.isdisjoint(face.doubts)
    return face.outcome == "unknown" and stay.live_in_a_row >= FRAMES_TO_ACQUIRE


def _is_better(face: EmbeddedFace, held: Portrait) -> bool:
    if (face.problem is None) != (held.problem is None):
        return face.problem is None
    return face.quality >= held.quality + _CLEARLY_BETTER_QUALITY
