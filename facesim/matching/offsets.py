"""Threshold offsets: how much higher than the curve says impostors would score, were they like the faces compared.

All amounts are in Fisher z, which is atanh(cosine). There strangers' scores are nearly normal, and no sum leads past a
cosine of 1. docs/how-it-decides.md explains the method, and the `offset_terms` benchmark shows what each term changes.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facesim.arrays import Doubles, Flags
from facesim.matching.comparisons import Cohort, Traits
from facesim.matching.explanation import Shift
from facesim.matching.policy import Policy
from facesim.matching.thresholds import MAX_COSINE, Curve, Rule, Threshold, fisher_z
from facesim.reasons import Reason

MAX_RELATIVES = 4
"""Up to this many of a cohort may be relatives of the face, or the same person under another name."""


@dataclass(frozen=True)
class Offsets:
    needed: Doubles
    """What keeps the error rate, by the best estimate."""
    to_settle: dict[Reason, Doubles]
    """What it takes to settle each doubt about that estimate, the most specific doubt first."""
    shifts: NDArray[np.int8]
    """The `Shift` that stands for the largest of the terms."""


@dataclass(frozen=True)
class _CohortEstimates:
    best: Doubles
    highest: Doubles
    """The highest offset that the cohort's scores leave room for."""


def threshold_offsets(policy: Policy, probe: Traits, reference: Traits, cohort: Cohort) -> Offsets:
    """Return the offsets for each comparison of a probe with its reference."""
    excess = np.add(probe.excess_impostor_score, reference.excess_impostor_score, dtype=np.float64) / 2
    either_obscured = np.logical_or(probe.obscured, reference.obscured)
    by_cohort = _cohort_estimates(policy, cohort, probe, either_obscured)
    lowest = _lowest_offset(policy, by_cohort)
    by_model = np.maximum(_impostor_model_term(policy, excess), lowest)
    # The impostor model and the cohort measure the same thing in two ways, so the larger one counts, not their sum.
    needed = np.maximum(by_model, by_cohort.best)

    with_a_shared_lens = by_model + _shared_lens_term(policy, probe, reference)
    with_unclear_photos = by_model + _unclear_photos_term(policy, probe, reference, cohort, either_obscured)
    both_obscured = _both_obscured_term(policy, probe, reference, cohort)
    to_settle = {
        Reason.ALIKE_TO_THE_MODEL: needed + _high_excess_term(policy, excess),
        Reason.BOTH_OBSCURED: needed + both_obscured,
        Reason.BOTH_DISTORTED: np.maximum(needed, with_a_shared_lens),
        Reason.WEAK_FOR_SUCH_FACES: np.maximum(with_unclear_photos, by_cohort.highest),
    }

    # A calibration on such faces has already raised the curve for them.
    already_included = policy.raised_by_calibration(cohort.gallery_size)
    depth = _depth(policy, cohort.gallery_size)

    def final(offset: Doubles) -> Doubles:
        offset = np.maximum(offset - already_included, lowest)
        return np.minimum(offset, 0) * depth + np.maximum(offset, 0)

    terms = {
        Shift.IMPOSTOR_MODEL: by_model + to_settle[Reason.ALIKE_TO_THE_MODEL] - needed,
        Shift.COHORT: np.maximum(by_cohort.best, by_cohort.highest),
        Shift.OBSCURED: np.where(both_obscured > 0, to_settle[Reason.BOTH_OBSCURED], -np.inf),
        Shift.DISTORTED: with_a_shared_lens,
        Shift.UNCLEAR: with_unclear_photos,
    }
    settling = {reason: final(offset) for reason, offset in to_settle.items()}
    return Offsets(final(needed), settling, _largest_term(terms))


def _largest_term(terms: dict[Shift, Doubles]) -> NDArray[np.int8]:
    """Return the key of the largest term of each comparison. Of equal terms, the first counts."""
    largest = np.zeros(1)
    shifts = np.full(1, Shift.LOW_STRANGERS, np.int8)
    for shift, term in terms.items():
        shifts = np.where(term > largest, np.int8(shift), shifts)
        largest = np.fmax(largest, term)
    return shifts


def lowest_threshold(policy: Policy, people: int) -> float:
    """Return the cosine below which no offset leads. A lower score need not be decided on."""
    usual = policy.threshold(people)
    if usual.basis != "curve" or policy.pack_curve is None:
        return usual.cosine
    given_back = policy.scale * policy.offsets.max_given_back * _depth(policy, people)
    return math.tanh(_usual_z(policy.pack_curve, policy.rule, people) - given_back)


