"""Measuring error rates on known people, and fitting a curve to them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Doubles, Flags, Floats, Integers
from facesim.errors import InvalidInputError
from facesim.evaluation.labelled import Labelled
from facesim.evaluation.rates import Rate, Tradeoff
from facesim.matching import measures
from facesim.matching.comparisons import COHORT_SIZE, Cohort, Traits
from facesim.matching.decision import match
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Curve, Rule, comparison_rate
from facesim.matching.vectors import highest
from facesim.records import Record
from facesim.words import one_in

ENOUGH_PEOPLE = 100
"""With fewer, a calibration can only make the threshold stricter."""
MAX_PEOPLE, MAX_PHOTOS_EACH = 10_000, 20
_MAX_PROBES = 12_000
_MAX_PAIRS = 2_000_000
_MEASURE_PAIRS = 30_000
# A rate counts as measured when this many pairs of people lie beyond it, so a few double names cannot bend it.
_PAIRS_BEYOND = 30
_PEOPLE_BEYOND = 10


@dataclass(frozen=True)
class _Trials:
    scores: ArrayLike
    photos: Traits
    people: Traits
    cohort: Cohort
    owners: Integers
    """The person whose photo each comparison tries."""
    closest: Integers
    """The person whom it is tried against."""
    groups: Integers
    """That of each photo."""

    def matches(self, policy: Policy) -> Flags:
        return match(policy, self.scores, self.photos, self.people, self.cohort).matches


@dataclass(frozen=True)
class MixUp:
    """A double name or a misfiled photo among the people who were measured. It looks like a stranger being named."""

    description: str
    people: tuple[int, ...]
    """Whom it concerns, as the calibration numbers them."""


@dataclass(frozen=True)
class DetPoint(Record):
    """Both error rates of one comparison, at a fixed cosine."""

    group: str | None
    """None for everybody."""
    threshold: float
    fmr: float
    fnmr: float


@dataclass(frozen=True)
class EqualFooting:
    """The loosest fixed cosine that names at most a given share of the strangers, and what that does."""

    cosine: float
    named: Rate
    missed: Rate | None


@dataclass(frozen=True, eq=False)
class Calibration:
    people: int
    photos: int
    same: Doubles = field(repr=False)
    """Each photo against the template of its person's other photos."""
    different: Doubles = field(repr=False)
    """A sample of photos against other people's templates."""
    curve: Curve | None
    """What to decide by from now on; None if there is too little to go on."""
    measures: dict[str, float]
    """The equal error rate of each similarity measure on pairs of raw embeddings."""
    notes: list[str]
    """What cannot be concluded."""
    _policy: Policy = field(repr=False)
    _strangers: _Trials = field(repr=False)
    _enrolled: _Trials | None = field(repr=False)
    _groups_of: tuple[Integers, Integers] = field(repr=False)
    """Of the photo of each score in `same`, and in `different`."""
    groups: list[str] = field(default_factory=list)
    """If the photos came with any."""
    embedder: str = field(default="", repr=False)
    mix_ups: list[MixUp] = field(default_factory=list)
    """They stay in the measurement and the curve: leaving out whoever scores high would hide real look-alikes too."""
    names: list[str] = field(default_factory=list, repr=False)
    """Of the people, in the order of their numbers."""

    @cached_property
    def tradeoff(self) -> Tradeoff | None:
        return Tradeoff.of(self.same, self.different) if len(self.same) else None

    def tradeoff_of(self, group: str) -> Tradeoff | None:
        same, different = (own == self.groups.index(group) for own in self._groups_of)
        return Tradeoff.of(self.same[same], self.different[different]) if same.any() and different.any() else None

    @cached_property
    def rows(self) -> list[DetPoint]:
        """The DET curves of everybody, and then of each group. `to_frame` makes a table of them."""
        curves = {None: self.tradeoff} | {group: self.tradeoff_of(group) for group in self.groups}
        return [DetPoint(group, *point) for group, curve in curves.items() if curve for point in curve.points()]

    def at_strangers(self, share: float) -> EqualFooting:
        scores, owners = np.asarray(self._strangers.scores, np.float64), self._strangers.owners
        order = np.argsort(-scores)
        named = np.cumsum(1 / np.bincount(owners)[owners[order]]) / len(np.unique(owners))
        first_refused = scores[order][min(int(np.searchsorted(named, share + 1e-12)), len(order) - 1)]
        cosine = min(float(first_refused) + 1e-6, 1)
        return EqualFooting(cosine, *self.rates(Policy.fixed(cosine)))

    def rates_by_group(self, policy: Policy) -> dict[str, tuple[int, Rate, Rate | None]]:
        """Each group's people, and their two rates when they are tried against everybody."""
        strangers, enrolled, rates = self._strangers, self._enrolled, {}
        named, found = strangers.matches(policy), enrolled.matches(policy) if enrolled else np.empty(0, bool)
        for number, group in enumerate(self.groups):
            if (own := strangers.groups == number).any():
                paired = enrolled.groups == number if enrolled else found
                missed = _per_person(~found[paired], enrolled.owners[paired]) if enrolled and paired.any() else None
                rates[group] = (
                    len(np.unique(strangers.owners[own])),
                    _per_person(named[own], strangers.owners[own]),
                    missed,
                )
        return rates

    def strangers_named(self, cosine: float) -> Rate:
        """How often one of these people, were they not enrolled, would pass this fixed threshold as another."""
        return self.rates(Policy.fixed(cosine))[0]

    def enrolled_missed(self, cosine: float) -> Rate | None:
        """How often a photo misses its own person at this fixed threshold. It is None if nobody has two photos."""
        return self.rates(Policy.fixed(cosine))[1]

    def rates(self, policy: Policy) -> tuple[Rate, Rate | None]:
        """The strangers named and the enrolled people missed, when each face gets the threshold that is its due."""
        named = _per_person(self._strangers.matches(policy), self._strangers.owners)
        if self._enrolled is None:
            return named, None
        return named, _per_person(~self._enrolled.matches(policy), self._enrolled.owners)

    def mean_threshold(self, policy: Policy) -> float:
        """Of these people's photos, each with its offset."""
        trials = self._strangers
        return float(match(policy, trials.scores, trials.photos, trials.people, trials.cohort).thresholds.mean())

    def named_apart_from_mix_ups(self, policy: Policy) -> Rate | None:
        """The strangers named among the people whom no mix-up concerns. It is None if that leaves nobody."""
        owners = self._strangers.owners
        clear = ~np.isin(owners, [person for mix_up in self.mix_ups for person in mix_up.people])
        named = self._strangers.matches(policy)
        return _per_person(named[clear], owners[clear]) if clear.any() else None

    def confused_pairs(self, policy: Policy) -> list[tuple[int, int]]:
        """The people of whom one, as a stranger, would get the other's name."""
        strangers = self._strangers
        named = strangers.matches(policy)
        pairs = zip(strangers.owners[named].tolist(), strangers.closest[named].tolist(), strict=True)
        return sorted({(min(pair), max(pair)) for pair in pairs})

    def policy(self, rule: Rule) -> Policy:
        """How this rule would decide once the calibration is applied."""
        return replace(self._policy, rule=rule, calibration=self.curve)


