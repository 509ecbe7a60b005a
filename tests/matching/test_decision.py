from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facesim.gallery.person import Person
from facesim.matching.comparisons import NO_FACE, Cohort
from facesim.matching.decision import match
from facesim.matching.offsets import lowest_threshold
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.recognition.admission import admit
from tests.support.made_up import CLUSTERS, SFACE, alike

cosines = st.floats(-1, 1)


def among(people, policy, scores, liveness=None):
    return match(policy, scores, NO_FACE, NO_FACE, Cohort.of(np.empty((1, 0), np.float32), people), liveness)


@given(st.lists(cosines | st.just(np.nan), min_size=1), cosines, st.integers(0, 10**6))
def test_a_fixed_threshold_is_used_as_given(scores, threshold, people):
    decisions = among(people, Policy(Rule(threshold=threshold), SFACE.curve), scores)
    assert decisions.matches.tolist() == [score >= threshold for score in scores]
    assert set(decisions.thresholds) == {threshold}


@given(cosines, st.sampled_from([None, "live", "spoof", "too_small", "grey"]))
def test_a_name_takes_the_score_and_every_rule(score, liveness):
    decision = among(1, Policy.fixed(0.4), score, liveness)[0]
    assert decision.matches == (score >= 0.4 and liveness in (None, "live"))
    assert decision.resembles == (score >= 0.4)


@given(st.sampled_from([None, -1, 0, 1]), *[st.sets(st.sampled_from(["Staff", "STAFF", "Lab"])).map(tuple)] * 2)
def test_who_may_pass_has_not_expired_and_is_in_an_allowed_group(days_left, groups, allowed):
    person = Person(1, "Ada", expiry=None if days_left is None else date.today() + timedelta(days_left), groups=groups)
    is_allowed = not allowed or any(own.lower() == one.lower() for own in groups for one in allowed)
    expected = "expired" if days_left == -1 else "named" if is_allowed else "not_allowed"
    assert admit(SimpleNamespace(allowed=allowed), person) == expected


@given(st.floats(1e-9, 0.5), st.integers(1, 10**6), st.integers(0, 10**6))
def test_more_people_never_lower_the_threshold(fmr, people, more):
    few, many = (among(count, Policy(Rule(fmr), SFACE.curve), 0.5)[0].threshold for count in (people, people + more))
    assert many >= few


@st.composite
def searches(draw):
    """Any search result for any face."""
    people, shared = draw(st.integers(1, 10**6)), CLUSTERS[draw(st.integers(-8, 7))]
    best, *cohort = sorted(draw(st.lists(cosines, min_size=min(people, 12), max_size=min(people, 12))), reverse=True)
    traits = SFACE.policy(Rule()).traits(alike(2, shared), draw(st.floats(1, 20)), draw(st.booleans()))
    return best, traits[[0]], traits[[1]], Cohort(np.array([cohort], np.float32), people, people, np.nan)


@given(searches(), st.floats(1e-9, 0.5), st.floats(-0.2, 0.5))
def test_an_offset_never_undercuts_a_calibration_and_keeps_the_threshold_within_reach(search, fmr, calibration):
    policy, (score, *_, cohort) = SFACE.policy(Rule(fmr), SFACE.curve.shifted(calibration)), search
    decision, usual = match(policy, *search)[0], policy.threshold(cohort.size).cosine
    assert usual <= decision.threshold <= max(usual, 0.9)
    assert (decision.score, decision.matches) == (score, score >= decision.threshold)


@given(searches(), st.floats(1e-9, 0.5))
def test_little_is_given_back_and_a_stricter_rate_never_lowers_a_threshold(search, fmr):
    loose, strict = (match(SFACE.policy(Rule(rate)), *search)[0].threshold for rate in (fmr, fmr / 2))
    usual, lowest = (
        SFACE.policy(Rule(fmr)).threshold(search[-1].size),
        lowest_threshold(SFACE.policy(Rule(fmr)), search[-1].size),
    )
    assert usual.cosine - 0.07 < lowest - 1e-9 <= loose <= strict + 1e-9


@given(searches(), cosines)
def test_no_offset_touches_a_fixed_threshold(search, threshold):
    assert match(SFACE.policy(Rule(threshold=threshold)), *search)[0].threshold == threshold


def test_the_impostor_model_holds_nothing_as_long_as_one_persons_vector():
    assert np.linalg.norm(CLUSTERS[-1]) < 0.75
