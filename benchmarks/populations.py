"""Trying the faces of one population against each other, through the product's own decision.

The scores come from one matrix product and not from a search for each face. A test holds that both decide alike.
"""

from collections.abc import Sequence

import numpy as np

from facesim import Portrait
from facesim.evaluation.rates import Rate
from facesim.matching.comparisons import COHORT_SIZE, Cohort, Traits
from facesim.matching.decision import Decisions, match
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import highest, template_of
from facesim.video.attempts import FIRST_ATTEMPTS, AttemptBudget
from tests.support.made_up import SFACE

People = Sequence[Sequence[Portrait]]


def asking(fmr: float) -> Policy:
    return SFACE.policy(Rule(fmr))


def one_curve(fmr: float, people: int) -> Policy:
    """The same rate without any offset."""
    return Policy.fixed(asking(fmr).threshold(people).cosine)


def vectors_of(portraits: Sequence[Portrait]) -> np.ndarray:
    return np.array([one.vector for one in portraits])


def traits_of(policy: Policy, portraits: Sequence[Portrait]) -> Traits:
    return policy.traits(vectors_of(portraits), [one.norm for one in portraits], [one.obscured for one in portraits])


def identified(policy: Policy, enrolled: People, probes: Sequence[Portrait]) -> tuple[np.ndarray, Decisions]:
    """Each probe's closest person, and the decision on that."""
    templates = np.array([template_of(vectors_of(own)) for own in enrolled])
    norms = [np.mean([one.norm for one in own]) for own in enrolled]
    references = policy.traits(templates, norms, [all(one.problem for one in own) for own in enrolled])
    scores = vectors_of(probes) @ templates.T
    closest, best = scores.argmax(axis=1), highest(scores, 1 + COHORT_SIZE)
    cohort = Cohort.of(best[:, 1:], len(enrolled))
    return closest, match(policy, best[:, 0], traits_of(policy, probes), references[closest], cohort)


def strangers_named(policy: Policy, people: People, size: int, draws: int = 100, others: People = ()) -> Rate:
    """`size` of the people are enrolled, beside the `others`, and the rest are tried. Intervals count people."""
    chance, tries, named = np.random.default_rng(size), *np.zeros((2, len(people)))
    for draw in range(draws):
        enrolled, strangers = np.split(chance.permutation(len(people)), [size])
        probes = [people[person][draw % len(people[person])] for person in strangers]
        decisions = identified(policy, [*others, *(people[person] for person in enrolled)], probes)[1]
        tries[strangers] += 1
        named[strangers] += decisions.matches
    tried = tries > 0
    return Rate.of(float((named[tried] / tries[tried]).mean()), int(tried.sum()))


def pairs_matched(policy: Policy, strangers: Sequence[Portrait]) -> Rate:
    """Over all pairs. Pairs that share a face err together, so the intervals come from resampling the faces."""
    first, second = np.triu_indices(len(strangers), 1)
    vectors, traits = vectors_of(strangers), traits_of(policy, strangers)
    decisions = match(policy, (vectors @ vectors.T)[first, second], traits[first], traits[second], None)
    weights = np.random.default_rng(0).multinomial(len(strangers), [1 / len(strangers)] * len(strangers), 400)
    errors = decisions.matches
    resampled = (weights[:, first[errors]] * weights[:, second[errors]]).sum(axis=1) / len(first)
    return Rate(float(errors.mean()), *np.quantile(resampled, [0.025, 0.975]).tolist())


def named_in_a_visit(policy: Policy, enrolled: People, visits: People) -> np.ndarray:
    """For each visit, whether any of its faces gets a name. It is taken that each is held for long enough."""

    def is_named(visit: Sequence[Portrait], could_be: np.ndarray) -> bool:
        visitor = AttemptBudget()
        tries = [visitor.of([face], SFACE.threshold, frame / 25)[0] for frame, face in enumerate(visit)]
        return any(
            identified(policy.shared_by(tries[row]), enrolled, [visit[row]])[1].matches[0]
            for row in np.flatnonzero(could_be)
        )

    at_best = identified(policy.shared_by(FIRST_ATTEMPTS), enrolled, [face for visit in visits for face in visit])[1]
    each = np.split(at_best.matches, np.cumsum([len(visit) for visit in visits[:-1]]))
    return np.array([own.any() and is_named(visit, own) for visit, own in zip(visits, each, strict=True)])


def missed(policy: Policy, people: People, size: int, draws: int, photos: int = 1) -> tuple[float, float]:
    """Enroll people's first photos. Gives the share of their others that gets no right name, and that is uncertain.

    Where too few people have further photos, the gallery is filled up with those who have none.
    """
    chance, right, doubted = np.random.default_rng(size), [], []
    members, others = ([own for own in people if (len(own) > photos) == wanted] for wanted in (True, False))
    for _ in range(draws):
        enrolled = [own[row] for own in (members, others) for row in chance.permutation(len(own))[:size]][:size]
        owners = np.repeat(np.arange(size), [len(own[photos:]) for own in enrolled])
        probes = [one for own in enrolled for one in own[photos:]]
        closest, decisions = identified(policy, [own[:photos] for own in enrolled], probes)
        right += (decisions.matches & (closest == owners)).tolist()
        doubted += decisions.having("uncertain").tolist()
    return 1 - float(np.mean(right)), float(np.mean(doubted))
