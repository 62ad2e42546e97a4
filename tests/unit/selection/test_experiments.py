"""Small designed experiments through the default job, with statsmodels as the reference."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import consift


def factorial(names, levels=(-1.0, 1.0)):
    return pd.DataFrame(product(levels, repeat=len(names)), columns=list(names))


def composite():
    axes = pd.DataFrame(np.vstack([np.eye(3), -np.eye(3), np.zeros((4, 3))]), columns=list("abc"))
    return pd.concat([factorial("abc"), axes], ignore_index=True)


def with_target(table, formula, sd=1.0, seed=0):
    return table.assign(
        y=table.eval(formula) + np.random.default_rng(seed).normal(0, sd, len(table))
    )


def select(table, **spec):
    return consift.select(table, 1, **{"targets": "y", "outer_folds": 0} | spec)


def confirmed(result):
    return {feature["name"] for feature in result.features if feature["confirmed"]}


def names(equation):
    return [term["term"] for term in equation["terms"]]


def design_matrix(table, equation):
    formulas = (name.replace("^", "**") for name in names(equation))
    return np.transpose(
        [np.ones(len(table)) if f == "intercept" else table.eval(f) for f in formulas]
    )


@pytest.fixture(scope="module")
def study():
    coded = with_target(composite(), "70 + 6 * a - 4 * b + 3 * a * b - 5 * a * a")
    natural = coded.assign(a=15 + 5 * coded.a, b=0.3 + 0.1 * coded.b)
    return coded, natural, select(natural, outer_folds=None)


def test_the_job_finds_the_factors_and_leaves_out_one_run_at_a_time(study):
    *_, result = study
    assert confirmed(result) == set(result.selected) == {"a", "b"}
    assert [member["name"] for member in result.model] == ["response_surface"]
    assert [set(pair["features"]) for pair in result.interactions] == [{"a", "b"}]
    assert result.estimate["folds"] == 18
    assert 0.7 < result.estimate["selected"]["rmse"]["y"] < 1.7


def test_the_equation_is_statsmodels(study):
    coded, natural, result = study
    (equation,) = result.equations
    assert names(equation) == ["intercept", "a", "b", "a * b", "a^2"]
    fit = sm.OLS(coded.y, design_matrix(coded, equation)).fit()
    terms = pd.DataFrame(equation["terms"])
    np.testing.assert_allclose(
        terms[["coefficient", "se", "p_value"]].T, [fit.params, fit.bse, fit.pvalues]
    )
    np.testing.assert_allclose(design_matrix(natural, equation) @ terms.natural, fit.fittedvalues)
    np.testing.assert_allclose(equation["residuals"], fit.resid, atol=1e-9)
    press = np.square(fit.get_influence().resid_press).sum()
    assert (equation["r2"], equation["q2"]) == pytest.approx(
        (fit.rsquared, 1 - press / fit.centered_tss)
    )
    by_setting = smf.ols(
        "y ~ C(setting)", coded.assign(setting=coded.groupby([*"abc"]).ngroup())
    ).fit()
    assert equation["pure_error_sd"] == pytest.approx(by_setting.scale**0.5)
    assert equation["lack_of_fit_p"] == pytest.approx(by_setting.compare_f_test(fit)[1])


def test_a_list_of_terms_is_fitted_as_it_is_given(study):
    coded, *_ = study
    model = {"name": "response_surface", "params": {"terms": ["a", "b", "b^2", "b * a"]}}
    (equation,) = select(coded, final_model=model).equations
    assert names(equation) == ["intercept", "a", "b", "a * b", "b^2"]
    wanted = sm.OLS(coded.y, design_matrix(coded, equation)).fit().params
    np.testing.assert_allclose([term["coefficient"] for term in equation["terms"]], wanted)
    with pytest.raises(consift.InputError, match="no feature 'd'"):
        select(coded, final_model={"name": "response_surface", "params": {"terms": ["a * d"]}})


def test_terms_that_the_design_cannot_tell_apart_are_named():
    half = factorial("abc").eval("d = a * b * c")
    table = with_target(pd.concat([half] * 2, ignore_index=True), "5 * (a + b + c + d + a * b)")
    result = select(table)
    (product_term,) = (term for term in result.equations[0]["terms"] if "*" in term["term"])
    assert {product_term["term"], *product_term["aliases"]} == {"a * b", "c * d"}
    assert {frozenset(pair["features"]) for pair in result.interactions} == {
        frozenset("ab"),
        frozenset("cd"),
    }


@pytest.mark.parametrize("spec", [{}, {"block": "day"}], ids=["found", "given"])
def test_blocks_do_not_hide_the_factors(spec):
    runs = pd.concat([factorial("abc")] * 3, ignore_index=True).sample(frac=1, random_state=1)
    table = with_target(runs.assign(day=np.repeat([1, 2, 3, 4, 5, 6], 4)), "a - b", 0.3)
    table["y"] += np.repeat([4, -5, 1, 6, -3, -2], 4)
    result = select(table, **spec)
    assert confirmed(result) - {"day"} == {"a", "b"}
    assert ("day" in result.selected) == (not spec)
    ours = {term["term"]: term["se"] for term in result.equations[0]["terms"]}
    assert ours["a"] == pytest.approx(smf.ols("y ~ a + b + C(day)", table).fit().bse["a"])
    if not spec:
        day = next(effect for effect in result.effects if effect["feature"] == "day")
        assert (day["label"], day["direction"], day["grid"]) == (True, "differs", [*range(1, 7)])
        assert len(result.design_space({"y": [-9, None]})["ranges"]["day"]) == 1


def test_a_numbered_amount_that_saturates_is_no_block():
    table = with_target(factorial("ab", range(1, 6)), "10 * (a > 1) + b", 0.3)
    assert not any(feature["label"] for feature in select(table, transform=False).features)


def test_a_mixture_gets_scheffes_terms():
    shares = [parts for parts in product(range(5), repeat=3) if sum(parts) == 4]
    table = with_target(
        pd.DataFrame(shares, columns=list("abc")) / 4, "40 * a + 20 * b + 60 * b * c"
    )
    result = select(table)
    (equation,) = result.equations
    assert {effect["feature"]: effect["direction"] for effect in result.effects}["c"] == "falls"
    assert names(equation) == ["a", "b", "c", "b * c"]
    wanted = sm.OLS(table.y, design_matrix(table, equation)).fit().params
    np.testing.assert_allclose([term["coefficient"] for term in equation["terms"]], wanted)


@pytest.mark.parametrize("formula", ["z / 2", "z * (a - b) + z * z / 99", "z * (3 * a + b - c)"])
def test_a_mixture_with_a_process_factor_has_an_equation_in_its_units(formula):
    shares = [*np.eye(3), *(1 - np.eye(3)) / 2, [0.33333] * 3]
    runs = pd.DataFrame([[*s, z] for s in shares for z in (40, 60, 80)], columns=list("abcz"))
    table = with_target(runs, f"40 * a + 20 * b + {formula}", 0.3)
    (equation,) = select(table, transform=False).equations
    terms = pd.DataFrame(equation["terms"])
    fitted = design_matrix(table, equation) @ terms.natural
    np.testing.assert_allclose(fitted, equation["fitted"], atol=0.01)
    assert terms.se.max() < 5  # Parts that were rounded make no term estimable.


def test_categories_and_several_targets_with_blanks():
    table = pd.DataFrame(product([1, 2, 3], [10, 20, 30], "ABC"), columns=["a", "b", "grade"])
    table = with_target(table, "4 * a * (grade == 'B') + a - 5", 0.5)
    table["z"] = (0.3 * table.b + np.random.default_rng(1).normal(0, 0.5, 27)).mask(table.index < 2)
    result = select(table, targets=["y", "z"])
    assert confirmed(result) == {"a", "b", "grade"}
    of_y, of_z = map(names, result.equations)
    assert {"a", "grade [B]", "a * grade [B]"} <= set(of_y)
    assert of_z == ["intercept", "b"]


def test_six_vessels_of_a_batch_are_not_six_runs():
    batches = with_target(composite().drop_duplicates(), "8 * a", 2.0)
    vessels = with_target(batches.loc[batches.index.repeat(6)].reset_index(drop=True), "y", 0.2, 1)
    result = select(vessels, outer_folds=None)
    assert confirmed(result) == {"a"}
    assert result.estimate["folds"] == 15
    assert result.estimate["selected"]["rmse"]["y"] > 1.2
    (equation,) = result.equations
    means = vessels.groupby([*"abc"], as_index=False).mean()
    wanted = sm.OLS(means.y, design_matrix(means, equation)).fit().bse
    np.testing.assert_allclose([term["se"] for term in equation["terms"]], wanted)
    assert equation["pure_error_sd"] == pytest.approx(0.2, rel=0.2)


def test_curvature_without_a_slope_is_found_at_an_optimum():
    axes = pd.DataFrame(2**0.5 * np.vstack([np.eye(2), -np.eye(2), np.zeros((5, 2))]))
    design = pd.concat([factorial("ab"), axes.set_axis(["a", "b"], axis=1)], ignore_index=True)
    result = select(with_target(design, "80 - 6 * a * a - 4 * b * b"), outer_folds=None)
    assert confirmed(result) == {"a", "b"}
    assert result.estimate["selected"]["r2"]["y"] > 0.8


def test_a_replicated_lattice_needs_no_run_to_spare():
    points = [(2, 0, 0), (0, 2, 0), (0, 0, 2)] * 2 + [(1, 1, 0), (1, 0, 1), (0, 1, 1)] * 3
    lattice = pd.DataFrame(np.divide(points, 2), columns=list("abc"))
    table = with_target(lattice, "12 * a + 9 * b + 16 * c + 18 * a * b + 9 * a * c", 0.7)
    assert select(table, outer_folds=None).estimate["selected"]["r2"]["y"] > 0.7


def test_noise_seldom_gets_a_selection():
    selected = [bool(select(with_target(composite(), "0 * a", seed=s)).selected) for s in range(40)]
    assert stats.binomtest(sum(selected), 40, 0.05, "greater").pvalue > 0.1


@settings(max_examples=5)
@given(st.floats(-100, 100), st.floats(0.01, 100), st.integers(0, 99))
def test_the_factors_units_change_no_prediction(centre, step, seed):
    coded = with_target(composite(), "5 * a + 3 * b * a + 2 * b", seed=seed)
    natural = coded.assign(a=centre + step * coded.a)
    one, other = (select(table, transform=False).predict(table).y for table in (coded, natural))
    np.testing.assert_allclose(one, other, atol=1e-4)


def coefficients(equation, kind="coefficient"):
    return {term["term"]: term[kind] for term in equation["terms"]}


def test_blocks_keep_their_names_and_are_no_error():
    runs = pd.concat([factorial("abc")] * 2, ignore_index=True)
    table = with_target(runs, "3 * a + 2 * b", 0.2).assign(day=["Tue"] * 8 + ["Mon"] * 8)
    table["y"] += 20 * (table.day == "Tue")
    result = select(table, block="day", outer_folds=None)
    assert coefficients(result.equations[0])["day [Tue]"] == pytest.approx(10, abs=0.2)
    assert result.estimate["selected"]["rmse"]["y"] < 0.4
    assert 3 < result.estimate["no_features"]["rmse"]["y"] < 5


@pytest.mark.parametrize("model", ["auto", "extra_trees"])
def test_blocks_are_allowed_for_in_any_table(model):
    random, day = np.random.default_rng(0), np.repeat(range(4), 12)
    table = pd.DataFrame(random.random((48, 4)), columns=list("abcd")).assign(day=day)
    table["a"] += day / 4  # partly confounded with the blocks
    table = with_target(table, "2 * a", 0.1)
    table["y"] += np.array([0, 10, -8, 20])[day]
    result = select(table, block="day", final_model=model)
    assert confirmed(result) == {"a"}
    predicted = result.predict(table.drop(columns="day")).y
    assert np.std(predicted - 2 * table.a) < 0.1


def test_a_block_names_the_product_that_it_hides():
    runs = factorial("abcd")
    table = with_target(runs.assign(day=runs.a * runs.b), "3 * a + 2 * b + 4 * day", 0.2)
    (equation,) = select(table, block="day").equations
    assert coefficients(equation, "aliases")["day [1]"] == ["a * b"]


@pytest.mark.parametrize("means", [[0, 3], [0, 3, 6, 1], [0, 3, 6, 1, 4, 9]])
def test_a_one_way_layout_is_an_analysis_of_variance(means):
    table = pd.DataFrame({"g": list("ABCDEF"[: len(means)]) * 4, "mean": means * 4})
    table = with_target(table, "mean", 0.3).drop(columns="mean")
    result = select(table, outer_folds=None)
    assert confirmed(result) == {"g"}
    assert result.equations[0]["r2"] == pytest.approx(smf.ols("y ~ g", table).fit().rsquared)
    assert result.estimate["selected"]["r2"]["y"] > 0.85


def test_a_blank_is_a_level_of_its_own():
    runs = pd.DataFrame(product(["A", "A", "B", None], [-1, 0, 1], [0, 1]), columns=list("gab"))
    table = with_target(runs.assign(of_g=runs.g.map({"A": 0, "B": 4}).fillna(10)), "of_g + a", 0.2)
    (equation,) = select(table.drop(columns="of_g")).equations
    assert equation["r2"] > 0.99


def test_an_equation_shows_what_a_logarithm_adds_to_zeros():
    runs = pd.DataFrame(product([0, 1, 10, 100], [0, 1, 2, 3]), columns=list("ab"))
    (equation,) = select(with_target(runs, "5 + 3 * log(a + 1) + 0.5 * b", 0.05)).equations
    assert coefficients(equation, "natural")["log(a + 1)"] == pytest.approx(3, abs=0.05)


def test_aliases_of_main_effects_are_no_interactions():
    runs = factorial("abc").eval("d = a * b\ne = a * c")
    for seed in range(4):
        result = select(with_target(runs, "10 + 3 * a + 2 * b + 2 * d", 0.1, seed))
        assert set(result.selected) >= {"a", "b", "d"}
        assert not result.interactions
