"""Following faces from frame to frame: when one gets a name, and how long it keeps it. A score is of one frame."""

import math
from dataclasses import dataclass, replace
from itertools import count

from facesim.access_policy import AccessPolicy
from facesim.arrays import Floats
from facesim.gallery.search.searcher import Neighbour
from facesim.matching.comparisons import Liveness
from facesim.matching.decision import Decision
from facesim.matching.policy import Policy
from facesim.reasons import LIVENESS_DOUBTS, Reason
from facesim.recognition.comparing import Closest, Comparison, SearchedFace
from facesim.recognition.results import Face, with_each_name_once
from facesim.video.decision_cache import DecisionCache
from facesim.vision.detection import Detection
from facesim.vision.faces import EmbeddedFace

FRAMES_TO_ACQUIRE = 3
FORGET_AFTER_SECONDS = 2.0
# A slow camera's frames may be further apart than that, and a face that is in each of them has not left.
_MAX_GAP_SECONDS = 30.0
_REFUSALS_TO_LOSE_A_NAME = 3
CANDIDATES = 3


def is_gone(seen_at: float, time: float, *, was_missed: bool) -> bool:
    """Return whether a face that was last seen at `seen_at` has left.

    `was_missed` says whether a frame since then lacked the face. A clock that is set back makes a gap too.
    """
    return abs(time - seen_at) >= (FORGET_AFTER_SECONDS if was_missed else _MAX_GAP_SECONDS)


@dataclass(frozen=True)
class TrackThresholds:
    """The cosines that say whether a track still follows the same face. They never give a name."""

    same_face: float
    """The lowest cosine between a frame and the one before."""
    drifted: float
    """The lowest cosine with the person whose name the track holds. Below it, the track has drifted to another."""

    @classmethod
    def of(cls, publishers_cosine: float, threshold: float) -> "TrackThresholds":
        """Derive them from the pack's published threshold, so that a loose rule cannot join two people's tracks."""
        return cls(
            same_face=publishers_cosine + (1 - publishers_cosine) / 3,
            drifted=min(publishers_cosine / 2, threshold),
        )


@dataclass
class Track:
    """One face, followed from frame to frame."""

    number: int
    detection: Detection
    vector: Floats
    seen_at: float
    began_at: float
    held: int | None = None
    """The id of the person whom it is taken for."""
    _held_evidence: "_Evidence | None" = None
    _contender: int | None = None
    """The id of the person whom the last frame resembled."""
    _contender_evidence: "_Evidence | None" = None
    _matches_in_a_row: int = 0
    _is_live: bool = False
    """This changes only after several frames in a row agree, because single frames err both ways."""
    _live_in_a_row: int = 0
    _not_live_in_a_row: int = 0
    _liveness_doubt: Reason = Reason.LIVENESS_UNCLEAR
    """Why the last frame that did not pass could not be judged."""

    @property
    def is_acquiring(self) -> bool:
        return self._contender not in (None, self.held)

    @property
    def cautions(self) -> tuple[Reason, ...]:
        """Why it is not sure that this is the `held` person. One clear frame settles a doubt about the score."""
        if self._held_evidence is None:
            return ()
        return self._held_evidence.doubts if self._is_live else (self._liveness_doubt, *self._held_evidence.doubts)

    def continues_with(self, vector: Floats, resembled: int | None, thresholds: TrackThresholds) -> bool:
        """Return whether a face continues this track: it is close to the last frame, or resembles the same person."""
        if resembled is not None and resembled in (self.held, self._contender):
            return True
        return float(self.vector @ vector) >= thresholds.same_face

    def advance(self, closest: Closest, policy: Policy, thresholds: TrackThresholds) -> Neighbour | None:
        """Take the decision on one more frame of the same face, and say whom the track is now taken for."""
        ranking = closest.ranking
        comparison = closest.comparison
        decision = closest.decision
        self._follow_liveness(closest.liveness)
        best = ranking[0] if decision.resembles and not decision.refused else None
        if best is None or best.person.id != self._contender:
            self._matches_in_a_row = 0
            self._contender_evidence = None
        self._contender = best.person.id if best else None
        if best:
            latest = _Evidence.of(comparison, decision)
            self._matches_in_a_row += 1
            self._contender_evidence = latest.or_clearer(self._contender_evidence)
            if best.person.id == self.held:
                self._held_evidence = latest.or_clearer(self._held_evidence)
            elif self._matches_in_a_row >= FRAMES_TO_ACQUIRE:
                self.held = best.person.id
                self._held_evidence = self._contender_evidence
            if self._held_evidence is latest:
                return best
        if self._held_evidence:
            # A threshold that is raised past the score that gave the name takes the name away at once.
            self._held_evidence = self._held_evidence.decided_again(policy, comparison.cohort.gallery_size)
        held = next((neighbour for neighbour in ranking if neighbour.person.id == self.held), None)
        is_refused = decision.refused and not self._is_live
        if held is None or held.score < thresholds.drifted or is_refused or self._held_evidence is None:
            self.held = None
            self._held_evidence = None
            return None
        return held

    def _follow_liveness(self, liveness: Liveness | None) -> None:
        if liveness is None or liveness.live:
            self._live_in_a_row += 1
            self._not_live_in_a_row = 0
            if liveness is None or self._live_in_a_row >= FRAMES_TO_ACQUIRE:
                self._is_live = True
        else:
            self._live_in_a_row = 0
            self._not_live_in_a_row += 1
            if self._not_live_in_a_row >= _REFUSALS_TO_LOSE_A_NAME:
                self._is_live = False
            self._liveness_doubt = liveness.doubt or Reason.LIVENESS_UNCLEAR


