"""The one place that decides whether a score earns a name or a match. Who may pass is asked afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facesim.arrays import Doubles, Flags
from facesim.matching.comparisons import Cohort, Liveness, Traits
from facesim.matching.explanation import Explanation, RateScale, Shift
from facesim.matching.offsets import Offsets, threshold_offsets
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Curve, Rule, fisher_z
from facesim.reasons import Reason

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
    """The score that is needed for a name."""
    cautions: tuple[Reason, ...]
    """Why the outcome is `uncertain`. Any other has none."""
    scale: RateScale
    usual_threshold: float
    """The threshold before any offset."""
    shift: Shift

    def explanation_of(self, score: float) -> Explanation:
        return Explanation(score, self.threshold, self.usual_threshold, self.shift, self.scale)

    @property
    def explanation(self) -> Explanation:
        return self.explanation_of(self.score)

    @property
    def score_fmr(self) -> float | None:
        return self.scale.rate_at(self.score)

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
    cautions: dict[Reason, Flags]
    _curve: Curve | None
    _offsets: Doubles
    _people: int
    _usual_threshold: float
    _floor: float
    _shifts: NDArray[np.int8]

    def having(self, outcome: Outcome) -> Flags:
        flags: Flags = self._outcome_codes == _OUTCOMES.index(outcome)
        return flags

    @property
    def matches(self) -> Flags:
        return self.having("named")

    def overruled(self, outcomes: Mapping[int, Outcome]) -> "Decisions":
        """The same decisions, with other outcomes in some rows."""
        codes = self._outcome_codes.copy()
        codes[list(outcomes)] = list(map(_OUTCOMES.index, outcomes.values()))
        return replace(self, _outcome_codes=codes)

    def __getitem__(self, row: int) -> Decision:
        return Decision(
            outcome=_OUTCOMES[self._outcome_codes[row]],
            score=float(self.scores[row]),
            resembles=bool(self.resembles[row]),
            threshold=float(self.thresholds[row]),
            cautions=tuple(reason for reason, applies in self.cautions.items() if applies[row]),
            scale=RateScale(self._curve, float(self._offsets[row]), self._people),
            usual_threshold=self._usual_threshold,
            shift=self._shift_at(row),
        )

    def _shift_at(self, row: int) -> Shift:
        threshold = self.thresholds[row]
        if threshold == self._usual_threshold:
            return Shift.NONE
        if threshold == self._floor:
            return Shift.CAMERA_RULE
        if threshold < self._usual_threshold:
            return Shift.LOW_STRANGERS
        return Shift(self._shifts[row])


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
    cohort = cohort or _OF_A_PAIR
    # A fixed threshold ignores the offsets, but the false match rate of a score still depends on them.
    by_rate = policy if policy.rule.threshold is None else replace(policy, rule=Rule())
    offsets = threshold_offsets(by_rate, probe, reference, cohort)
    lowest, thresholds, doubts = _thresholds_and_doubts(policy, scores, offsets, cohort)
    resembles = scores >= lowest
    doubts = {reason: applies & resembles for reason, applies in doubts.items()}
    not_live = liveness.reason if liveness else None
    if liveness and liveness.doubt:
        doubts = {liveness.doubt: np.ones(scores.shape, bool)} | doubts
    # The first rule that applies gives the outcome, and a face to which none applies is named. Refusals come before
    # `unknown`, because a live track keeps its name through a frame that is merely unknown.
    rules: list[tuple[Outcome, Flags | bool]] = [
        ("too_small", not_live is Reason.TOO_SMALL),
        ("not_live", not_live is Reason.NOT_LIVE),
        ("uncertain", not_live is not None),
        ("unknown", ~resembles),
        ("uncertain", reduce(np.logical_or, doubts.values(), np.zeros(scores.shape, bool))),
    ]
    codes = np.full(scores.shape, _OUTCOMES.index("named"), np.int8)
    for outcome, applies in reversed(rules):
        codes[applies] = _OUTCOMES.index(outcome)
    is_uncertain = codes == _OUTCOMES.index("uncertain")
    cautions = {reason: applies & is_uncertain for reason, applies in doubts.items()}
    # With the offset that a name takes, a score's rate is below the one that was asked for only if it earns a name.
    highest_offset = np.full(scores.shape, reduce(np.maximum, offsets.to_settle.values()))
    return Decisions(
        _outcome_codes=codes,
        scores=scores,
        resembles=resembles,
        thresholds=thresholds,
        cautions=cautions,
        _curve=policy.curve,
        _offsets=highest_offset,
        _people=cohort.gallery_size,
        _usual_threshold=policy.threshold(cohort.gallery_size).cosine,
        _floor=policy.floor,
        _shifts=np.full(scores.shape, offsets.shifts),
    )


def _thresholds_and_doubts(
    policy: Policy, scores: Doubles, offsets: Offsets, cohort: Cohort
) -> tuple[Doubles, Doubles, dict[Reason, Flags]]:
    """Return the score below which a face is unknown, the score that a name needs, and the doubts that remain."""
    usual = policy.threshold(cohort.gallery_size)
    if usual.basis == "fixed":
        fixed = np.full(scores.shape, max(usual.cosine, policy.floor))
        return fixed, fixed, {}

    highest = 1 - policy.reach * (1 - _HIGHEST_RAISED)

    def raised(offset: Doubles) -> Doubles:
        cosine = np.minimum(np.tanh(fisher_z(usual.cosine) + offset), highest)
        # The cap must not turn a positive offset into a lower threshold.
        cosine = np.where(offset > 0, np.maximum(cosine, usual.cosine), cosine)
        # Without an offset the cosine stays exact, and does not pick up the rounding of atanh and tanh.
        has_an_offset = (offset < 0) | (offset > 0)
        cosine = np.where(has_an_offset, cosine, usual.cosine)
        return np.full(scores.shape, np.maximum(cosine, policy.floor))

    lowest = raised(offsets.needed)
    thresholds = lowest
    doubts: dict[Reason, Flags] = {}
    # Each score that falls short is put down to the first doubt that it does not settle.
    is_explained = np.zeros(scores.shape, bool)
    for reason, offset in offsets.to_settle.items():
        settling = raised(offset)
        doubts[reason] = (scores < settling) & ~is_explained
        is_explained = is_explained | doubts[reason]
        thresholds = np.maximum(thresholds, settling)
    runner_up = np.asarray(cohort.runner_up, np.float64)
    doubts[Reason.ANOTHER_PERSON_MATCHES] = (runner_up >= lowest) & (scores - runner_up < policy.scale * _CLEAR_LEAD)
    return lowest, thresholds, doubts
