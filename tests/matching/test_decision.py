import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facesim.matching.decision import Comparisons, decide
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from tests.support.made_up import SFACE

cosines = st.floats(-1, 1)


@given(st.lists(cosines | st.just(np.nan), min_size=1), cosines, st.integers(0, 10**6))
def test_a_fixed_threshold_is_used_as_given(scores, threshold, people):
    decisions = decide(Policy(Rule(threshold=threshold), SFACE.curve), Comparisons(scores, people))
    assert decisions.matches.tolist() == [score >= threshold for score in scores]
    assert set(decisions.thresholds) == {threshold}


@given(cosines, st.booleans(), st.booleans(), st.sampled_from([True, False, None]))
def test_a_name_takes_the_score_and_every_rule(score, expired, checked, live):
    comparison = Comparisons(score, expired=expired, liveness_checked=checked, live=live)
    decision = decide(Policy.fixed(0.4), comparison)[0]
    assert decision.matches == (score >= 0.4 and not expired and (live is True or not checked))
    assert decision.passed == (score >= 0.4)
    assert (decision.outcome == "expired") == expired


@given(st.floats(1e-9, 0.5), st.integers(1, 10**6), st.integers(0, 10**6))
def test_more_people_never_lower_the_threshold(fmr, people, more):
    policy = Policy(Rule(fmr), SFACE.curve)
    few, many = (decide(policy, Comparisons(0.5, count))[0].threshold for count in (people, people + more))
    assert many >= few
