import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import InvalidInputError
from facesim.matching import diversity, measures
from facesim.matching.vectors import normalise, template_of
from tests.support.made_up import units

seeds = st.integers(0, 10**6)


@given(seeds)
def test_all_measures_rank_unit_vectors_alike(seed):
    query, *others = units(12, seed)
    cosines = measures.cosine(query, others)
    for scores in (
        measures.dot(query, others),
        -measures.euclidean(query, others),
        measures.tempered_dot(query, others, 0.4),
    ):
        assert list(np.argsort(scores)) == list(np.argsort(cosines))
    assert measures.euclidean(query, others) == pytest.approx(list(map(measures.unit_distance, cosines)), abs=1e-6)


@given(seeds, st.floats(0, 1))
def test_the_tempered_product_runs_from_cosine_to_dot(seed, alpha):
    a, b = units(2, seed).astype(float) * [[3], [7]]
    assert measures.tempered_dot(a, b, 0) == pytest.approx(a @ b / 21, abs=1e-7)
    assert measures.tempered_dot(a, b, 1) == pytest.approx(a @ b)
    assert measures.tempered_dot(a, b, alpha) == pytest.approx(21**alpha * measures.cosine(a, b))


@given(seeds, st.integers(1, 9))
def test_the_three_equivalent_losses_agree(seed, count):
    vectors = units(count, seed)
    cosine = diversity.cosine_loss(vectors)
    assert diversity.l2_loss(vectors) == pytest.approx(2 * (cosine - 1), abs=1e-5)
    assert diversity.variance_loss(vectors) == pytest.approx(cosine - 1, abs=1e-5)


@pytest.mark.parametrize("name", ["cosine", "log_cosine", "l2", "variance", "kl"])
def test_every_loss_is_finite_and_higher_for_copies(name):
    loss = getattr(diversity, f"{name}_loss")
    assert loss(units(4)) < loss(units(1).repeat(4, axis=0)) < 100


def test_the_kl_loss_is_the_mean_symmetric_divergence():
    p, q = (np.exp(row / 0.1) / np.exp(row / 0.1).sum() for row in units(2).astype(float))
    assert diversity.kl_loss(units(2)) == pytest.approx(-((p - q) * np.log(p / q)).sum() / 2, rel=1e-4)


@pytest.mark.parametrize("copies", [3, 60])
def test_choosing_passes_over_copies_and_poor_photos(copies):
    vectors = np.vstack([units(4), units(1).repeat(copies, axis=0)])
    assert diversity.choose(vectors, [1, 0.9, 0.9, 0.1] + [0.95] * copies, 3) == [0, 1, 2]


@pytest.mark.parametrize("vector", [[0, 0], [np.nan, 1], [np.inf, 1]])
def test_a_vector_without_a_direction_is_refused(vector):
    with pytest.raises(InvalidInputError, match="no direction"):
        normalise(vector)


def test_degenerate_vectors_give_a_defined_value_or_a_message():
    assert measures.cosine([0, 0], [1, 0]) == 0
    assert template_of(np.array([[1, 0], [-1, 0]], np.float32)).tolist() == [1, 0]
    with pytest.raises(InvalidInputError, match="NaN"):
        measures.dot([np.nan, 0], [1, 0])
