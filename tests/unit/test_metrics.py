import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

import consift
from consift.metrics import METRICS, f1, f2
from consift.metrics.base import Scored, portable_log
from consift.selection.consensus import consensus, mean_of_shares

SHAH_REFERENCE = [34.9167, 59.5, 79.2667, 95.075]


@pytest.mark.parametrize(
    ("test", "similarity", "difference"),
    [
        ([40.3392, 67.1458, 87.0075, 97.725], 60.03, 8.73),
        ([49.3333, 65.3333, 86.75, 102.8333], 51.08, 13.21),
        ([25.7917, 50.6417, 66.9917, 88.6], 51.19, 13.67),
        ([15.0833, 59.5, 79.2667, 95.075], 50.07, 7.38),
        ([43.3917, 77.9583, 86.325, 98.575], 48.05, 13.95),
    ],
)
def test_f2_and_f1_match_shah_et_al_1998(test, similarity, difference):
    assert f2(SHAH_REFERENCE, test) == pytest.approx(similarity, abs=0.005)
    assert f1(SHAH_REFERENCE, test) == pytest.approx(difference, abs=0.005)


def test_the_cutoff_keeps_one_point_past_it_and_blanks_are_left_out():
    assert f2([40, 90, 95, 99], [50, 80, 0, 0], cutoff=85) == f2([40, 90], [50, 80])
    assert f2([40, np.nan, 90], [50, 0, 80]) == f2([40, 90], [50, 80])
    assert f2([40, 90], [40, 90]) == 100


def test_labelled_points_are_paired_by_label():
    wanted, got = pd.Series({"q5": 30, "q10": 60, "q30": 80}), {"q30": 85, "q5": 20, "q10": "61%"}
    for test in (got, pd.Series(got), pd.DataFrame([got])):
        assert f2(wanted, test) == f2([30, 60, 80], [20, 61, 85])
        assert f1(wanted, test) == f1([30, 60, 80], [20, 61, 85])
    with pytest.raises(consift.InputError, match="'q30' is not in both"):
        f2(wanted, wanted.rename({"q30": "q45"}))


def test_f2_of_fractions_gives_a_warning():
    with pytest.warns(UserWarning, match="looks like fractions"):
        f2([0.3, 0.6, 0.9], [0.1, 0.2, 0.3])


def test_profiles_of_different_lengths_are_refused():
    with pytest.raises(consift.InputError, match="3 points and the test profile 2"):
        f2([1, 2, 3], [1, 2])


@given(st.floats(1e-300, 1e300))
def test_the_portable_logarithm_is_the_logarithm(value):
    assert portable_log(np.array([value]))[0] == pytest.approx(np.log(value), rel=1e-14, abs=1e-15)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rmse", reference.root_mean_squared_error),
        ("mae", reference.mean_absolute_error),
        ("mape", reference.mean_absolute_percentage_error),
        ("r2", reference.r2_score),
        ("arrmse", lambda y, p: reference.root_mean_squared_error(y, p) / np.sqrt(np.mean(y**2))),
    ],
)
def test_regression_metrics_match_scikit_learn_without_the_blanks(name, expected):
    actual, predicted = np.random.default_rng(0).normal(5, 1, (2, 3, 40))
    actual[1, :7] = np.nan
    per_target = [expected(y[y == y], p[y == y]) for y, p in zip(actual, predicted, strict=True)]
    score = METRICS[name].score(Scored(actual, predicted[None], np.zeros_like(actual)))
    assert score[0] == pytest.approx(np.mean(per_target))


def test_mape_leaves_zero_targets_out():
    actual = np.array([[0.0, 2.0, 4.0]])
    assert METRICS["mape"].score(Scored(actual, np.array([[[9.0, 3.0, 6.0]]]), actual))[0] == 0.5


def test_class_metrics_match_scikit_learn():
    random = np.random.default_rng(0)
    labels, chances = random.integers(3, size=50), random.dirichlet([3, 3, 3], 50)
    scored = Scored(np.eye(3)[labels].T, chances.T[None], chances.T, (slice(0, 3),))
    assert METRICS["log_loss"].score(scored)[0] == pytest.approx(
        reference.log_loss(labels, chances)
    )
    assert METRICS["balanced_accuracy"].score(scored)[0] == pytest.approx(
        reference.balanced_accuracy_score(labels, chances.argmax(axis=1))
    )


def test_consensus_favours_the_features_of_small_subsets():
    first = consensus([np.array([[1, 1, 0], [1, 0, 1], [1, 1, 0]], float)])
    second = consensus([np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0]], float)])
    np.testing.assert_allclose(mean_of_shares([first, second]), [7 / 12, 1 / 3, 1 / 12])


@pytest.mark.parametrize(
    ("masks", "expected"),
    [
        ([[1, 1, 0]] * 3, 1),
        ([[1, 1, 0], [0, 1, 1], [1, 0, 1]], -0.5),
        ([[1, 0]], None),
        ([[1, 1], [1, 1]], None),
        ([[0, 0], [0, 0]], None),
    ],
)
def test_stability(masks, expected):
    assert consift.stability(masks) == pytest.approx(expected)
