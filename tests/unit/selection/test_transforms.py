"""Logarithms and spectral preprocessing, as the job chooses and keeps them."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import helmert
from scipy.signal import savgol_filter
from scipy.stats import multivariate_normal, zscore
from sklearn.linear_model import LinearRegression

import consift
from consift.data.preparation.prepare import prepare
from consift.inspection import similar_features
from consift.models.solvers.ridge import evidence
from consift.models.spec import Transform
from consift.models.transforming import transformed
from consift.spec.given import parse_spec


def viscosities(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"polymer": random.uniform(1, 5, rows), "salt": random.random(rows)})
    return table.assign(y=10 ** (table.polymer - table.salt + random.normal(0, 0.05, rows)))


def spectra(rows, seed, prefix="nm"):
    """A small band of the target's compound, on a background that scatter multiplies."""
    random, axis = np.random.default_rng(seed), np.linspace(0, 1, 40)
    amounts = random.uniform(0, 0.2, (rows, 2))
    bands = np.exp(-np.square((axis - np.array([[0.3], [0.42]])) / 0.08))
    x = (amounts @ bands + 1 + np.sin(7 * axis)) * random.lognormal(0, 0.3, (rows, 1))
    x += random.normal(0, 0.3, (rows, 1)) + random.normal(0, 0.001, x.shape)
    channels = pd.DataFrame(x, columns=[f"{prefix}{900 + 5 * at}" for at in range(40)])
    return channels, 100 * amounts[:, 0]


def select(table, **spec):
    return consift.select(table, 1, **{"targets": "y", "outer_folds": 0} | spec)


def error(result, table):
    return np.sqrt(np.square(result.predict(table).y - table.y).mean())


def test_a_target_over_decades_keeps_its_units_in_predictions_intervals_and_effects():
    result, fresh = select(viscosities(60, 0), outer_folds=3), viscosities(400, 1)
    assert result.transforms == [{"columns": ["y"], "name": "log"}]
    predicted = result.predict(fresh)
    assert np.abs(np.log10(predicted.y / fresh.y)).median() < 0.05
    assert predicted.y_lower.min() > 0
    covered = fresh.y.between(predicted.y_lower, predicted.y_upper)
    assert covered.groupby(fresh.y > fresh.y.median()).mean().between(0.8, 0.99).all()
    assert max(result.effects[0]["values"]) > 5000
    assert result.predict({"polymer": 50, "salt": 0}).y.item() < 3 * result.dataset.y.max()
    assert select(viscosities(60, 0), transform=False).transforms == []


@pytest.mark.parametrize("job", [consift.select, consift.compare])
def test_stated_logarithms_reach_any_model(job):
    table = viscosities(30, 0)
    keys = (
        {"models": "linear"}
        if job is consift.compare
        else {"methods": {"search": "forward", "model": "linear"}}
    )
    result = job(table, 1, targets="y", transform={"y": "log", "polymer": "log"}, **keys)
    x = table[["polymer", "salt"]].assign(polymer=np.log(table.polymer))
    wanted = np.exp(LinearRegression().fit(x, np.log(table.y)).predict(x))
    np.testing.assert_allclose(result.predict(table).y, wanted.clip(table.y.min() / 2))


def test_a_dilution_series_is_fitted_in_its_logarithm_unless_that_is_forbidden():
    table = pd.DataFrame({"conc": np.geomspace(0.001, 30, 12).repeat(2), "ph": [5, 7] * 12})
    table["y"] = np.log10(table.conc) + table.ph + np.random.default_rng(0).normal(0, 0.05, 24)
    assert [term["term"] for term in select(table).equations[0]["terms"]][:2] == [
        "intercept",
        "log(conc)",
    ]
    assert select(table, transform={"conc": "none"}).transforms == []


@pytest.fixture(scope="module")
def scattered():
    (channels, y), (fresh, fresh_y) = spectra(60, 0), spectra(100, 1)
    table = channels.assign(y=y)
    return table, fresh.assign(y=fresh_y), select(table)


