"""The one place that decides whether a score earns a name or a match. Who may pass is asked afterwards."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facesim.arrays import Doubles, Flags
from facesim.matching.comparisons import Caution, Cohort, Liveness, Traits
from facesim.matching.offsets import threshold_offsets
from facesim.matching.policy import Policy

Outcome = Literal["named", "unknown", "expired", "not_live", "too_small", "not_allowed", "uncertain"]
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

# No offset leads past this, so that a face which is all but the same photo is always recognised.
_HIGHEST_RAISED = 0.89
# One person's scores vary by about this much from photo to photo, so a smaller lead may be chance.
_CLEAR_LEAD = 0.1
_OF_A_PAIR = Cohort.of(np.empty((1, 0), np.float32), 1)


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    score: float
    resembles: bool
    """Whether the score is higher than a stranger's is likely to be. That alone gives no name."""
    threshold: float
    """The score that a name takes."""
    cautions: tuple[Caution, ...]
    """Why the outcome is `uncertain`. Any other has none."""

    @property
    def matches(self) -> bool:
        return self.outcome == "named"

    @property
    def refused(self) -> bool:
        """Whether a rule forbids a name, whatever the score."""
        return self.outcome not in ("named", "unknown", "uncertain")


@dataclass(frozen=True)
class Decisions:
    """A `Decision` for each comparison, kept as arrays because a batch has millions."""

    _outcome_codes: NDArray[np.int8]
    scores: Doubles
    resembles: Flags
    thresholds: Doubles
    cautions: dict[Caution, Flags]

    def having(self, outcome: Outcome) -> Flags:
        flags: Flags = self._outcome_codes == _OUTCOMES.index(outcome)
        return flags

    @property
    def matches(self) -> Flags:
        return self.having("named")

    def __getitem__(self, row: int) -> Decision:
        outcome, cautions = _OUTCOMES[self._outcome_codes[row]], (one for one, at in self.cautions.items() if at[row])
        return Decision(
            outcome, float(self.scores[row]), bool(self.resembles[row]), float(self.thresholds[row]), tuple(cautions)
        )


def match(
    policy: Policy,
    scores: ArrayLike,
    probe: Traits,
    reference: Traits,
    cohort: Cohort | None,
    liveness: Liveness | None = None,
) -> Decisions:
    """Decide on cosines between probes and their references. NaN stands for a comparison that could not be made.

    `cohort` is None for pairs, and `liveness` if a live face is not asked for.
    """
    scores = np.atleast_1d(np.asarray(scores, np.float64))
    lowest, thresholds, doubts = _bars(policy, scores, probe, reference, cohort or _OF_A_PAIR)
    resembles = scores >= lowest
    doubts[Caution.GREY_PICTURE] = np.full(scores.shape, liveness == "grey")
    # The first rule that applies gives the outcome, and a face to which none applies is named. Refusals come before
    # `unknown`, because a live track keeps its name through a frame that is merely unknown.
    rules: list[tuple[Outcome, Flags | bool]] = [
        ("too_small", liveness == "too_small"),
        ("not_live", liveness == "spoof"),
        ("unknown", ~resembles),
        ("uncertain", np.any(list(doubts.values()), axis=0)),
    ]
    codes = np.full(scores.shape, _OUTCOMES.index("named"), np.int8)
    for outcome, applies in reversed(rules):
        codes[applies] = _OUTCOMES.index(outcome)
    is_uncertain = codes == _OUTCOMES.index("uncertain")
    return Decisions(codes, scores, resembles, thresholds, {one: at & is_uncertain for one, at in doubts.items()})


def _bars(
    policy: Policy, scores: Doubles, probe: Traits, reference: Traits, cohort: Cohort
) -> tuple[Doubles, Doubles, dict[Caution, Flags]]:
    """The score below which a face is unknown, the one that a name takes, and the doubts that remain."""
    usual = policy.threshold(cohort.gallery_size)
    if usual.basis == "fixed":
        fixed = np.full(scores.shape, max(usual.cosine, policy.floor))
        return fixed, fixed, {}

    highest = 1 - policy.reach * (1 - _HIGHEST_RAISED)

    def raised(offset: Doubles) -> Doubles:
        cosine = np.minimum(np.tanh(math.atanh(min(max(usual.cosine, -0.999), 0.999)) + offset), highest)
        # Without an offset the cosine stays exact, and does not pick up the rounding of atanh and tanh.
        exact = np.where(offset < 0, cosine, np.where(offset > 0, np.maximum(cosine, usual.cosine), usual.cosine))
        return np.full(scores.shape, np.maximum(exact, policy.floor))

    offsets = threshold_offsets(policy, probe, reference, cohort)
    lowest = thresholds = raised(offsets.needed)
    doubts, is_explained = dict[Caution, Flags](), np.zeros(scores.shape, bool)
    for caution, offset in offsets.to_settle.items():
        settling = raised(offset)
        doubts[caution] = (scores < settling) & ~is_explained
        thresholds, is_explained = np.maximum(thresholds, settling), is_explained | doubts[caution]
    runner_up = np.asarray(cohort.runner_up, np.float64)
    doubts[Caution.ANOTHER_PERSON_MATCHES] = (runner_up >= lowest) & (scores - runner_up < policy.scale * _CLEAR_LEAD)
    return lowest, thresholds, doubts
