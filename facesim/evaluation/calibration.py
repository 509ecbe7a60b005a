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
from facesim.evaluation.rates import Rate, Tradeoff, rate_per_person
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
MAX_PEOPLE = 10_000
MAX_PHOTOS_EACH = 20
_MAX_PROBES = 12_000
_MAX_PAIRS = 2_000_000
_MEASURE_PAIRS = 30_000
# A rate counts as measured when this many pairs of people lie beyond it, so a few double names cannot bend it.
_PAIRS_BEYOND = 30
_PEOPLE_BEYOND = 10


@dataclass(frozen=True)
class _Trials:
    """Comparisons of photos with people, kept so that they can be decided again under any policy."""

    scores: ArrayLike
    photos: Traits
    people: Traits
    cohort: Cohort
    owners: Integers
    """The person whom each photo shows."""
    closest: Integers
    """The person whom each photo is compared with."""
    groups: Integers
    """The group of each photo."""

    def matches(self, policy: Policy) -> Flags:
        return match(policy, self.scores, self.photos, self.people, self.cohort).matches


@dataclass(frozen=True)
class MixUp:
    """A double name or a misfiled photo among the people who were measured. It looks like a stranger being named."""

    description: str
    people: tuple[int, ...]
    """The people involved, as the calibration numbers them."""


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
    """The error rates that were measured on labelled people, and the curve that was fitted to them.

    `Recognizer.calibrate` returns one, and `gallery.apply` puts its curve into force.

    Example:
        calibration = recognizer.calibrate()
        strangers_named, enrolled_missed = calibration.rates(recognizer.policy())
    """

    people: int
    """How many people were measured."""
    photos: int
    """How many photos were measured."""
    same: Doubles = field(repr=False)
    """The score of each photo against the template of its person's other photos."""
    different: Doubles = field(repr=False)
    """A sample of the scores of photos against other people's templates."""
    curve: Curve | None
    """The curve to decide by from now on, or None if there is too little data for one."""
    measures: dict[str, float]
    """The equal error rate of each similarity measure on pairs of raw embeddings."""
    notes: list[str]
    """The limits of what can be concluded from this data."""
    _policy: Policy = field(repr=False)
    _strangers: _Trials = field(repr=False)
    _enrolled: _Trials | None = field(repr=False)
    _groups_of: tuple[Integers, Integers] = field(repr=False)
    """The group of the photo behind each score in `same`, and in `different`."""
    groups: list[str] = field(default_factory=list)
    """The names of the groups, if the photos came with any."""
    embedder: str = field(default="", repr=False)
    mix_ups: list[MixUp] = field(default_factory=list)
    """They stay in the measurement and the curve: leaving out whoever scores high would hide real look-alikes too."""
    names: list[str] = field(default_factory=list, repr=False)
    """The people's names, in the order of their numbers."""

    @cached_property
    def tradeoff(self) -> Tradeoff | None:
        return Tradeoff.of(self.same, self.different) if len(self.same) else None

    def tradeoff_of(self, group: str) -> Tradeoff | None:
        """Return the DET curve of one group, or None if it lacks genuine or impostor scores."""
        number = self.groups.index(group)
        groups_of_same, groups_of_different = self._groups_of
        same = self.same[groups_of_same == number]
        different = self.different[groups_of_different == number]
        return Tradeoff.of(same, different) if len(same) and len(different) else None

    @cached_property
    def rows(self) -> list[DetPoint]:
        """The DET curves of everybody, and then of each group. `to_frame` makes a table of them."""
        curves = {None: self.tradeoff} | {group: self.tradeoff_of(group) for group in self.groups}
        return [DetPoint(group, *point) for group, curve in curves.items() if curve for point in curve.points()]

    def at_strangers(self, share: float) -> EqualFooting:
        """Find the loosest fixed threshold that names at most a share of the strangers.

        Args:
            share: The share of strangers who may get a name, from 0 to 1.

        Returns:
            That threshold's cosine, and the rates of strangers named and of enrolled people missed at it.
        """
        scores = np.asarray(self._strangers.scores, np.float64)
        owners = self._strangers.owners
        order = np.argsort(-scores)
        # Each person counts once, so a photo's weight is one over the number of its person's photos.
        weights = 1 / np.bincount(owners)[owners[order]]
        named = np.cumsum(weights) / len(np.unique(owners))
        first_refused = scores[order][min(int(np.searchsorted(named, share + 1e-12)), len(order) - 1)]
        cosine = min(float(first_refused) + 1e-6, 1)
        return EqualFooting(cosine, *self.rates(Policy.fixed(cosine)))

    def rates_by_group(self, policy: Policy) -> dict[str, tuple[int, Rate, Rate | None]]:
        """Measure each group's error rates when its people are searched among everybody.

        Args:
            policy: The policy to decide by, such as `recognizer.policy()`.

        Returns:
            For each group, its number of people, the rate of strangers named, and the rate of enrolled people missed.
            The last is None if nobody in the group has two photos.
        """
        strangers = self._strangers
        enrolled = self._enrolled
        named = strangers.matches(policy)
        found = enrolled.matches(policy) if enrolled else np.empty(0, bool)
        rates = {}
        for number, group in enumerate(self.groups):
            in_group = strangers.groups == number
            if not in_group.any():
                continue
            missed = None
            if enrolled:
                enrolled_in_group = enrolled.groups == number
                if enrolled_in_group.any():
                    missed = rate_per_person(~found[enrolled_in_group], enrolled.owners[enrolled_in_group])
            owners = strangers.owners[in_group]
            rates[group] = (len(np.unique(owners)), rate_per_person(named[in_group], owners), missed)
        return rates

    def strangers_named(self, cosine: float) -> Rate:
        """Return how often a stranger would get a name at this fixed threshold. Each person is tried as one."""
        return self.rates(Policy.fixed(cosine))[0]

    def enrolled_missed(self, cosine: float) -> Rate | None:
        """Return how often a photo misses its own person at this fixed threshold, or None if nobody has two photos."""
        return self.rates(Policy.fixed(cosine))[1]

    def rates(self, policy: Policy) -> tuple[Rate, Rate | None]:
        """Measure both error rates, with each face held to its own threshold.

        Args:
            policy: The policy to decide by, such as `recognizer.policy()`.

        Returns:
            The rate of strangers named, and the rate of enrolled people missed, or None for the second if nobody has
            two photos.
        """
        named = rate_per_person(self._strangers.matches(policy), self._strangers.owners)
        if self._enrolled is None:
            return named, None
        return named, rate_per_person(~self._enrolled.matches(policy), self._enrolled.owners)

    def mean_threshold(self, policy: Policy) -> float:
        """Return the mean threshold over these people's photos, including each photo's offset."""
        trials = self._strangers
        return float(match(policy, trials.scores, trials.photos, trials.people, trials.cohort).thresholds.mean())

    def named_apart_from_mix_ups(self, policy: Policy) -> Rate | None:
        """Return the rate of strangers named among the people who are in no mix-up, or None if that leaves nobody."""
        owners = self._strangers.owners
        clear = ~np.isin(owners, [person for mix_up in self.mix_ups for person in mix_up.people])
        named = self._strangers.matches(policy)
        return rate_per_person(named[clear], owners[clear]) if clear.any() else None

    def confused_pairs(self, policy: Policy) -> list[tuple[int, int]]:
        """Return the pairs of people of whom one, as a stranger, would get the other's name."""
        strangers = self._strangers
        named = strangers.matches(policy)
        pairs = zip(strangers.owners[named].tolist(), strangers.closest[named].tolist(), strict=True)
        return sorted({(min(pair), max(pair)) for pair in pairs})

    def policy(self, rule: Rule) -> Policy:
        """Return the policy that this rule would have once the calibration is applied."""
        return replace(self._policy, rule=rule, calibration=self.curve)