def test_scatter_is_corrected_and_new_rows_go_in_raw(scattered, tmp_path):
    table, fresh, result = scattered
    assert result.transforms[0] == {"columns": list(table.columns[:-1]), "name": "snv"}
    assert error(result, fresh) < 0.5 * error(select(table, preprocess=False), fresh)
    result.save(tmp_path)
    assert error(consift.Result.load(tmp_path), fresh) == error(result, fresh)
    gappy = fresh.assign(nm1050=np.nan)
    assert np.isfinite(result.predict(gappy).y).all()


def test_short_lists_take_raw_channels(scattered):
    _, fresh, result = scattered
    point = result.front[-1]
    filters = result.with_features(point)
    assert filters.transforms == []
    assert np.corrcoef(filters.predict(fresh[point["features"]]).y, fresh.y)[0, 1] > 0.8
    with pytest.raises(consift.InputError, match="nm"):
        result.predict(fresh[point["features"]])


def test_stated_steps_are_scipys_on_each_of_two_spectra():
    (first, y), (second, _) = spectra(120, 0), spectra(120, 1, "raman")
    table = first.join(second).assign(moisture=np.sin(np.arange(120)), y=y)
    steps = ["snv", {"derivative": 1, "window": 7}]
    ridge = {"name": "ridge", "params": {"alpha": 1.0}}
    ours = consift.compare(
        table, 1, targets="y", models=ridge, preprocess=steps, resampling="kfold"
    )
    assert [each["name"] for each in ours.transforms] == ["snv", "derivative 1, window 7"] * 2
    by_hand = table.copy()
    for channels in first, second:
        by_hand[channels.columns] = savgol_filter(zscore(channels, axis=1, ddof=1), 7, 2, 1)
    theirs = consift.compare(by_hand, 1, targets="y", models=ridge, resampling="kfold")
    np.testing.assert_allclose(ours.predict(table).y, theirs.predict(by_hand).y, atol=1e-6)


def test_preprocessing_without_a_spectrum_is_refused():
    with pytest.raises(consift.InputError, match="No columns form a spectrum"):
        select(viscosities(30, 0), preprocess=["snv"])


def test_a_stray_zero_does_not_spoil_a_logged_target():
    table = viscosities(40, 0)
    table.loc[table.y.idxmin(), "y"] = 0.0
    dataset, _ = prepare(table, parse_spec({"targets": "y"}))
    logged = transformed(dataset, [Transform(name="log", columns=["y"])], np.arange(40)).y
    assert logged.min() == pytest.approx(np.log(table.y[table.y > 0].min() / 2))


@pytest.mark.parametrize("n_columns", [4, 50])
def test_the_evidence_is_a_ratio_of_normal_likelihoods(n_columns):
    random = np.random.default_rng(0)
    x = zscore(random.normal(size=(20, n_columns)))
    y = zscore(x[:, 0] + random.normal(size=20)) / np.sqrt(20)
    contrasts = helmert(20)

    def likelihood(prior_variance):
        shape = np.eye(19) + prior_variance * contrasts @ x @ x.T @ contrasts.T
        noise = contrasts @ y @ np.linalg.solve(shape, contrasts @ y) / 19
        return multivariate_normal(cov=noise * shape).logpdf(contrasts @ y)

    priors = min(x.shape) / np.square(x).sum() / np.logspace(-6, 2, 9)
    wanted = 2 * (max(map(likelihood, priors)) - likelihood(0))
    assert evidence(x, y) == pytest.approx(wanted, rel=1e-5)


def test_copies_of_each_scan_do_not_change_the_preprocessing():
    channels, y = spectra(40, 3)
    table = channels.assign(y=y, sample=np.arange(40))
    once, thrice = (select(pd.concat([table] * n), group="sample") for n in (1, 3))
    assert once.transforms
    assert thrice.transforms == once.transforms


def test_a_spectrum_is_recognised_though_scatter_is_nearly_all_its_variance():
    random, band = np.random.default_rng(0), np.exp(-np.square((np.arange(60) - 20) / 3))
    x = (1 + random.random((50, 1)) * band) * random.lognormal(0, 0.3, (50, 1))
    table = pd.DataFrame(x + random.normal(0, 0.002, x.shape)).add_prefix("nm")
    dataset, _ = prepare(table.assign(y=random.random(50)), parse_spec({"targets": "y"}))
    assert [len(each["features"]) for each in similar_features.spectra(dataset)] == [60]
