import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import InvalidInputError, Threshold
from facesim.matching.thresholds import Rule, comparison_rate
from tests.support.made_up import SFACE

rates, sizes = st.floats(1e-9, 0.5), st.integers(0, 10**8)


def threshold(people, **rule):
    return Threshold.following(Rule(**rule), SFACE.curve, people)


@given(rates, sizes, sizes)
def test_the_threshold_never_falls_as_people_are_added(fmr, people, more):
    assert -1 < threshold(people, fmr=fmr).cosine <= threshold(people + more, fmr=fmr).cosine < 1


@given(rates, sizes)
def test_a_fixed_threshold_reports_the_rate_that_gives_it(fmr, people):
    assert threshold(people, threshold=threshold(people, fmr=fmr).cosine).fmr == pytest.approx(fmr, rel=1e-6)


def test_each_comparison_gets_its_share_of_the_rate():
    assert comparison_rate(0.01, 100) == pytest.approx(1 - 0.99 ** (1 / 100))


def test_a_threshold_past_the_data_says_so():
    assert "extrapolated" in str(threshold(1000))
    assert "extrapolated" not in str(threshold(1))


@pytest.mark.parametrize(
    "rule",
    [
        *({"fmr": rate} for rate in (0, 1, -1, math.nan)),
        *({"threshold": cosine} for cosine in (1.01, math.nan)),
        {"fmr": 0.1, "threshold": 0.4},
    ],
)
def test_an_impossible_rule_is_refused(rule):
    with pytest.raises(InvalidInputError):
        Rule(**rule)