def calibrate(
    vectors: Floats, norms: Doubles, owners: Integers, policy: Policy, groups: Sequence[str] = ()
) -> Calibration:
    """Measure the error rates on labelled vectors, and fit a curve to them.

    `owners` numbers the people in rising order. `policy` is the one in use. `groups` has each photo's group, if any.
    """
    if len(np.unique(owners)) < 2:
        raise InvalidInputError("Calibration needs photos of at least two people.")
    rows = Labelled(vectors, owners).originals()
    known = Labelled(vectors[rows], owners[rows])
    random = np.random.default_rng(0)
    genuine = known.genuine_scores().astype(np.float64)
    has_genuine = ~np.isnan(genuine)
    probes, closest, best, different, rows_of_different = _as_strangers(known, random)
    group_names, group_numbers = np.unique(list(groups) or [""] * len(owners), return_inverse=True)
    group_of = group_numbers[rows]

    enough = known.people >= ENOUGH_PEOPLE
    curve = (policy.pack_curve or fit_curve(different, known.people)) if enough else policy.curve
    if curve is not None:
        shift = _shift(curve, best[:, 0].astype(np.float64), known.owners[probes], known.people)
        curve = curve.shifted(shift if enough else max(shift, 0))
        if policy.impostor_model is None:
            curve = replace(curve, measured_on=f"the {known.people:,} people whom it was calibrated on")

    photo_traits = policy.traits(known.vectors[probes], norms[rows][probes], False)
    template_traits = policy.traits_of_bare(known.templates)
    as_strangers = _Trials(
        scores=best[:, 0],
        photos=photo_traits,
        people=template_traits[closest],
        # A stranger's own entry is left out of the search, and the rate is still that of the whole gallery.
        cohort=replace(Cohort.of(best[:, 1:], known.people - 1), gallery_size=known.people),
        owners=known.owners[probes],
        closest=closest,
        groups=group_of[probes],
    )

    # Only a probe whose person has another photo can be tried as an enrolled person.
    tried = np.flatnonzero(has_genuine[probes])
    tried_rows = probes[tried]
    tried_owners = known.owners[tried_rows]
    as_enrolled = _Trials(
        scores=genuine[tried_rows],
        photos=photo_traits[tried],
        people=template_traits[tried_owners],
        cohort=Cohort.of(best[tried, :COHORT_SIZE], known.people),
        owners=tried_owners,
        closest=tried_owners,
        groups=group_of[tried_rows],
    )

    result = Calibration(
        people=known.people,
        photos=len(rows),
        same=genuine[has_genuine],
        different=different,
        curve=curve,
        measures=_compare_measures(known, norms[rows], random),
        notes=[],
        _policy=policy,
        _strangers=as_strangers,
        _enrolled=as_enrolled if len(tried) else None,
        _groups_of=(group_of[has_genuine], group_of[rows_of_different]),
        groups=group_names.tolist() if groups else [],
    )
    return replace(result, notes=_notes(result, copies=len(owners) - len(rows)))


