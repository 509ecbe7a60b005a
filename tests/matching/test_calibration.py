import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import InvalidInputError
from facesim.evaluation.calibration import calibrate
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule, comparison_rate
from facesim.matching.vectors import normalise
from tests.support.made_up import SFACE, units


def population(people, each, likeness=0.0, seed=0):
    """`likeness` is how much of one shared face everybody has."""
    centres = normalise(units(people, seed) + likeness * units(1, 999_999))
    return normalise(centres.repeat(each, 0) + 0.7 * units(people * each, seed + 1)), np.arange(people).repeat(each)


def calibrated(vectors, owners, curve=SFACE.curve):
    return calibrate(vectors, np.full(len(owners), 9.0), owners, Policy(Rule(), curve))


@pytest.mark.parametrize("curve", [SFACE.curve, None])
def test_calibration_keeps_the_rate_on_new_people_of_a_close_knit_group(curve):
    enrolled, strangers = population(300, 1, likeness=0.9)[0], population(4000, 1, likeness=0.9, seed=7)[0]
    best, rate = (strangers @ enrolled.T).max(axis=1), comparison_rate(0.01, 300)
    fitted = calibrated(*population(300, 3, likeness=0.9, seed=20), curve).curve
    assert (best >= SFACE.curve.cosine_at(rate)).mean() > 0.1
    assert (best >= fitted.cosine_at(rate)).mean() < 0.015


@pytest.mark.slow
@given(st.integers(2, 30), st.integers(1, 4), st.integers(0, 1000))
def test_a_handful_of_people_never_loosens_the_threshold(people, each, seed):
    curve = calibrated(*population(people, each, seed=seed)).curve
    for rate in (1e-2, 1e-4, 1e-7):
        assert curve.cosine_at(rate) >= SFACE.curve.cosine_at(rate) - 1e-12


def test_a_photo_is_never_scored_against_a_template_that_holds_it_or_its_copy():
    result = calibrated(units(200).repeat(2, axis=0), np.arange(100).repeat(4))
    assert result.photos == 200
    assert abs(result.same.mean()) < 0.05


def test_intervals_count_people_and_not_photos():
    few, many = (calibrated(*population(20, each)).strangers_named(0.99) for each in (2, 20))
    assert few.high == many.high > 0.1


def test_too_little_data_says_what_cannot_be_concluded():
    result = calibrated(*population(5, 1))
    assert result.enrolled_missed(0.4) is None
    assert any("Nobody has two different photos" in note for note in result.notes)
    assert calibrated(*population(5, 2), None).curve is None
    with pytest.raises(InvalidInputError, match="two people"):
        calibrated(*population(1, 3))
