"""The one place that decides whether a score earns a name or a match. Every condition for that is a rule here."""

import math
from collections.abc import Set
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from facesim.arrays import Doubles, Flags
from facesim.matching.allowances import allowances, has_enough_rivals, mean_excess_crowding
from facesim.matching.cautions import Caution
from facesim.matching.comparisons import Comparisons
from facesim.matching.policy import Policy

Outcome = Literal["named", "unknown", "expired", "not_live", "too_small", "not_allowed"]
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

# No allowance leads past this, so that one face under many names is still recognised.
_HIGHEST_RAISED = 0.9
# Past this excess crowding, which is typical of infants, the allowances were not enough in the measurements.
_TOO_CROWDED = 0.18


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    score: float
    passed: bool
    """Whether the score reached the threshold. A rule may still have refused the face."""
    threshold: float
    warnings: list[str]

    @property
    def matches(self) -> bool:
        return self.outcome == "named"

    @property
    def refused(self) -> bool:
        """Whether a rule forbids a name, whatever the score."""
        return self.outcome not in ("named", "unknown")


@dataclass(frozen=True)
class Decisions:
    """A `Decision` for each comparison, kept as arrays because a batch has millions."""

    _outcome_codes: NDArray[np.int8]
    scores: Doubles
    passed: Flags
    thresholds: Doubles
    warnings: dict[Caution, Flags]

    def having(self, outcome: Outcome) -> Flags:
        flags: Flags = self._outcome_codes == _OUTCOMES.index(outcome)
        return flags

    @property
    def matches(self) -> Flags:
        return self.having("named")

    @property
    def warned(self) -> Flags:
        flags: Flags = np.any(list(self.warnings.values()), axis=0)
        return flags

    def __getitem__(self, row: int) -> Decision:
        outcome = _OUTCOMES[self._outcome_codes[row]]
        warnings = [caution.message for caution, flags in self.warnings.items() if flags[row]]
        return Decision(outcome, float(self.scores[row]), bool(self.passed[row]), float(self.thresholds[row]), warnings)


def decide(policy: Policy, comparisons: Comparisons) -> Decisions:
    scores = np.atleast_1d(np.asarray(comparisons.scores, np.float64))
    usual, allowed = policy.threshold(comparisons.people), allowances(policy, comparisons)
    thresholds = _raised(usual.cosine, 0 if usual.basis == "fixed" else allowed.needed, scores.shape)
    passed = scores >= thresholds
    # The first rule that applies gives the outcome, and a face to which none applies is named. Refusals come before
    # `unknown`, because a live track keeps its name through a frame that is merely unknown.
    rules: list[tuple[Outcome, Flags | bool]] = [
        ("expired", comparisons.expired),
        ("too_small", comparisons.liveness_checked and comparisons.live is None),
        ("not_live", comparisons.liveness_checked and not comparisons.live),
        ("unknown", ~passed),
    ]
    codes = np.full(scores.shape, _OUTCOMES.index("named"), np.int8)
    for outcome, applies in reversed(rules):
        codes[applies] = _OUTCOMES.index(outcome)
    cautious = _raised(usual.cosine, allowed.cautious, scores.shape)
    return Decisions(codes, scores, passed, thresholds, _warnings(comparisons, scores, thresholds, cautious))


def admission(*, expired: bool, groups: Set[str], allowed: Set[str]) -> Outcome:
    """The outcome for somebody who has been identified. With no `allowed` groups, a camera lets everybody pass."""
    return "expired" if expired else "not_allowed" if allowed and allowed.isdisjoint(groups) else "named"


def _raised(cosine: float, allowance: Doubles | float, shape: tuple[int, ...]) -> Doubles:
    raised = np.minimum(np.tanh(math.atanh(min(max(cosine, -0.999), 0.999)) + allowance), _HIGHEST_RAISED)
    # Without an allowance the cosine stays exact, and does not pick up the rounding of atanh and tanh.
    return np.full(shape, np.where(np.greater(allowance, 0), np.maximum(raised, cosine), cosine))


def _warnings(
    comparisons: Comparisons, scores: Doubles, thresholds: Doubles, cautious: Doubles
) -> dict[Caution, Flags]:
    passed, compared, rivals = scores >= thresholds, ~np.isnan(scores), comparisons.rivals
    too_crowded = compared & (mean_excess_crowding(comparisons) > _TOO_CROWDED)
    both_obscured = compared & np.logical_and(comparisons.probe.obscured, comparisons.reference.obscured)
    # In a larger gallery, the rivals show what such photos do to strangers' scores, and the threshold follows that.
    both_obscured &= not has_enough_rivals(comparisons.people)
    another_passed = passed & (rivals is not None and rivals.scores.size > 0 and rivals.scores[:, 0] >= thresholds)
    return {
        Caution.ALIKE_TO_THE_MODEL: too_crowded,
        Caution.BOTH_OBSCURED: both_obscured,
        Caution.ANOTHER_PERSON_MATCHES: another_passed,
        Caution.WEAK_FOR_SUCH_FACES: passed & (scores < cautious) & ~(too_crowded | both_obscured | another_passed),
    }
