"""What the pages say about a score must be what the decision did."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim.matching.comparisons import NO_DISTORTIONS, Cohort, Traits
from facesim.matching.decision import match
from facesim.matching.explanation import STRANGERS_BEYOND, Explanation, RateScale, Shift
from facesim.matching.thresholds import Rule
from tests.support.made_up import SFACE

POLICY = SFACE.policy(Rule())


def face(excess=0.0, clarity=1.05, obscured=False):
    return Traits(excess, clarity, obscured, NO_DISTORTIONS)


def cohort_at(score):
    return Cohort.of(np.linspace(score, score - 0.05, 11, dtype=np.float32)[None], 200)


@pytest.mark.parametrize(
    ("traits", "cohort", "shift", "words"),
    [
        (face(), None, Shift.NONE, None),
        (face(excess=0.08), None, Shift.IMPOSTOR_MODEL, "higher than the usual 0.39, because the model"),
        (face(obscured=True), None, Shift.OBSCURED, "poor or covered"),
        (face(clarity=0.9), None, Shift.UNCLEAR, "less distinct"),
        (face(), cohort_at(0.45), Shift.COHORT, "other enrolled people"),
        (face(excess=-0.05), cohort_at(0.2), Shift.LOW_STRANGERS, "lower than the usual"),
    ],
)
def test_the_sentence_names_what_moved_the_threshold(traits, cohort, shift, words):
    explanation = match(POLICY, 0.6, traits, traits, cohort)[0].explanation
    assert explanation.shift is shift
    assert (words in explanation.about_the_threshold) if words else explanation.about_the_threshold is None


@given(st.floats(-0.1, 0.2), st.floats(0.6, 1.2), st.booleans(), st.none() | st.floats(0.1, 0.6), st.booleans())
def test_every_visible_change_of_the_threshold_is_explained_in_the_right_direction(
    excess, clarity, obscured, others, is_fixed
):
    policy = SFACE.policy(Rule(threshold=0.5)) if is_fixed else POLICY
    traits = face(excess, clarity, obscured)
    explanation = match(policy, 0.95, traits, traits, cohort_at(others) if others else None)[0].explanation
    change = round(explanation.threshold, 2) - round(explanation.usual_threshold, 2)
    assert (explanation.about_the_threshold is None) == (change == 0)
    if change:
        assert (explanation.shift is Shift.LOW_STRANGERS) == (change < 0)


@given(st.integers(1, 100_000), st.floats(-0.1, 0.3))
def test_the_range_of_strangers_ends_where_the_false_match_rate_says(people, offset):
    scale = RateScale(SFACE.curve, offset, people)
    low, high = scale.range_of_strangers()
    assert -1 < low < high < 1
    assert scale.rate_at(high) == pytest.approx(STRANGERS_BEYOND, rel=1e-3)


def test_a_score_that_falls_just_short_is_not_printed_like_its_threshold():
    explanation = Explanation(0.4561, 0.4589, 0.4589, Shift.NONE, RateScale(None, 0, 1))
    assert explanation.about_the_score == "Score 0.456. A match needs at least 0.459."
    assert explanation.scale.range_of_strangers() is None
