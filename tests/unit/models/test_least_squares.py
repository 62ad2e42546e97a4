import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from consift.data.subsets import members, subset_of
from consift.models import linear

HELD = 6


def awkward_columns(rng, rows):
    """Return columns with every kind of collinearity, and the size of each feature."""
    x = rng.normal(size=(rows, 5))
    in_training = np.arange(rows) < rows - HELD
    category = np.eye(3)[np.arange(rows) % 3]
    blanks = np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows))
    more = [
        x[:, 0],
        3 * x[:, 1] - 2 * x[:, 2] + 7,
        np.where(in_training, x[:, 3], rng.normal(size=rows)),
        np.where(in_training, 0.1, rng.normal(size=rows)),
        x[:, 4] + 1e-9 * rng.normal(size=rows),
        x[:, 4] + 1e-3 * rng.normal(size=rows),
        1e6 * rng.normal(size=rows),
        category[:, 0],
        blanks,
    ]
    return np.column_stack([x, *more, category]), [1] * 14 + [3]


def refitted(dataset, subset):
    x = dataset.x[:, [c for f in members(subset) for c in dataset.features[f].columns]]
    predicted = []
    for y in dataset.y.T:
        train = np.flatnonzero(~np.isnan(y[:-HELD]))
        filled = np.where(np.isnan(x), np.nanmedian(x[train], axis=0), x)
        spread = np.where(np.ptp(filled[train], axis=0) > 0, filled[train].std(axis=0), np.inf)
        scaled = (filled - filled[train].mean(axis=0)) / spread
        predicted.append(LinearRegression().fit(scaled[train], y[train]).predict(scaled[-HELD:]))
    return np.array(predicted)


def neighbours(base, n_features):
    return [subset for feature in range(n_features) if (subset := base ^ 1 << feature)]


@given(st.integers(0, 999), st.sampled_from([12, 40]), st.sets(st.integers(0, 14)))
def test_a_step_equals_refitting_each_candidate(fold, seed, rows, base):
    rng = np.random.default_rng(seed)
    x, sizes = awkward_columns(rng, rows)
    y = x[:, :5] @ rng.normal(size=(5, 2)) + rng.normal(size=(rows, 2))
    y[1, 1] = np.nan
    case = fold(x, y, held=HELD, sizes=sizes, base=subset_of(base))
    subsets = neighbours(subset_of(base), 15)
    values, failures = case.batch(subsets)
    assert not failures
    for subset, found in zip(subsets, values, strict=True):
        wanted = refitted(case.dataset, subset)
        np.testing.assert_allclose(found, wanted, atol=1e-6 * np.abs(wanted).max())


@given(st.integers(0, 999), st.sampled_from([None, 0, 0b100000_100001, 1 << 70 | 0b111]))
def test_a_candidate_is_the_same_to_the_bit_in_any_batch(fold, seed, base):
    rng = np.random.default_rng(seed)
    x, sizes = awkward_columns(rng, 50)
    x, sizes = np.hstack([x, rng.normal(size=(50, 70))]), sizes + [1] * 70
    case = fold(x, rng.normal(size=(50, 3)), held=HELD, sizes=sizes, base=base)
    subsets = neighbours(base or 0, 85)
    together = case.batch(subsets).values
    some = rng.permutation(len(subsets))[:5]
    assert np.array_equal(case.batch([subsets[at] for at in some]).values, together[some])
    assert np.array_equal(case.batch([subsets[some[0]]]).values[0], together[some[0]])


@given(st.integers(0, 999), st.floats(-8, -4), st.sampled_from([0b0111, 0b1111, 0b11111]))
def test_a_step_equals_refitting_when_columns_are_nearly_collinear(fold, seed, power, base):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, 1)) + 10**power * rng.normal(size=(30, 6)) * [0, 1, 3, 10, 3, 1]
    case = fold(x, rng.normal(size=30), held=HELD, base=base)
    subsets = neighbours(base, 6)
    for subset, found in zip(subsets, case.batch(subsets).values, strict=True):
        np.testing.assert_allclose(found, refitted(case.dataset, subset), atol=1e-6)


@pytest.mark.parametrize("base", [0, 0b111, 0b1_0010_0001, 1 << 14 | 1])
def test_exact_collinearity_needs_no_refit(fold, monkeypatch, base):
    rng = np.random.default_rng(1)
    x, sizes = awkward_columns(rng, 40)
    monkeypatch.setattr(linear, "coefficients", lambda *_: 1 / 0)
    case = fold(x, rng.normal(size=40), held=HELD, sizes=sizes, base=base)
    clear = [subset for subset in neighbours(base, 14) if not (subset & 1 << 4 and subset & 1 << 9)]
    assert np.isfinite(case.batch(clear).values).all()


def test_positive_coefficients_are_honoured_in_a_step(fold):
    x = np.random.default_rng(0).normal(size=(30, 1))
    case = fold(x, -x, {"name": "linear", "params": {"positive": True}}, base=0)
    np.testing.assert_allclose(case.predict(), -x[:-8].mean())