def is_unclear(policy: Policy, face: Traits) -> bool:
    """Return whether the face is so unclear that it counts in a gallery of any size, if it is obscured too."""
    return bool(np.less(face.clarity, policy.offsets.doubted_among_many))


def _impostor_model_term(policy: Policy, excess: Doubles) -> Doubles:
    """excess_gain * excess, where `excess` is the two faces' mean excess impostor score."""
    return policy.offsets.excess_gain * excess


def _high_excess_term(policy: Policy, excess: Doubles) -> Doubles:
    """high_excess_gain * max(excess - high_excess, 0)"""
    parameters = policy.offsets
    return parameters.high_excess_gain * np.maximum(excess - policy.scale * parameters.high_excess, 0)


def _both_obscured_term(policy: Policy, probe: Traits, reference: Traits, cohort: Cohort) -> Doubles:
    """for_both_obscured * min(4 / other people, 1), if both faces are obscured.

    Two poor or covered faces may share a condition that lifts their score. The larger the cohort, the more of that it
    shows by itself.
    """
    both_obscured = np.logical_and(probe.obscured, reference.obscured)
    weight = both_obscured * MAX_RELATIVES / max(cohort.size - 1, MAX_RELATIVES)
    return np.asarray(policy.scale * policy.offsets.for_both_obscured * weight)


def _shared_lens_term(policy: Policy, probe: Traits, reference: Traits) -> Doubles:
    """lens_gain * max(the part of the cosine that is due to one distortion - usual_lens_share, 0)

    A lens that distorts both faces in the same way adds to their cosine, whoever they are.
    """
    parameters = policy.offsets
    from_the_lens = np.atleast_1d(probe.distortions * reference.distortions).max(axis=-1)
    beyond_the_usual = np.fmax(from_the_lens - policy.scale * parameters.usual_lens_share, 0)
    return np.asarray(parameters.lens_gain * beyond_the_usual, np.float64)


def _unclear_photos_term(
    policy: Policy, probe: Traits, reference: Traits, cohort: Cohort, either_obscured: Flags
) -> Doubles:
    """min(doubt_gain * how far the clearer photo falls short, max_doubt)

    Two unclear photos hint at a condition that the impostor model has not seen. Among many people the cohort shows
    it. There the term counts only for a visibly poor face, such as a profile, which the few others like it attract.
    """
    parameters = policy.offsets
    # So small a gallery tells nothing about impostors if its closest people are one family.
    is_small = cohort.size - 1 <= MAX_RELATIVES
    doubted_below = parameters.doubted_among_few if is_small else parameters.doubted_among_many
    clearer = np.fmax(probe.clarity, reference.clarity)
    doubt = policy.scale * _shortfall(clearer, doubted_below, parameters.doubt_gain, parameters.max_doubt)
    return doubt * (is_small | either_obscured)


def _spoiled_probe_term(policy: Policy, probe: Traits) -> Doubles:
    """min(spoiled_gain * how far the probe's clarity falls short, max_for_spoiled)

    Strangers' scores spread wider for a spoiled photo, so this is added to the cohort's excess.
    """
    parameters = policy.offsets
    shortfall = _shortfall(probe.clarity, parameters.spoiled_below, parameters.spoiled_gain, parameters.max_for_spoiled)
    return policy.scale * shortfall


def _shortfall(clarity: ArrayLike, below: float, gain: float, most: float) -> Doubles:
    """min(gain * max(below - clarity, 0), most). A clarity that is not known gives 0."""
    missing = np.subtract(below, clarity, dtype=np.float64)
    return np.minimum(np.fmax(gain * missing, 0), most)


def _lowest_offset(policy: Policy, by_cohort: _CohortEstimates) -> Doubles | float:
    """A threshold falls only as far as even the cohort's highest estimate allows, and never below a calibration."""
    if policy.calibration:
        return 0
    return by_cohort.highest.clip(-policy.scale * policy.offsets.max_given_back, 0)


