"""Comparing two embedders on the same photos, each at the threshold that accepts the same share of strangers."""

import math
from dataclasses import dataclass

import numpy as np

from facesim.arrays import Doubles, Flags, Floats
from facesim.evaluation.labelled import Labelled, cohort_among
from facesim.evaluation.rates import Rate, rate_per_person
from facesim.matching.decision import match
from facesim.matching.policy import Policy

_ONE_IN = (5, 10, 20, 50, 100, 200)
# A threshold that fewer strangers than this reach is set by one or two look-alikes.
_ENOUGH_ACCEPTED_STRANGERS = 5
_RESAMPLES = 500
_CHANCE = 0.05
# Resampling keeps the templates fixed, and so underrates chance. A difference is held to a stricter level for that.
_CHANCE_OF_A_DIFFERENCE = 0.01


@dataclass(frozen=True)
class EqualRateMisses:
    stranger_rate: float
    first: Rate
    second: Rate
    better_with_second: int
    """How many people have fewer of their photos missed by the second embedder."""
    worse_with_second: int
    is_beyond_chance: bool


@dataclass(frozen=True)
class _Searches:
    """Each photo is searched for twice: as a member, without that photo enrolled, and as a stranger."""

    own_scores: Floats
    """NaN for a person's only photo."""
    stranger_scores: Floats
    """The best score against anybody else."""

    @classmethod
    def of(cls, known: Labelled) -> "_Searches":
        rows = np.arange(len(known.owners))
        best = [scores.max(axis=1) for _, scores in known.scores_against_others(rows)]
        return cls(known.genuine_scores(), np.concatenate(best))

    def missed(self, stranger_rate: float, weights: Doubles) -> Flags:
        """Flag the photos that get no name, or a wrong one, at the loosest threshold that keeps the rate."""
        order = np.argsort(-self.stranger_scores)
        accepted_share = np.cumsum(weights[order]) / weights.sum()
        first_refused = order[np.searchsorted(accepted_share, stranger_rate + 1e-9)]
        missed: Flags = self.own_scores <= np.maximum(self.stranger_scores[first_refused], self.stranger_scores)
        return missed


def measurable_rate(people: int) -> float:
    """Return the strictest round stranger rate that so many people can measure."""
    supported = [one_in for one_in in _ONE_IN if people >= one_in * _ENOUGH_ACCEPTED_STRANGERS]
    return 1 / max(supported, default=_ONE_IN[0])


def misses_at_an_equal_rate(first: Labelled, second: Labelled) -> EqualRateMisses:
    """Compare two embedders' vectors of the same photos. Each person counts once, however many photos they have."""
    owners = first.owners
    rate = measurable_rate(first.people)
    weights = 1 / first.counts[owners]
    is_member = first.counts[owners] > 1
    searches = [_Searches.of(first), _Searches.of(second)]
    missed = [search.missed(rate, weights) for search in searches]
    resampled = _resampled_misses(searches, first, rate)

    rates = []
    for flags, shares in zip(missed, resampled, strict=True):
        # Resampling covers the threshold's own uncertainty, but gives no interval at all where nobody is missed.
        wilson = rate_per_person(flags[is_member], owners[is_member])
        low, high = _interval(shares, _CHANCE)
        rates.append(Rate(wilson.value, min(wilson.low, low), max(wilson.high, high)))

    change = np.bincount(owners, missed[1]) - np.bincount(owners, missed[0])
    better = int(np.count_nonzero(change < 0))
    worse = int(np.count_nonzero(change > 0))
    low, high = _interval(resampled[1] - resampled[0], _CHANCE_OF_A_DIFFERENCE)
    is_one_sided = high < 0 if better > worse else low > 0
    is_beyond_chance = is_one_sided and _sign_test(better, worse) < _CHANCE
    return EqualRateMisses(rate, rates[0], rates[1], better, worse, is_beyond_chance)


def strangers_accepted(known: Labelled, policy: Policy) -> Rate:
    """Return how often the policy names a photo whose own person is left out of the gallery."""
    named = []
    for rows, scores in known.scores_against_others(np.arange(len(known.owners))):
        probes = policy.traits_of_bare(known.vectors[rows])
        references = policy.traits_of_bare(known.templates[scores.argmax(axis=1)])
        named.append(match(policy, scores.max(axis=1), probes, references, cohort_among(scores)).matches)
    return rate_per_person(np.concatenate(named), known.owners)


def _resampled_misses(searches: list[_Searches], known: Labelled, rate: float) -> Doubles:
    """Draw the people anew many times, and return a row for each embedder with the share missed in each draw."""
    random = np.random.default_rng(0)
    photos = known.counts[known.owners]
    shares = np.empty((len(searches), _RESAMPLES))
    for draw in range(_RESAMPLES):
        times_drawn = np.bincount(random.integers(known.people, size=known.people), minlength=known.people)
        weights = times_drawn[known.owners] / photos
        for row, search in enumerate(searches):
            shares[row, draw] = np.average(search.missed(rate, weights), weights=weights * (photos > 1))
    return shares


def _interval(values: Doubles, chance: float) -> tuple[float, float]:
    low, high = np.quantile(values, [chance / 2, 1 - chance / 2])
    return float(low), float(high)


def _sign_test(better: int, worse: int) -> float:
    """Return how often a fair coin splits so many people at least this unevenly."""
    people = better + worse
    as_uneven = sum(math.comb(people, count) for count in range(min(better, worse) + 1))
    return min(2 * as_uneven / (1 << people), 1.0)