def calibrate(
    vectors: Floats, norms: Doubles, owners: Integers, policy: Policy, groups: Sequence[str] = ()
) -> Calibration:
    """`owners` number the people in rising order. `policy` is the one in use. `groups` are each photo's, if any."""
    if len(np.unique(owners)) < 2:
        raise InvalidInputError("Calibration needs photos of at least two people.")
    rows = Labelled(vectors, owners).originals()
    known, random = Labelled(vectors[rows], owners[rows]), np.random.default_rng(0)
    own = known.own_scores().astype(np.float64)
    paired = ~np.isnan(own)
    probes, closest, best, different, tried_photos = _as_strangers(known, random)
    titles, numbers = np.unique(list(groups) or [""] * len(owners), return_inverse=True)
    group_of = numbers[rows]
    enough = known.people >= ENOUGH_PEOPLE
    curve = (policy.pack_curve or fit_curve(different, known.people)) if enough else policy.curve
    if curve is not None:
        shift = _shift(curve, best[:, 0].astype(np.float64), known.owners[probes], known.people)
        curve = curve.shifted(shift if enough else max(shift, 0))
        if policy.impostor_model is None:
            curve = replace(curve, measured_on=f"the {known.people:,} people whom it was calibrated on")
    photos = policy.traits(known.vectors[probes], norms[rows][probes], False)
    people, tried = policy.traits_of_bare(known.templates), np.flatnonzero(paired[probes])
    # A stranger's own entry is left out of the search, and the rate is still that of the whole gallery.
    cohort = replace(Cohort.of(best[:, 1:], known.people - 1), gallery_size=known.people)
    as_strangers = _Trials(best[:, 0], photos, people[closest], cohort, known.owners[probes], closest, group_of[probes])
    persons, cohort = known.owners[probes[tried]], Cohort.of(best[tried, :COHORT_SIZE], known.people)
    as_enrolled = _Trials(
        own[probes[tried]], photos[tried], people[persons], cohort, persons, persons, group_of[probes[tried]]
    )
    result = Calibration(
        known.people,
        len(rows),
        own[paired],
        different,
        curve,
        _compare_measures(known, norms[rows], random),
        [],
        policy,
        as_strangers,
        as_enrolled if len(tried) else None,
        (group_of[paired], group_of[tried_photos]),
        titles.tolist() if groups else [],
    )
    return replace(result, notes=_notes(result, copies=len(owners) - len(rows)))