def _cohort_estimates(policy: Policy, cohort: Cohort, probe: Traits, either_obscured: Flags) -> _CohortEstimates:
    """cohort_gain * (the cohort's mean excess over the curve + the spoiled probe's term -/+ an allowance for chance)"""
    if not cohort.scores.size:
        return _CohortEstimates(np.zeros(1), np.zeros(1))
    scores = np.arctanh(cohort.scores.clip(-MAX_COSINE, MAX_COSINE), dtype=np.float64)
    curve = policy.pack_curve or policy.curve
    if curve is None:
        needed = _cohort_term_without_a_curve(policy, scores)
        return _CohortEstimates(needed, needed)

    parameters = policy.offsets
    excess = scores - _expected_scores(curve, cohort.size, scores.shape[1])
    mean_excess = excess.mean(axis=1)
    spoiled = _spoiled_probe_term(policy, probe)
    chance = policy.scale * cohort.size**-0.5
    is_poor = either_obscured | (spoiled > 0)
    at_most = np.where(is_poor, np.inf, _offset_for_a_clear_lead(policy, curve, cohort, scores))

    if scores.shape[1] <= MAX_RELATIVES:
        # So few people may all be relatives. They raise a doubt only by standing out clearly.
        highest = parameters.cohort_gain * (mean_excess + spoiled - parameters.cohort_slack * chance)
        return _CohortEstimates(np.zeros(len(scores)), np.minimum(highest, at_most).clip(min=0))

    of_strangers = _mean_excess_without_relatives(policy, curve, cohort, scores, excess)
    best = parameters.cohort_gain * (of_strangers + spoiled - parameters.cohort_slack * chance)
    highest = parameters.cohort_gain * (mean_excess + spoiled + parameters.cohort_caution * chance)
    return _CohortEstimates(best, np.minimum(highest, at_most))


def _cohort_term_without_a_curve(policy: Policy, scores: Doubles) -> Doubles:
    """max(the mean score after the first four - (1 - share_above_cohort) * the publisher's threshold, 0)"""
    if scores.shape[1] <= MAX_RELATIVES or policy.publishers_cosine is None:
        return np.zeros(len(scores))
    level = scores[:, MAX_RELATIVES:].mean(axis=1)
    allowed_level = (1 - policy.offsets.share_above_cohort) * fisher_z(max(policy.publishers_cosine, 0))
    needed: Doubles = (level - allowed_level).clip(min=0)
    return needed


def _offset_for_a_clear_lead(policy: Policy, curve: Curve, cohort: Cohort, scores: Doubles) -> Doubles:
    """max(the second place's score + settling_lead - the usual threshold, 0)"""
    usual = _usual_z(curve, policy.rule, cohort.gallery_size)
    offset: Doubles = (scores[:, 0] + policy.scale * policy.offsets.settling_lead - usual).clip(min=0)
    return offset


def _mean_excess_without_relatives(
    policy: Policy, curve: Curve, cohort: Cohort, scores: Doubles, excess: Doubles
) -> Doubles:
    """Return the cohort's mean excess, without the leading places that stand far above the rest."""
    of_the_rest = excess[:, MAX_RELATIVES:].mean(axis=1, keepdims=True)
    stands_out = excess[:, :MAX_RELATIVES] > of_the_rest + policy.scale * policy.offsets.relatives_stand_out
    relatives = stands_out.cumprod(axis=1).sum(axis=1)
    mean_excess: Doubles = excess.mean(axis=1)
    for count in set(relatives.tolist()) - {0}:
        rows = relatives == count
        strangers = scores[rows, count:]
        # Without the relatives, the others move up in rank.
        expected = _expected_scores(curve, cohort.size - count, strangers.shape[1])
        mean_excess[rows] = (strangers - expected).mean(axis=1)
    return mean_excess


@lru_cache(maxsize=256)
def _expected_scores(curve: Curve, people: int, count: int) -> Doubles:
    """Return where the curve expects a stranger's second best score among so many people, the third best, and so on."""
    # This is Blom's estimate of the quantile at which each rank lies.
    return np.array([curve.z_at((rank - 0.375) / (people + 0.25)) for rank in range(2, count + 2)])


def _depth(policy: Policy, people: int) -> float:
    """Return how far out in the tail the threshold lies: 0 at the strangers' median, and 1 at a rate of 1 in 1,000.

    Strangers who score lower also spread less, so a negative offset is multiplied by this.
    """
    if policy.pack_curve is None:
        return 1
    return min(max(_unbounded_depth(policy.pack_curve, policy.rule, people), 0), policy.offsets.max_depth)


@lru_cache(maxsize=256)
def _unbounded_depth(curve: Curve, rule: Rule, people: int) -> float:
    median = math.atanh(curve.cosine_at(0.5))
    one_in_a_thousand = math.atanh(curve.cosine_at(1e-3))
    return (_usual_z(curve, rule, people) - median) / (one_in_a_thousand - median)


def _usual_z(curve: Curve, rule: Rule, people: int) -> float:
    return fisher_z(Threshold.following(rule, curve, people).cosine)