def fit_curve(different: Doubles, people: int) -> Curve:
    """Fit a curve to impostor scores, down to the lowest rate that they measure, with a slope to extrapolate by."""
    pairs_of_people = people * (people - 1) / 2
    decades = max(math.floor(math.log10(pairs_of_people / _PAIRS_BEYOND)), 2)
    rates = np.array([1, 0.5, *(10.0 ** -np.arange(1, decades + 1))])
    fisher_z = np.arctanh(np.quantile(different, 1 - rates).clip(-0.99, 0.99))
    fisher_z = np.maximum.accumulate(fisher_z) + 1e-4 * np.arange(len(rates))
    first = max(len(rates) - 3, 2)
    slope = max((fisher_z[-1] - fisher_z[first]) / (len(rates) - 1 - first), 0.01)
    return Curve(tuple(rates.tolist()), tuple(np.tanh(fisher_z).tolist()), float(slope))


def _as_strangers(known: Labelled, random: np.random.Generator) -> tuple[Integers, Integers, Floats, Doubles, Integers]:
    """Try photos against the other people.

    Returns the rows that were tried, the closest person and the highest scores of each, and a sample of all scores
    with the row of each.
    """
    # Everybody's first photo is chosen before anybody's second.
    rank_in_person = np.arange(len(known.owners)) - known.starts[known.owners]
    probes = np.sort(np.argsort(rank_in_person, kind="stable")[:_MAX_PROBES])
    share = min(_MAX_PAIRS / (len(probes) * known.people), 1)
    closest = []
    best = []
    sampled = []
    sampled_rows = []
    for chunk, scores in known.scores_against_others(probes):
        closest.append(scores.argmax(axis=1))
        best.append(highest(scores, min(1 + COHORT_SIZE, known.people - 1)))
        cells = np.arange(scores.size) if share == 1 else random.choice(scores.size, int(scores.size * share))
        cell_rows = chunk[cells // known.people]
        is_impostor = cells % known.people != known.owners[cell_rows]
        sampled.append(scores.ravel()[cells[is_impostor]])
        sampled_rows.append(cell_rows[is_impostor])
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
        seen_z = math.atanh(min(max(seen, -0.99), 0.99))
        expected_z = math.atanh(curve.cosine_at(comparison_rate(rate, people - 1)))
        shifts.append(seen_z - expected_z)
    return max(shifts)


def _compare_measures(known: Labelled, norms: Doubles, random: np.random.Generator) -> dict[str, float]:
    """Return each similarity measure's equal error rate on random pairs of raw embeddings."""
    paired = np.flatnonzero(known.counts[known.owners] > 1)
    if not len(paired):
        return {}
    first = random.choice(paired, _MEASURE_PAIRS)
    start = known.starts[known.owners[first]]
    count = known.counts[known.owners[first]]
    # A person's rows are adjacent, so a random step within them or past them finds another photo or another person.
    genuine = start + (first - start + random.integers(1, count)) % count
    impostor = (start + count + random.integers(0, len(norms) - count)) % len(norms)
    raw = known.vectors * norms[:, None].astype(np.float32)
    candidates: dict[str, Callable[[Floats, Floats], Doubles]] = {
        "cosine": measures.cosine,
        "euclidean": lambda a, b: -measures.euclidean(a, b),
        "dot": measures.dot,
        "tempered dot (alpha 0.5)": lambda a, b: measures.tempered_dot(a, b, 0.5),
    }
    return {
        name: Tradeoff.of(measure(raw[first], raw[genuine]), measure(raw[first], raw[impostor])).eer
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