@dataclass(frozen=True)
class _Evidence:
    """A frame that resembled a person, with any doubts other than those about liveness."""

    comparison: Comparison
    doubts: tuple[Reason, ...]

    @classmethod
    def of(cls, comparison: Comparison, decision: Decision) -> "_Evidence":
        doubts = tuple(caution for caution in decision.cautions if caution not in LIVENESS_DOUBTS)
        return cls(comparison, doubts)

    def or_clearer(self, earlier: "_Evidence | None") -> "_Evidence":
        """Return this evidence, unless it has doubts and the earlier one has none."""
        if earlier and self.doubts and not earlier.doubts:
            return earlier
        return self

    def decided_again(self, policy: Policy, people: int) -> "_Evidence | None":
        """Return this evidence under the current policy and gallery size, or None if it no longer resembles anybody."""
        cohort = replace(self.comparison.cohort, gallery_size=people)
        decision = replace(self.comparison, cohort=cohort).decide(policy)
        return replace(self, doubts=decision.cautions) if decision.resembles else None


@dataclass(frozen=True)
class FramePolicy:
    """What one frame's faces are decided by."""

    policy: Policy
    access: AccessPolicy
    thresholds: TrackThresholds


class Tracker:
    """Assigns each frame's faces to tracks, and names the faces by their tracks."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._track_numbers = count(1)
        self._decisions = DecisionCache()
        self._last_frame_at = math.nan
        self._is_liveness_checked = False

    @property
    def acquiring(self) -> set[int | None]:
        """The numbers of the tracks that are about to get a name."""
        return {track.number for track in self.tracks if track.is_acquiring}

    def announceable(self, faces: list[Face]) -> list[Face]:
        """Leave out the faces that are about to get a name, so that they are not announced as strangers first."""
        acquiring = self.acquiring
        return [face for face in faces if face.identity or face.track not in acquiring]

    def forget_old_tracks(self, time: float) -> None:
        self.tracks = [
            track
            for track in self.tracks
            if not is_gone(track.seen_at, time, was_missed=track.seen_at != self._last_frame_at)
        ]
        self._last_frame_at = time

    def name(self, searched: list[SearchedFace[EmbeddedFace]], frame_policy: FramePolicy, time: float) -> list[Face]:
        if frame_policy.access.liveness and not self._is_liveness_checked:
            # A name that was earned without the check must be earned again.
            self.tracks.clear()
        self._is_liveness_checked = frame_policy.access.liveness
        faces = []
        unclaimed = list(self.tracks)
        for search in searched:
            closest = search.closest(frame_policy.policy, frame_policy.access, self._decisions.decide)
            resembled = closest.ranking[0].person.id if closest.decision.resembles else None
            track = self._track_of(search.face, resembled, frame_policy.thresholds, unclaimed, time)
            identified = track.advance(closest, frame_policy.policy, frame_policy.thresholds)
            answer = search.answer(closest, identified, track.cautions, CANDIDATES, frame_policy.access)
            faces.append(replace(answer, track=track.number))
        return with_each_name_once(faces, frame_policy.policy)

    def _track_of(
        self,
        face: EmbeddedFace,
        resembled: int | None,
        thresholds: TrackThresholds,
        unclaimed: list[Track],
        time: float,
    ) -> Track:
        """Return the nearest track that this face can continue, or a new one, and remove it from `unclaimed`."""
        fitting = [track for track in unclaimed if track.continues_with(face.vector, resembled, thresholds)]
        track = max(fitting, key=lambda track: track.detection.overlap(face.detection), default=None)
        if track is None:
            track = Track(next(self._track_numbers), face.detection, face.vector, time, time)
            self.tracks.append(track)
        unclaimed[:] = [other for other in unclaimed if other is not track]
        track.detection = face.detection
        track.vector = face.vector
        track.seen_at = time
        return track
