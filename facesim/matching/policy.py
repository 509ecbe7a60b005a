"""How strictly to decide."""

from dataclasses import dataclass

from facesim.errors import InvalidInputError
from facesim.matching.thresholds import Curve, Rule, Threshold


@dataclass(frozen=True)
class Policy:
    """A rule, with what it takes to turn that into a cosine."""

    rule: Rule
    curve: Curve | None = None
    calibrated: bool = False
    """Whether the curve was fitted to the gallery's own people."""
    publishers_cosine: float | None = None
    """Serves where there is neither a curve nor a fixed threshold."""

    @classmethod
    def fixed(cls, cosine: float) -> "Policy":
        return cls(Rule(threshold=cosine))

    def threshold(self, people: int) -> Threshold:
        if self.curve:
            return Threshold.following(self.rule, self.curve, people, calibrated=self.calibrated)
        if self.rule.threshold is not None:
            return Threshold(self.rule.threshold, None, people, "fixed")
        if self.publishers_cosine is None:
            raise InvalidInputError("Without a curve, it takes a fixed threshold to decide.")
        return Threshold(self.publishers_cosine, None, people, "publisher")
