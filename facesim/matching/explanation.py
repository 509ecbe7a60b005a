"""What a reader needs to understand one decision: where strangers score, and why the threshold is where it is."""

import math
from dataclasses import dataclass
from enum import IntEnum, auto

from facesim.matching.thresholds import Curve, comparison_rate, fisher_z, gallery_rate

STRANGERS_BEYOND = 0.01
"""This share of strangers scores above the range that is shown for them, and the same share below it."""
_MAX_DECIMALS = 6


class Shift(IntEnum):
    """The main reason why one comparison's threshold is not the usual one."""

    NONE = 0
    LOW_STRANGERS = auto()
    IMPOSTOR_MODEL = auto()
    COHORT = auto()
    OBSCURED = auto()
    DISTORTED = auto()
    UNCLEAR = auto()
    VIDEO = auto()
    CAMERA_RULE = auto()


_BECAUSE = {
    Shift.LOW_STRANGERS: "this face resembles few other people here, so a match by chance is less likely",
    Shift.IMPOSTOR_MODEL: "the model finds faces like this one harder to tell apart",
    Shift.COHORT: "this face also scores fairly high against other enrolled people",
    Shift.OBSCURED: "both faces are poor or covered, which makes strangers look alike",
    Shift.DISTORTED: "the model sees the same distortion in both faces, which makes strangers look alike",
    Shift.UNCLEAR: "the model finds both faces less distinct than usual, and strangers then score higher",
    Shift.VIDEO: "video gives a stranger many attempts",
    Shift.CAMERA_RULE: "a fixed threshold applies as well",
}


@dataclass(frozen=True)
class RateScale:
    """Converts between a score and a false match rate, for faces like those of one comparison."""

    curve: Curve | None
    offset: float
    people: int

    def rate_at(self, score: float) -> float | None:
        """Return how often a stranger would score this high against any of the people, or None without a curve."""
        if self.curve is None or math.isnan(score):
            return None
        usual_score = math.tanh(fisher_z(score) - self.offset)
        rate = gallery_rate(self.curve.rate_at(usual_score), self.people)
        # The fit had too few pairs to show a lower rate.
        return max(rate, self.curve.rates[-1])

    def range_of_strangers(self) -> tuple[float, float] | None:
        """Return the range of nearly all strangers' best scores against the people, or None without a curve."""
        if self.curve is None or math.isnan(self.offset):
            return None
        low = self.curve.z_at(comparison_rate(1 - STRANGERS_BEYOND, self.people))
        high = self.curve.z_at(comparison_rate(STRANGERS_BEYOND, self.people))
        return math.tanh(low + self.offset), math.tanh(high + self.offset)


@dataclass(frozen=True)
class Explanation:
    """One score, with what it was measured against."""

    score: float
    threshold: float
    usual_threshold: float
    """The threshold for an ordinary face at the same strictness, among the same number of people."""
    shift: Shift
    scale: RateScale

    def printed(self, cosine: float) -> str:
        return f"{cosine:z.{_decimals_for(self.score, self.threshold)}f}"

    @property
    def about_the_score(self) -> str:
        return about_the_score(self.score, self.threshold)

    @property
    def about_the_threshold(self) -> str | None:
        """One sentence on why the threshold is not the usual one, or None if it is."""
        usual = self.printed(self.usual_threshold)
        if self.shift is Shift.NONE or usual == self.printed(self.threshold):
            return None
        direction = "higher" if self.threshold > self.usual_threshold else "lower"
        return f"The threshold is {direction} than the usual {usual}, because {_BECAUSE[self.shift]}."


def about_the_score(score: float, threshold: float) -> str:
    decimals = _decimals_for(score, threshold)
    return f"Score {score:z.{decimals}f}. A match needs at least {threshold:z.{decimals}f}."


def _decimals_for(score: float, threshold: float) -> int:
    """A score that falls just short must not be printed like its threshold."""
    decimals = 2
    while decimals < _MAX_DECIMALS and score < threshold and round(score, decimals) == round(threshold, decimals):
        decimals += 1
    return decimals
