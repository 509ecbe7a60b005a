"""Threshold offsets: how far from the curve impostors would score, were they like the faces compared.

All amounts are in atanh(cosine), where strangers' scores are near normal and no sum leads past a cosine of 1. The
`groups` and `conditions` benchmarks check the constants, and docs/thresholds.md explains the method. They were
tuned on SFace, and each amount among them is multiplied by the pack's `scale`.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Doubles, Flags
from facesim.matching.comparisons import Cohort, Traits
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Curve, Rule, Threshold
from facesim.reasons import Reason

# Faces that score higher on average also spread wider, so the far tail rises by more than the mean does.
_EXCESS_GAIN, _COHORT_GAIN = 1.7, 1.3
# A cohort's scores vary by chance. This, over the root of the number of people, is taken off or added on for that.
_COHORT_SLACK, _COHORT_CAUTION = 0.08, 0.08
# The curve has a margin for groups whose people look alike. This much is given back where the cohort shows no need.
_MAX_GIVEN_BACK = 0.04
# It grows towards stricter rates, but only as far as LFW can confirm, which is about one comparison in a million.
_MAX_DEPTH = 1.7
# Up to so many of a cohort are taken for relatives or double names, if they stand so far above the others.
MAX_RELATIVES, _RELATIVES_STAND_OUT = 4, 0.15
# In a clear photo, a first place that is this far ahead of the second settles the doubt that the cohort raises.
_SETTLING_LEAD = 0.2
# Spoiled photos spread wider still, so their cohort counts for more.
_SPOILED_BELOW, _SPOILED_GAIN, _MAX_FOR_SPOILED = 0.89, 0.3, 0.075
# Two unclear photos hint at a condition that the impostor model has not seen. Among many people the cohort shows it,
# so there it counts only for a visibly poor face, such as a profile, which the few others like it attract.
_DOUBTED_AMONG_FEW, _DOUBTED_AMONG_MANY, _DOUBT_GAIN, _MAX_DOUBT = 1.0, 0.95, 0.9, 0.2
# Two photos that are visibly poor or covered may share a condition that lifts their score far more than that.
# The larger the cohort, the more of it shows there, so this falls with the number of people.
_FOR_BOTH_OBSCURED = 0.25
# Past this excess impostor score, which is typical of infants, strangers' scores rise faster than `_EXCESS_GAIN` says.
_HIGH_EXCESS, _HIGH_EXCESS_GAIN = 0.14, 2.0
# Two ordinary faces have up to this much of their cosine from one of the directions in which a lens moves a vector.
_USUAL_LENS_SHARE = 0.02
_LENS_GAIN = 1.5
# Without a curve, the threshold stays this share of the publisher's cosine above the cohort.
_SHARE_ABOVE_COHORT = 0.4


@dataclass(frozen=True)
class Offsets:
    needed: Doubles
    """What keeps the error rate, by the best estimate."""
    to_settle: dict[Reason, Doubles]
    """What it takes to settle each doubt about that estimate, the most specific doubt first."""


def threshold_offsets(policy: Policy, probe: Traits, reference: Traits, cohort: Cohort) -> Offsets:
    excess = np.add(probe.excess_impostor_score, reference.excess_impostor_score, dtype=np.float64) / 2
    either_obscured = np.logical_or(probe.obscured, reference.obscured)
    scale = policy.scale
    best_estimate, highest_estimate = _by_cohort(policy, cohort, probe, either_obscured)
    # So small a gallery tells nothing of impostors if its closest people are one family.
    is_small = cohort.size - 1 <= MAX_RELATIVES
    doubted_below = _DOUBTED_AMONG_FEW if is_small else _DOUBTED_AMONG_MANY
    doubt = scale * _shortfall(np.fmax(probe.clarity, reference.clarity), doubted_below, _DOUBT_GAIN, _MAX_DOUBT)
    # A threshold falls only as far as even the cohort's highest estimate allows, and never below a calibration.
    lowest = 0 if policy.calibration else highest_estimate.clip(-scale * _MAX_GIVEN_BACK, 0)
    # The impostor model and the cohort measure the same thing in two ways, so the larger one counts, not their sum.
    by_model = np.maximum(_EXCESS_GAIN * excess, lowest)
    needed = np.maximum(by_model, best_estimate)
    cautious = np.maximum(by_model + doubt * (is_small | either_obscured), highest_estimate)
    both_obscured = (
        np.logical_and(probe.obscured, reference.obscured) * MAX_RELATIVES / max(cohort.size - 1, MAX_RELATIVES)
    )
    to_settle = {
        Reason.ALIKE_TO_THE_MODEL: needed + _HIGH_EXCESS_GAIN * np.maximum(excess - scale * _HIGH_EXCESS, 0),
        Reason.BOTH_OBSCURED: needed + scale * _FOR_BOTH_OBSCURED * both_obscured,
        Reason.BOTH_DISTORTED: np.maximum(needed, by_model + _for_a_shared_lens(probe, reference, scale)),
        Reason.WEAK_FOR_SUCH_FACES: cautious,
    }
    # A calibration on such faces has already raised the curve for them.
    included = policy.raised_by_calibration(cohort.gallery_size)
    depth = _depth(policy.pack_curve, policy.rule, cohort.gallery_size) if policy.pack_curve else 1

    def finished(offset: Doubles) -> Doubles:
        offset = np.maximum(offset - included, lowest)
        return np.minimum(offset, 0) * depth + np.maximum(offset, 0)

    return Offsets(finished(needed), {caution: finished(one) for caution, one in to_settle.items()})


def lowest_threshold(policy: Policy, people: int) -> float:
    """No offset leads below this cosine, so a lower score need not be decided on."""
    usual = policy.threshold(people)
    if usual.basis != "curve" or policy.pack_curve is None:
        return usual.cosine
    given_back = policy.scale * _MAX_GIVEN_BACK * _depth(policy.pack_curve, policy.rule, people)
    return math.tanh(_usual_height(policy.pack_curve, policy.rule, people) - given_back)


@lru_cache(maxsize=256)
def _depth(curve: Curve, rule: Rule, people: int) -> float:
    """How far out in the tail the threshold lies. Strangers who score lower also spread less, and so gain with that."""
    middle, near = (math.atanh(curve.cosine_at(rate)) for rate in (0.5, 1e-3))
    return min(max((_usual_height(curve, rule, people) - middle) / (near - middle), 0), _MAX_DEPTH)


def _usual_height(curve: Curve, rule: Rule, people: int) -> float:
    return math.atanh(min(Threshold.following(rule, curve, people).cosine, 0.999))


def is_unclear(face: Traits) -> bool:
    """Whether it can count, in a gallery of any size, that this face alone is obscured."""
    return bool(np.less(face.clarity, _DOUBTED_AMONG_MANY))


def _for_a_shared_lens(probe: Traits, reference: Traits, scale: float) -> Doubles:
    """A lens that distorts both faces in the same way adds to their cosine, whoever they are."""
    from_the_lens = np.atleast_1d(probe.distortions * reference.distortions).max(axis=-1)
    return np.asarray(_LENS_GAIN * np.fmax(from_the_lens - scale * _USUAL_LENS_SHARE, 0), np.float64)


def _shortfall(clarity: ArrayLike, below: float, gain: float, most: float) -> Doubles:
    """How much an unclear photo adds. One whose clarity is not known adds nothing."""
    return np.minimum(np.fmax(gain * np.subtract(below, clarity, dtype=np.float64), 0), most)


def _by_cohort(policy: Policy, cohort: Cohort, probe: Traits, either_obscured: Flags) -> tuple[Doubles, Doubles]:
    """The best estimate of the offset, and the highest that the cohort leaves room for."""
    if not cohort.scores.size:
        return np.zeros(1), np.zeros(1)
    heights = np.arctanh(cohort.scores.clip(-0.999, 0.999), dtype=np.float64)
    enough, nothing = heights.shape[1] > MAX_RELATIVES, np.zeros(len(heights))
    curve = policy.pack_curve or policy.curve
    if curve is None:
        if not enough or policy.publishers_cosine is None:
            return nothing, nothing
        level = heights[:, MAX_RELATIVES:].mean(axis=1)
        needed = level - (1 - _SHARE_ABOVE_COHORT) * math.atanh(min(max(policy.publishers_cosine, 0), 0.999))
        return needed.clip(min=0), needed.clip(min=0)
    excess = heights - _expected_heights(curve, cohort.size, heights.shape[1])
    spoiled = policy.scale * _shortfall(probe.clarity, _SPOILED_BELOW, _SPOILED_GAIN, _MAX_FOR_SPOILED)
    chance = policy.scale * cohort.size**-0.5
    of_all = excess.mean(axis=1)
    usual = _usual_height(curve, policy.rule, cohort.gallery_size)
    is_poor = either_obscured | (spoiled > 0)
    clear_lead = np.where(is_poor, np.inf, (heights[:, 0] + policy.scale * _SETTLING_LEAD - usual).clip(min=0))
    if not enough:
        # So few may all be relatives, and say so little that they raise a doubt only by standing out clearly.
        return nothing, np.minimum(_COHORT_GAIN * (of_all + spoiled - _COHORT_SLACK * chance), clear_lead).clip(min=0)
    cautious = np.minimum(_COHORT_GAIN * (of_all + spoiled + _COHORT_CAUTION * chance), clear_lead)
    stand_out = (
        excess[:, :MAX_RELATIVES]
        > excess[:, MAX_RELATIVES:].mean(axis=1, keepdims=True) + policy.scale * _RELATIVES_STAND_OUT
    )
    relatives, of_strangers = stand_out.cumprod(axis=1).sum(axis=1), of_all.copy()
    for count in set(relatives.tolist()) - {0}:
        # Without the relatives, the others move up in rank.
        rest = heights[relatives == count, count:]
        of_strangers[relatives == count] = (rest - _expected_heights(curve, cohort.size - count, rest.shape[1])).mean(
            axis=1
        )
    return _COHORT_GAIN * (of_strangers + spoiled - _COHORT_SLACK * chance), cautious


@lru_cache(maxsize=256)
def _expected_heights(curve: Curve, people: int, count: int) -> Doubles:
    """Where the curve expects a stranger's second best score among so many people, the third best, and so on."""

    def height(rate: float) -> float:
        # A curve is exact only for its upper half, so the lower half is taken to mirror that.
        return math.atanh(curve.cosine_at(rate)) if rate <= 0.5 else 2 * height(0.5) - height(1 - rate)

    # This is Blom's estimate of the quantile at which each rank lies.
    return np.array([height((rank - 0.375) / (people + 0.25)) for rank in range(2, count + 2)])
