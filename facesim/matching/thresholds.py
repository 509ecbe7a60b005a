"""From a false match rate and a number of people to a cosine."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from facesim.arrays import Doubles
from facesim.errors import InvalidInputError
from facesim.records import Record
from facesim.words import about_a_threshold

DEFAULT_FMR = 1e-3
_MIN_RATE = 1e-300
MAX_COSINE = 0.999
"""A cosine is cut off here before its Fisher z is taken, which is infinite at 1."""
_SFACE_SPREAD = 0.285
_SFACE_REACH = 0.872


def fisher_z(cosine: float) -> float:
    """Return atanh(cosine), the scale on which strangers' scores are nearly normal."""
    return math.atanh(min(max(cosine, -MAX_COSINE), MAX_COSINE))


@dataclass(frozen=True)
class Rule:
    """How to decide: by a false match rate, by a fixed cosine or, with neither, by whatever is saved."""

    fmr: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.fmr, str) or isinstance(self.threshold, str):
            raise InvalidInputError("A false match rate or a threshold is a number, not text.")
        if self.fmr is not None and self.threshold is not None:
            raise InvalidInputError("Give a false match rate or a threshold, not both.")
        if self.fmr is not None and not 0 < self.fmr < 1:
            raise InvalidInputError(f"The false match rate must be above 0 and below 1, such as 0.001, not {self.fmr}.")
        if self.threshold is not None and not -1 <= self.threshold <= 1:
            raise InvalidInputError(f"The threshold is a cosine from -1 to 1, such as 0.4, not {self.threshold}.")

    def __bool__(self) -> bool:
        return self.fmr is not None or self.threshold is not None


@dataclass(frozen=True)
class Curve:
    """The cosine that two strangers' photos exceed at each rate.

    The curve is linear between and beyond its points, in Fisher z against log(rate). Strangers' scores have such
    an exponential tail, and no rate, however small, leads to a cosine above 1.
    """

    rates: tuple[float, ...]
    """Falling. The last is the smallest that the data could show; beyond it the curve is extrapolated."""
    cosines: tuple[float, ...]
    """Rising."""
    tail_slope: float
    """The rise of atanh(cosine) for each further factor of ten."""
    measured_on: str | None = field(default=None, compare=False)
    """Whose scores these are, such as "the 2,000 people of lfw"."""

    def __post_init__(self) -> None:
        falling = all(1 >= a > b > 0 for a, b in pairwise(self.rates))
        rising = all(-1 < a <= b < 1 for a, b in pairwise(self.cosines))
        if not (falling and rising and len(self.rates) == len(self.cosines) > 1 and 0 < self.tail_slope < math.inf):
            raise InvalidInputError("A curve needs falling rates, a rising cosine for each, and a rising tail.")

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Curve":
        return cls(tuple(fields["rates"]), tuple(fields["cosines"]), fields["tail_slope"], fields.get("measured_on"))

    @cached_property
    def scale(self) -> float:
        """How widely strangers' scores spread, where SFace's are 1. Margins that were tuned on SFace follow it."""
        spread = fisher_z(self.cosine_at(1e-3)) - fisher_z(self.cosine_at(0.5))
        return max(round(spread / _SFACE_SPREAD, 2), 0.01)

    @cached_property
    def reach(self) -> float:
        """How far below 1 strangers score, where SFace's are 1. Cosines near 1 that were tuned on SFace follow it."""
        return max(round((1 - self.cosine_at(0.5)) / _SFACE_REACH, 2), 0.01)

    @cached_property
    def _decades(self) -> Doubles:
        return np.asarray(-np.log10(self.rates))

    @cached_property
    def _z_values(self) -> Doubles:
        return np.asarray(np.arctanh(self.cosines))

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    def shifted(self, rise: float) -> "Curve":
        return replace(self, cosines=tuple(np.tanh(np.arctanh(self.cosines) + rise).tolist()))

    def cosine_at(self, rate: float) -> float:
        """Return the cosine that two strangers exceed at this rate."""
        decade = -math.log10(max(rate, _MIN_RATE))
        within_the_points = np.interp(decade, self._decades, self._z_values)
        beyond_them = self.tail_slope * max(0.0, decade - self._decades[-1])
        return math.tanh(within_the_points + beyond_them)

    def z_at(self, rate: float) -> float:
        """Return the Fisher z that two strangers exceed at this rate, which may be above one half."""
        if rate <= 0.5:
            return math.atanh(self.cosine_at(rate))
        # A curve is exact only for its upper half, so the lower half is taken to mirror that.
        return 2 * self.z_at(0.5) - self.z_at(1 - rate)

    def rate_at(self, cosine: float) -> float:
        """Return the rate at which two strangers exceed this cosine."""
        z = math.atanh(min(max(cosine, -0.999999), 0.999999))
        within_the_points = np.interp(z, self._z_values, self._decades)
        beyond_them = max(0.0, z - self._z_values[-1]) / self.tail_slope
        return float(10 ** -(within_the_points + beyond_them))


def comparison_rate(fmr: float, people: int) -> float:
    """The rate that each of `people` comparisons may have, if a stranger is to pass any of them at `fmr`."""
    return -math.expm1(math.log1p(-fmr) / max(people, 1))


def gallery_rate(rate: float, people: int) -> float:
    """The inverse of `comparison_rate`."""
    return -math.expm1(math.log1p(-rate) * max(people, 1)) if rate < 1 else 1.0


@dataclass(frozen=True)
class Threshold(Record):
    """The score that a match needs, and the error rate that it stands for. Print it to get a sentence."""

    cosine: float
    """The threshold, before it is adjusted for each face."""
    fmr: float | None
    """How often one photo of a stranger reaches it against any of `people`. None if that is not known."""
    people: int
    """How many enrolled people are searched."""
    basis: Literal["curve", "calibration", "fixed", "publisher"]
    """Where it comes from: the pack's curve, your calibration, a fixed value or the model's publisher."""
    extrapolated: bool = False
    """Whether the rate is lower than the measurements can confirm."""
    only_among: str | None = None
    """The people on whom `fmr` was measured, if it may not hold for others."""

    @classmethod
    @lru_cache(maxsize=256, typed=True)
    def following(cls, rule: Rule, curve: Curve, people: int, *, calibrated: bool = False) -> "Threshold":
        """Return the threshold that a rule gives on this curve, for a search among so many people."""
        if rule.threshold is not None:
            rate = curve.rate_at(rule.threshold)
            return cls(rule.threshold, gallery_rate(rate, people), people, "fixed", rate < curve.rates[-1])
        fmr = rule.fmr or DEFAULT_FMR
        rate = comparison_rate(fmr, people)
        return cls(curve.cosine_at(rate), fmr, people, "calibration" if calibrated else "curve", rate < curve.rates[-1])

    def __str__(self) -> str:
        return about_a_threshold(**vars(self))
