import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facesim.matching.comparisons import Cohort, Comparisons
from facesim.matching.decision import decide
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from tests.support.made_up import CLUSTERS, SFACE, alike

cosines = st.floats(-1, 1)


@given(st.lists(cosines | st.just(np.nan), min_size=1), cosines, st.integers(0, 10**6))
def test_a_fixed_threshold_is_used_as_given(scores, threshold, people):
    decisions = decide(Policy(Rule(threshold=threshold), SFACE.curve), Comparisons(scores, people))
    assert decisions.matches.tolist() == [score >= threshold for score in scores]
    assert set(decisions.thresholds) == {threshold}


@given(cosines, st.booleans(), st.sampled_from([None, "live", "spoof", "too_small", "grey"]))
def test_a_name_takes_the_score_and_every_rule(score, expired, liveness):
    comparison = Comparisons(score, expired=expired, liveness=liveness)
    decision = decide(Policy.fixed(0.4), comparison)[0]
    assert decision.matches == (score >= 0.4 and not expired and liveness in (None, "live"))
    assert decision.resembles == (score >= 0.4)
    assert (decision.outcome == "expired") == expired


@given(st.floats(1e-9, 0.5), st.integers(1, 10**6), st.integers(0, 10**6))
def test_more_people_never_lower_the_threshold(fmr, people, more):
    policy = Policy(Rule(fmr), SFACE.curve)
    few, many = (decide(policy, Comparisons(0.5, count))[0].threshold for count in (people, people + more))
    assert many >= few


@st.composite
def searches(draw):
    """Any search result for any face."""
    people, shared = draw(st.integers(1, 10**6)), CLUSTERS[draw(st.integers(-8, 7))]
    best, *cohort = sorted(draw(st.lists(cosines, min_size=min(people, 12), max_size=min(people, 12))), reverse=True)
    traits = SFACE.policy(Rule()).traits(alike(2, shared), draw(st.floats(1, 20)), draw(st.booleans()))
    return Comparisons(best, people, traits[[0]], traits[[1]], Cohort(np.array([cohort], np.float32), people))


@given(searches(), st.floats(1e-9, 0.5), st.floats(-0.2, 0.5))
def test_an_offset_only_raises_the_threshold_and_keeps_it_within_reach(search, fmr, calibration):
    policy = SFACE.policy(Rule(fmr), SFACE.curve.shifted(calibration))
    decision, usual = decide(policy, search)[0], policy.threshold(search.people).cosine
    assert usual <= decision.threshold <= max(usual, 0.9)
    assert (decision.score, decision.matches) == (search.scores, search.scores >= decision.threshold)


@given(searches(), cosines)
def test_no_offset_touches_a_fixed_threshold(search, threshold):
    assert decide(SFACE.policy(Rule(threshold=threshold)), search)[0].threshold == threshold


def test_the_impostor_model_holds_nothing_as_long_as_one_persons_vector():
    assert np.linalg.norm(CLUSTERS[-1]) < 0.75