def fit_curve(different: Doubles, people: int) -> Curve:
    """The curve of these scores between different people, as far as they reach, and its slope from there on."""
    decades = max(math.floor(math.log10(people * (people - 1) / 2 / _PAIRS_BEYOND)), 2)
    rates = np.array([1, 0.5, *(10.0 ** -np.arange(1, decades + 1))])
    heights = np.arctanh(np.quantile(different, 1 - rates).clip(-0.99, 0.99))
    heights = np.maximum.accumulate(heights) + 1e-4 * np.arange(len(rates))
    first = max(len(rates) - 3, 2)
    slope = max((heights[-1] - heights[first]) / (len(rates) - 1 - first), 0.01)
    return Curve(tuple(rates.tolist()), tuple(np.tanh(heights).tolist()), float(slope))


def _as_strangers(known: Labelled, random: np.random.Generator) -> tuple[Integers, Integers, Floats, Doubles, Integers]:
    """Try photos against the other people.

    Returns the rows that were tried, the closest person and the highest scores of each, and a sample of all scores
    with the row of each.
    """
    place = np.arange(len(known.owners)) - known.starts[known.owners]
    probes = np.sort(np.argsort(place, kind="stable")[:_MAX_PROBES])
    share = min(_MAX_PAIRS / (len(probes) * known.people), 1)
    closest, best, sampled, sampled_rows = [], [], [], []
    for part, scores in known.scores_against_others(probes):
        closest.append(scores.argmax(axis=1))
        best.append(highest(scores, min(1 + COHORT_SIZE, known.people - 1)))
        places = np.arange(scores.size) if share == 1 else random.choice(scores.size, int(scores.size * share))
        places = places[places % known.people != known.owners[part[places // known.people]]]
        sampled.append(scores.ravel()[places])
        sampled_rows.append(part[places // known.people])
    different = np.concatenate(sampled, dtype=np.float64)
    return probes, np.concatenate(closest), np.concatenate(best), different, np.concatenate(sampled_rows)


def _shift(curve: Curve, best: Doubles, owners: Integers, people: int) -> float:
    """Return how far the curve must rise so that even the upper bound of each measured rate is kept."""
    order = np.argsort(-best)
    shares = np.cumsum(1 / np.bincount(owners)[owners[order]]) / people
    rarest = min(max(_PEOPLE_BEYOND / people, 0.01), 0.5)
    shifts = []
    for share in np.geomspace(rarest, max(rarest, 0.2), 4).tolist():
        seen = best[order][min(int(np.searchsorted(shares, share)), len(best) - 1)]
        rate = Rate.of(share, people).high if people >= ENOUGH_PEOPLE else share
        shifts.append(
            math.atanh(min(max(seen, -0.99), 0.99)) - math.atanh(curve.cosine_at(comparison_rate(rate, people - 1)))
        )
    return max(shifts)


def _per_person(errors: Flags, owners: Integers) -> Rate:
    """Photos of one person err together, so each person counts once, however many they have."""
    photos = np.bincount(owners)
    shares = np.bincount(owners, errors)[photos > 0] / photos[photos > 0]
    return Rate.of(float(shares.mean()), len(shares))


def _compare_measures(known: Labelled, norms: Doubles, random: np.random.Generator) -> dict[str, float]:
    paired = np.flatnonzero(known.counts[known.owners] > 1)
    if not len(paired):
        return {}
    first = random.choice(paired, _MEASURE_PAIRS)
    start, count = known.starts[known.owners[first]], known.counts[known.owners[first]]
    own = start + (first - start + random.integers(1, count)) % count
    other = (start + count + random.integers(0, len(norms) - count)) % len(norms)
    raw = known.vectors * norms[:, None].astype(np.float32)
    candidates: dict[str, Callable[[Floats, Floats], Doubles]] = {
        "cosine": measures.cosine,
        "euclidean": lambda a, b: -measures.euclidean(a, b),
        "dot": measures.dot,
        "tempered dot (alpha 0.5)": lambda a, b: measures.tempered_dot(a, b, 0.5),
    }
    return {
        name: Tradeoff.of(measure(raw[first], raw[own]), measure(raw[first], raw[other])).eer
        for name, measure in candidates.items()
    }


def _notes(result: Calibration, copies: int) -> list[str]:
    notes = [
        f"{result.people:,} people cannot show that strangers are named less often than "
        f"{one_in(Rate.of(0, result.people).high)}; stricter rates follow the curve."
    ]
    if result.curve is None:
        notes.append(f"This pack has no curve, and it takes {ENOUGH_PEOPLE} people to make one.")
    elif result.people < ENOUGH_PEOPLE:
        notes.append(f"With fewer than {ENOUGH_PEOPLE} people the threshold can only become stricter.")
    if result.curve and result.policy(Rule()).impostor_model is None:
        notes.append(
            "This pack has no background model, so its rate holds only for people like these. Others, such as "
            "children, may be taken for each other far more often. `facesim models fit` makes one."
        )
    if not len(result.same):
        notes.append("Nobody has two different photos, so nothing can be said about enrolled people being missed.")
    if copies:
        notes.append(f"Copies of another photo were left out: {copies:,}.")
    return notes
