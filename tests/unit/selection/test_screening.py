"""The screening stage: its level on noise, and its power on what users bring."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from consift.data.dataset import Column, Dataset, Feature, Timeline
from consift.selection.screening.screen import screen


def screened(x, y, groups=None, seed=0, **more):
    names = [f"x{at}" for at in range(x.shape[1])]
    dataset = Dataset(
        x=np.array(x, float),
        y=np.array(y, float).reshape(len(x), -1),
        groups=np.arange(len(x)) if groups is None else groups,
        columns=tuple(map(Column, names)),
        features=tuple(Feature(name, (at,)) for at, name in enumerate(names)),
        targets=("y",),
        rows=("",) * len(x),
        **more,
    )
    return SimpleNamespace(**screen(dataset, np.arange(len(x)), [], seed))


def plain(random):
    return {"x": random.normal(size=(25, 30)), "y": random.normal(size=(25, 2))}


def rare_and_skewed(random):
    x = np.hstack([random.lognormal(0, 1.5, (60, 8)), random.random((60, 12)) < 0.06])
    return {"x": x, "y": np.arange(60) < 5}


def curves(random):
    groups = np.repeat(np.arange(20), 5)
    x = np.hstack([random.normal(size=(20, 8))[groups], random.normal(size=(100, 3))])
    x[:, :3] += random.normal(0, 0.5, (100, 3))
    return {
        "x": x,
        "y": random.normal(size=20)[groups] + random.normal(0, 0.1, 100),
        "groups": groups,
    }


def walks(random):
    series = random.normal(size=(100, 6)).cumsum(axis=0)
    return {
        "x": series[:, 1:],
        "y": series[:, 0],
        "timeline": Timeline("day", (*range(100),), False),
    }


@pytest.mark.parametrize("kind", [plain, rare_and_skewed, curves, walks])
def test_noise_seldom_passes(kind):
    found = [screened(**kind(np.random.default_rng(seed)), seed=seed) for seed in range(80)]
    passed = sum(each.signal for each in found)
    assert stats.binomtest(passed, 80, 0.035, "greater").pvalue > 0.02
    assert np.mean(np.less([each.p_values for each in found], 0.05)) < (
        0.12 if kind is walks else 0.07
    )


def test_a_flags_p_value_is_that_of_a_permutation_test():
    random = np.random.default_rng(3)
    flag = np.arange(40) % 2
    y = 0.1 * flag + random.uniform(-1.7, 1.7, 40)
    sides = y[flag == 1], y[flag == 0]
    wanted = stats.permutation_test(sides, lambda a, b: a.mean() - b.mean(), rng=0).pvalue
    ours = np.mean([screened(flag[:, None], y, seed=seed).p_values[0] for seed in range(20)])
    assert 0.03 < wanted < 0.5
    assert ours == pytest.approx(wanted, rel=0.15)


def test_factors_that_hide_behind_each_other_are_all_confirmed():
    x = np.array(list(product([-1, 1], repeat=4)))
    y = x[:, :3].sum(axis=1) + np.random.default_rng(0).normal(0, 0.2, 16)
    assert sorted(screened(x, y).confirmed) == [0, 1, 2]


@pytest.mark.parametrize(
    "effect", [lambda a, b: np.sign(a * b), lambda a, b: a**2 - np.abs(b), lambda a, b: a * (b > 0)]
)
def test_effects_that_no_straight_line_shows_are_confirmed(effect):
    random = np.random.default_rng(1)
    x = random.normal(size=(200, 20))
    found = screened(x, effect(x[:, 4], x[:, 9]) + random.normal(0, 0.3, 200))
    assert sorted(found.confirmed) == [4, 9]


def test_a_bystander_of_a_cause_is_eligible_but_not_confirmed():
    random = np.random.default_rng(2)
    x = random.normal(size=(200, 6))
    x[:, 1] = x[:, 0] + random.normal(0, 0.5, 200)
    found = screened(x, x[:, 0] + random.normal(0, 0.5, 200))
    assert sorted(found.confirmed) == [0]
    assert found.eligible == [0, 1]


def test_many_small_effects_are_a_signal_together():
    random = np.random.default_rng(4)
    x = random.normal(size=(150, 100))
    assert screened(x, x.sum(axis=1) + random.normal(0, 3, 150)).signal


def test_a_lot_number_is_a_label_and_what_is_constant_in_a_lot_counts_once_per_lot():
    confirmed = 0
    for seed in range(10):
        random, lots = np.random.default_rng(seed), np.repeat(np.arange(30), 8)
        x = np.column_stack([lots, random.normal(size=(30, 8))[lots], random.normal(size=240)])
        found = screened(x, random.normal(size=30)[lots] + 0.5 * x[:, -1])
        assert (found.labels, 0 in found.confirmed, 9 in found.confirmed) == ([0], False, True)
        confirmed += len(found.confirmed) > 1
    assert confirmed <= 1


def test_a_few_groups_confirm_what_changes_within_them():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(6), 15)
    x = random.normal(0, 3, (6, 3))[groups] + random.normal(size=(90, 3))
    found = screened(x, x[:, 1] + random.normal(0, 2, 6)[groups], groups)
    assert found.confirmed == [1]


@pytest.mark.parametrize("turns", [2, 3, 4])
def test_a_wave_is_confirmed(turns):
    random = np.random.default_rng(turns)
    x = random.uniform(size=(150, 20))
    y = np.sign(np.cos(2 * np.pi * turns * x[:, 7])) + random.normal(0, 0.5, 150)
    assert screened(x, y).confirmed == [7]


def test_a_feature_that_acts_one_way_or_another_in_each_lot_is_eligible():
    random, lots = np.random.default_rng(0), np.repeat(np.arange(30), 20)
    x = np.column_stack([lots, random.normal(size=(600, 4))])
    y = 2 * random.normal(size=30)[lots] + np.resize([-1, 1], 30)[lots] * x[:, 2]
    assert screened(x, y + random.normal(0, 0.3, 600)).eligible == [0, 2]


def test_the_levels_of_a_label_do_not_hide_what_varies_within_them():
    random, polymers = np.random.default_rng(0), np.repeat(np.arange(14), 4)
    x = np.column_stack([polymers, np.tile([1, 2, 5, 10], 14)])
    y = random.normal(50, 10, 14)[polymers] + 0.5 * x[:, 1] + random.normal(size=56)
    assert screened(x, y).confirmed == [1]


@pytest.mark.parametrize("seed", range(3))
def test_confirmed_follows_from_the_adjusted_p_value(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(60, 12))
    found = screened(x, x @ np.linspace(0, 0.6, 12) + random.normal(size=60))
    assert sorted(found.confirmed) == np.flatnonzero(np.less_equal(found.p_adjusted, 0.05)).tolist()
    assert np.all(np.less_equal(found.p_values, found.p_adjusted))


@pytest.mark.parametrize(("n_features", "is_eligible"), [(3, True), (40, False)])
def test_a_weak_effect_is_eligible_among_few_features_only(n_features, is_eligible):
    random = np.random.default_rng(0)
    columns = np.linalg.qr(np.c_[np.ones(200), random.normal(size=(200, n_features + 1))])[0]
    x, noise = columns[:, 1:-1], columns[:, -1]
    found = screened(x, x[:, 0] + 0.18 * x[:, 1] + noise, seed=None)
    assert 0.01 < found.p_values[1] < 0.157 / 2
    assert found.confirmed == [0]
    assert found.eligible == ([0, 1] if is_eligible else [0])
