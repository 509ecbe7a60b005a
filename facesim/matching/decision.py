"""The one place that decides whether a score earns a name or a match. Every condition for that is a rule here."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facesim.arrays import Doubles, Flags
from facesim.matching.policy import Policy

Outcome = Literal["named", "unknown", "expired", "not_live", "too_small"]
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

NEAR_THE_THRESHOLD = "near the threshold"
_NEAR = 0.05


@dataclass(frozen=True)
class Comparisons:
    """All that is known about one comparison or many. A field that is a single value holds for them all."""

    scores: ArrayLike
    """Cosines. NaN stands for a comparison that could not be made."""
    people: int = 1
    """Among how many people each score was the best."""
    expired: Flags | bool = False
    liveness_checked: bool = False
    live: bool | None = None
    """None if the face is too small to judge."""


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
    warnings: dict[str, Flags]

    def having(self, outcome: Outcome) -> Flags:
        flags: Flags = self._outcome_codes == _OUTCOMES.index(outcome)
        return flags

    @property
    def matches(self) -> Flags:
        return self.having("named")

    def __getitem__(self, row: int) -> Decision:
        outcome = _OUTCOMES[self._outcome_codes[row]]
        warnings = [text for text, flags in self.warnings.items() if flags[row]]
        return Decision(outcome, float(self.scores[row]), bool(self.passed[row]), float(self.thresholds[row]), warnings)


def decide(policy: Policy, comparisons: Comparisons) -> Decisions:
    scores = np.atleast_1d(np.asarray(comparisons.scores, np.float64))
    thresholds = np.full(scores.shape, policy.threshold(comparisons.people).cosine)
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
    return Decisions(codes, scores, passed, thresholds, {NEAR_THE_THRESHOLD: np.abs(scores - thresholds) < _NEAR})
