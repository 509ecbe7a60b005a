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
from facesim.vision.detection import Detection
from facesim.vision.faces import EmbeddedFace

FRAMES_TO_ACQUIRE = 3
FORGET_AFTER_SECONDS = 2.0
# A slow camera's frames may be further apart than that, and a face that is in each of them has not left.
_MAX_GAP_SECONDS = 30.0
_REFUSALS_TO_LOSE_A_NAME = 3
CANDIDATES = 3


def is_gone(seen_at: float, time: float, *, was_missed: bool) -> bool:
    """`was_missed` says whether a frame since then lacked the face. A clock that is set back makes a gap too."""
    return abs(time - seen_at) >= (FORGET_AFTER_SECONDS if was_missed else _MAX_GAP_SECONDS)


@dataclass(frozen=True)
class TrackThresholds:
    """The cosines that say whether a track still follows the same face. They never give a name."""

    same_face: float
    """Between a frame and the one before."""
    drifted: float
    """Against the person whose name the track holds. Below it, a slow drift has ended at somebody else."""

    @classmethod
    def of(cls, publishers_cosine: float, threshold: float) -> "TrackThresholds":
        """Derive them from the pack's published threshold, so that a loose rule cannot join two people's tracks."""
        return cls(publishers_cosine + (1 - publishers_cosine) / 3, min(publishers_cosine / 2, threshold))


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
    _held_by: "_Evidence | None" = None
    _contender: int | None = None
    """The id of the person whom the last frame resembled."""
    _contends_by: "_Evidence | None" = None
    _matches_in_a_row: int = 0
    _is_live: bool = False
    """It changes only after several frames in a row say so, because single frames err both ways."""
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
        if self._held_by is None:
            return ()
        return self._held_by.doubts if self._is_live else (self._liveness_doubt, *self._held_by.doubts)

    def continues_with(self, vector: Floats, resembled: int | None, thresholds: TrackThresholds) -> bool:
        """Whether a face is this track's next: it is close to the last frame, or resembles the person followed."""
        if resembled is not None and resembled in (self.held, self._contender):
            return True
        return float(self.vector @ vector) >= thresholds.same_face

    def advance(self, closest: Closest, policy: Policy, thresholds: TrackThresholds) -> Neighbour | None:
        """Take the decision on one more frame of the same face, and say whom the track is now taken for."""
        ranking, comparison, decision = closest.ranking, closest.comparison, closest.decision
        self._follow_liveness(closest.liveness)
        best = ranking[0] if decision.resembles and not decision.refused else None
        if best is None or best.person.id != self._contender:
            self._matches_in_a_row, self._contends_by = 0, None
        self._contender = best.person.id if best else None
        if best:
            latest = _Evidence.of(comparison, decision)
            self._matches_in_a_row, self._contends_by = self._matches_in_a_row + 1, latest.or_clearer(self._contends_by)
            if best.person.id == self.held:
                self._held_by = latest.or_clearer(self._held_by)
            elif self._matches_in_a_row >= FRAMES_TO_ACQUIRE:
                self.held, self._held_by = best.person.id, self._contends_by
            if self._held_by is latest:
                return best
        # A threshold that is raised past the score that gave the name takes the name away at once.
        self._held_by = self._held_by and self._held_by.decided_again(policy, comparison.cohort.gallery_size)
        held = next((one for one in ranking if one.person.id == self.held), None)
        is_refused = decision.refused and not self._is_live
        if held is None or held.score < thresholds.drifted or is_refused or self._held_by is None:
            self.held = self._held_by = held = None
        return held

    def _follow_liveness(self, liveness: Liveness | None) -> None:
        if liveness is None or liveness.live:
            self._live_in_a_row, self._not_live_in_a_row = self._live_in_a_row + 1, 0
            self._is_live |= liveness is None or self._live_in_a_row >= FRAMES_TO_ACQUIRE
        else:
            self._live_in_a_row, self._not_live_in_a_row = 0, self._not_live_in_a_row + 1
            self._is_live &= self._not_live_in_a_row < _REFUSALS_TO_LOSE_A_NAME
            self._liveness_doubt = liveness.doubt or Reason.LIVENESS_UNCLEAR


@dataclass(frozen=True)
class _Evidence:
    """A frame that resembled a person, apart from its liveness."""

    comparison: Comparison
    doubts: tuple[Reason, ...]

    @classmethod
    def of(cls, comparison: Comparison, decision: Decision) -> "_Evidence":
        doubts = tuple(caution for caution in decision.cautions if caution not in LIVENESS_DOUBTS)
        return cls(comparison, doubts)

    def or_clearer(self, earlier: "_Evidence | None") -> "_Evidence":
        return earlier if earlier and self.doubts and not earlier.doubts else self

    def decided_again(self, policy: Policy, people: int) -> "_Evidence | None":
        decision = replace(self.comparison, cohort=replace(self.comparison.cohort, gallery_size=people)).decide(policy)
        return replace(self, doubts=decision.cautions) if decision.resembles else None


@dataclass(frozen=True)
class FramePolicy:
    """What one frame's faces are decided by."""

    policy: Policy
    door: AccessPolicy
    thresholds: TrackThresholds


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._track_numbers, self._last_frame_at = count(1), math.nan
        self._is_liveness_checked = False

    @property
    def acquiring(self) -> set[int | None]:
        """The numbers of the tracks that are about to get a name."""
        return {track.number for track in self.tracks if track.is_acquiring}

    def announceable(self, faces: list[Face]) -> list[Face]:
        """A face that is about to get a name is not announced as a stranger first."""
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
        if frame_policy.door.liveness and not self._is_liveness_checked:
            # A name that was earned without the check must be earned again.
            self.tracks.clear()
        self._is_liveness_checked = frame_policy.door.liveness
        faces, unclaimed = [], list(self.tracks)
        for one in searched:
            closest = one.closest(frame_policy.policy, frame_policy.door)
            resembled = closest.ranking[0].person.id if closest.decision.resembles else None
            track = self._track_of(one.face, resembled, frame_policy.thresholds, unclaimed, time)
            identified = track.advance(closest, frame_policy.policy, frame_policy.thresholds)
            answer = one.answer(closest, identified, track.cautions, CANDIDATES, frame_policy.door)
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
        """The nearest track that this face can be the next frame of, or a new one."""
        fitting = [track for track in unclaimed if track.continues_with(face.vector, resembled, thresholds)]
        track = max(fitting, key=lambda track: track.detection.overlap(face.detection), default=None)
        if track is None:
            track = Track(next(self._track_numbers), face.detection, face.vector, time, time)
            self.tracks.append(track)
        unclaimed[:] = [other for other in unclaimed if other is not track]
        track.detection, track.vector, track.seen_at = face.detection, face.vector, time
        return track
