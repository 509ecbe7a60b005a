import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve

from facesim.evaluation.rates import Rate, Tradeoff, fold_accuracy

tied_scores = st.lists(st.integers(-3, 10).map(lambda tenths: tenths / 10), min_size=1, max_size=40).map(np.array)


@given(tied_scores, tied_scores, st.sampled_from([0.01, 0.1, 0.25]))
def test_the_metrics_agree_with_scikit_learn_ties_included(same, different, rate):
    labels, scores = [1] * len(same) + [0] * len(different), np.concatenate([same, different])
    fpr, tpr, _ = roc_curve(labels, scores, drop_intermediate=False)
    tradeoff = Tradeoff.of(same, different)
    assert tradeoff.fmr == pytest.approx(fpr)
    assert tradeoff.fnmr == pytest.approx(1 - tpr)
    assert tradeoff.auc == pytest.approx(roc_auc_score(labels, scores))
    assert tradeoff.eer == pytest.approx(brentq(lambda x: 1 - x - np.interp(x, fpr, tpr), -1e-9, 1), abs=1e-6)
    assert tradeoff.at_fmr(rate)[1] == pytest.approx(1 - tpr[fpr <= rate + 1e-12].max())


@given(st.integers(0, 500), st.integers(1, 500))
def test_intervals_are_wilsons(errors, others):
    rate, expected = Rate.of(errors / (errors + others), errors + others), binomtest(errors, errors + others)
    assert (rate.low, rate.high) == pytest.approx(expected.proportion_ci(method="wilson"), abs=1e-6)


def test_a_pair_without_a_score_counts_against_ten_fold_accuracy():
    same = np.arange(100) % 2 == 0
    scores = np.where(same, 0.8, 0.1)
    assert fold_accuracy(scores, same, 10) == 1
    scores[:4] = np.nan
    assert fold_accuracy(scores, same, 10) == 0.96
