"""Two embedders at an equal stranger rate, on made-up vectors whose noise is known."""

import numpy as np
import pytest

from facesim.evaluation.equal_rate import measurable_rate, misses_at_an_equal_rate, strangers_accepted
from facesim.evaluation.labelled import Labelled
from facesim.matching.policy import Policy
from facesim.matching.vectors import normalise
from tests.support.made_up import units


def embedded(noise, seed, people=100, shared=0.0):
    """Three photos each. `shared` is added to all vectors, which raises every score and changes no ranking."""
    owners = np.repeat(np.arange(people), 3)
    vectors = normalise(units(people, seed)[owners] + noise * units(len(owners), seed + 1000))
    return Labelled(normalise(np.hstack([vectors, np.full((len(owners), 1), shared)])), owners)


@pytest.mark.parametrize(("people", "rate"), [(30, 0.2), (99, 0.1), (100, 0.05), (500, 0.01), (1000, 0.005)])
def test_the_rate_is_one_that_five_of_the_people_would_reach(people, rate):
    assert measurable_rate(people) == rate


def test_a_noisier_embedder_is_found_worse_in_either_order():
    clear, noisy = embedded(1.0, 1), embedded(1.8, 2)
    misses, swapped = misses_at_an_equal_rate(clear, noisy), misses_at_an_equal_rate(noisy, clear)
    assert (misses.is_beyond_chance, swapped.is_beyond_chance) == (True, True)
    assert misses.first.high < misses.second.low < misses.second.value < misses.second.high
    assert misses.worse_with_second == swapped.better_with_second > 50


def test_an_embedder_gains_nothing_by_scoring_everybody_higher():
    misses = misses_at_an_equal_rate(embedded(1.8, 1), embedded(1.8, 1, shared=0.3))
    assert misses.first.value == pytest.approx(misses.second.value, abs=0.03)
    assert (misses.first.value > 0.1, misses.is_beyond_chance) == (True, False)


def test_nobody_missed_still_has_an_interval():
    misses = misses_at_an_equal_rate(embedded(0.3, 1), embedded(0.3, 2))
    assert (misses.first.value, misses.first.high > 0.03, misses.is_beyond_chance) == (0, True, False)


@pytest.mark.slow
def test_equally_good_embedders_are_seldom_told_apart():
    trials = [misses_at_an_equal_rate(embedded(1.8, 2 * seed), embedded(1.8, 2 * seed + 1)) for seed in range(60)]
    assert sum(misses.is_beyond_chance for misses in trials) <= 3


def test_a_threshold_that_is_too_low_accepts_every_stranger():
    known = embedded(1.0, 1, shared=2.0)
    assert [strangers_accepted(known, Policy.fixed(cosine)).value for cosine in (0.5, 0.95)] == [1, 0]
