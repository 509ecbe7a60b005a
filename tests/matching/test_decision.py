from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from facesim.matching.comparisons import NO_FACE, Cohort, Liveness
from facesim.matching.decision import match
from facesim.matching.offsets import lowest_threshold
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.person import Person
from facesim.reasons import LIVENESS_DOUBTS, Reason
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


@given(
    cosines,
    st.sampled_from([None, *(Liveness(reason, 0.5) for reason in (None, Reason.NOT_LIVE, *sorted(LIVENESS_DOUBTS)))]),
)
def test_a_name_takes_the_score_and_every_rule(score, liveness):
    decision = among(1, Policy.fixed(0.4), score, liveness)[0]
    assert decision.matches == (score >= 0.4 and liveness in (None, Liveness(None, 0.5)))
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


@given(searches(), cosines)
def test_a_higher_score_never_has_a_higher_rate_and_none_is_below_what_the_fit_shows(search, other_score):
    score, *rest = search
    low, high = (match(SFACE.policy(Rule()), one, *rest)[0].score_fmr for one in sorted((score, other_score)))
    assert SFACE.curve.rates[-1] <= high <= low <= 1


@given(searches(), st.floats(1e-3, 0.3))
def test_the_rate_at_a_faces_own_threshold_is_the_one_that_was_asked_for(search, fmr):
    policy, rest = SFACE.policy(Rule(fmr)), search[1:]
    threshold = match(policy, *search)[0].threshold
    assume(threshold < 0.88)
    assert match(policy, threshold, *rest)[0].score_fmr == pytest.approx(fmr, rel=1e-3)


def test_a_pack_without_a_curve_gives_no_rate():
    assert among(1, Policy.fixed(0.4), 0.5)[0].score_fmr is None


def test_the_impostor_model_holds_nothing_as_long_as_one_persons_vector():
    assert np.linalg.norm(CLUSTERS[-1]) < 0.75
