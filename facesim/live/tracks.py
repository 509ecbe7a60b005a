"""When a face on video gets a name, and how long it keeps it. Every score comes from a single frame."""

from dataclasses import dataclass, field, replace

from facesim.arrays import Floats
from facesim.engine.comparing import Closest
from facesim.matching.candidates import Candidate
from facesim.matching.comparisons import Comparisons
from facesim.matching.decision import decide
from facesim.matching.policy import Policy
from facesim.vision.detectors import Detection

FRAMES_TO_ACQUIRE = 3
FORGET_AFTER_SECONDS = 2.0
# A slow camera's frames may be further apart than that, and a face that is in each of them has not left.
_LONGEST_GAP_SECONDS = 30.0
_REFUSALS_TO_LOSE_A_NAME = 3


def is_gone(seen_at: float, time: float, *, was_missed: bool) -> bool:
    """`was_missed` says whether a frame since then lacked the face. A clock that is set back makes a gap too."""
    return abs(time - seen_at) >= (FORGET_AFTER_SECONDS if was_missed else _LONGEST_GAP_SECONDS)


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
    """The id of the person whose name it carries."""
    warnings: list[str] = field(default_factory=list)
    """Those of the latest matching frame, until one frame matches without any. That keeps them from flickering."""
    _last_match: Comparisons | None = None
    _contender: int | None = None
    """The id of the person whom the last frame matched."""
    _matches_in_a_row: int = 0
    _refusals_in_a_row: int = 0

    @property
    def is_acquiring(self) -> bool:
        return self._contender not in (None, self.held)

    def continues_with(self, vector: Floats, passed_as: int | None, thresholds: TrackThresholds) -> bool:
        """Whether a face is this track's next: it is close to the last frame, or matches the person followed."""
        if passed_as is not None and passed_as in (self.held, self._contender):
            return True
        return float(self.vector @ vector) >= thresholds.same_face

    def advance(
        self,
        closest: Closest,
        policy: Policy,
        thresholds: TrackThresholds,
    ) -> Candidate | None:
        """Take the decision on one more frame of the same face, and say whose name the track now carries."""
        ranking, comparison, decision = closest.ranking, closest.comparison, closest.decision
        best = ranking[0] if decision.matches else None
        if best is None or best.id != self._contender:
            self._matches_in_a_row = 0
        if best:
            self._matches_in_a_row += 1
        self._contender = best.id if best else None
        self._refusals_in_a_row = self._refusals_in_a_row + 1 if decision.refused else 0
        if best and (best.id == self.held or self._matches_in_a_row >= FRAMES_TO_ACQUIRE):
            if best.id != self.held or self.warnings:
                self.warnings = decision.warnings
            self.held, self._last_match = best.id, comparison
            return best
        held = next((candidate for candidate in ranking if candidate.id == self.held), None)
        if (
            held is None
            or held.score < thresholds.drifted
            or self._refusals_in_a_row >= _REFUSALS_TO_LOSE_A_NAME
            or not self._last_match_stands(policy, comparison.people)
        ):
            self.held = held = None
        return held

    def _last_match_stands(self, policy: Policy, people: int) -> bool:
        """A threshold that is raised past the last matching score takes the name away at once."""
        return self._last_match is not None and decide(policy, replace(self._last_match, people=people))[0].matches
