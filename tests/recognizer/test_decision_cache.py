import random

import numpy as np

from facesim.matching.comparisons import Cohort, Liveness
from facesim.matching.thresholds import Rule
from facesim.reasons import Reason
from facesim.recognition.comparing import Comparison
from facesim.video.decision_cache import MAX_DECISIONS, DecisionCache
from tests.support.made_up import SFACE, units

POLICIES = [SFACE.policy(rule) for rule in (Rule(), Rule(fmr=0.01), Rule(threshold=0.6))]
VECTORS = units(2)
# Each input of a decision, with the values that it takes.
CHOICES = {
    "policy": POLICIES,
    "score": [0.3, 0.5, 0.7],
    "vector": [0, 1],
    "norm": [4.0, 9.0],
    "obscured": [False, True],
    "cohort": [0.1, 0.45],
    "people": [12, 5000],
    "tries": [2, 42],
    "liveness": [None, Liveness(None, 0.9), Liveness(Reason.NOT_LIVE, 0.1), Liveness(Reason.TOO_DARK, None)],
}


def question(policy, score, vector, norm, obscured, cohort, people, tries, liveness):
    traits = policy.traits(VECTORS[vector], norm, obscured)
    others = Cohort.of(np.full((1, 11), cohort, np.float32), people)
    return Comparison(score, traits, traits, others, tries), policy, liveness


def test_a_cached_decision_is_the_one_that_would_be_made_afresh_whichever_input_changes():
    chance = random.Random(0)
    cache = DecisionCache()
    inputs = {name: values[0] for name, values in CHOICES.items()}
    outcomes = set()
    for _ in range(1500):
        name = chance.choice(list(CHOICES))
        inputs[name] = chance.choice(CHOICES[name])
        comparison, policy, liveness = question(**inputs)
        decision = cache.decide(comparison, policy, liveness)
        assert decision == comparison.decide(policy, liveness)
        outcomes.add(decision.outcome)
    assert outcomes == {"named", "unknown", "uncertain", "not_live"}


def test_an_equal_comparison_is_decided_once_whatever_the_liveness_score():
    cache = DecisionCache()
    inputs = {name: values[0] for name, values in CHOICES.items()}
    first = cache.decide(*question(**inputs | {"liveness": Liveness(None, 0.8)}))
    assert cache.decide(*question(**inputs | {"liveness": Liveness(None, 0.9)})) is first
    for score in np.linspace(0, 0.2, MAX_DECISIONS):
        cache.decide(*question(**inputs | {"score": score}))
    assert cache.decide(*question(**inputs)) is not first
