"""Intervals follow the row, chances hold, and odd rows are flagged."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import consift
from consift.blas import one_blas_thread
from consift.data.curves.similarity import similarity
from consift.prediction.error_model import conformal
from consift.prediction.totals import totals_in

FOREST = {"name": "extra_trees", "trees": 20}
CURVE = ["q1", "q2", "q3", "q4"]
PARTS = ["a", "b", "c", "d"]


def quick(table, model="linear", **spec):
    spec = {"targets": "y", "models": [model], "links": "none", "resampling": {"folds": 10}} | spec
    return consift.compare(table, n_jobs=1, **spec)


def selected(table, model="linear", **spec):
    methods = [{"search": "importance", "model": model}]
    spec = {"targets": "y", "methods": methods, "resampling": {"repeats": 2}} | spec
    return consift.select(table, n_jobs=1, **spec)


def plane(rows, seed=0, reach=1.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-reach, reach, (rows, 2)), columns=["u", "v"])
    return table.assign(y=3 * table.u + table.v + rng.normal(0, 0.3, rows))


def widths(result, rows):
    answer = result.predict(rows)
    return (answer["y_upper"] - answer["y_lower"]).to_numpy()


def test_the_quantile_is_raised_for_a_small_sample():
    errors = np.random.default_rng(0).permutation(29)[:, None] + 1.0
    assert conformal(errors, np.arange(29), 0.9) == [27]
    assert conformal(errors.repeat(3, axis=0), np.arange(29).repeat(3), 0.9) == [27]


@pytest.mark.parametrize("model", ["linear", "ridge", "gaussian_process", "svr", FOREST])
def test_intervals_widen_away_from_the_training_rows(model):
    answer = widths(quick(plane(60), model), pd.DataFrame({"u": [0, 1.5, 2, 4], "v": 0}))
    assert (np.diff(answer) > 0).all()
    assert answer[-1] > 3 * answer[0]


def test_a_forest_s_intervals_still_cover_where_it_cannot_follow():
    fresh = plane(1500, seed=1, reach=2.5).query("abs(u) > 1.3")
    assert quick(plane(100), FOREST).score(fresh)["coverage"] > 0.87


def test_a_blank_widens_by_how_much_its_column_matters():
    rows = pd.DataFrame({"u": [0, 0, None], "v": [0, None, 0]})
    assert (np.diff(widths(quick(plane(100)), rows)) > 0).all()


def test_errors_that_grow_with_the_value_are_covered_at_both_ends():
    def levels(rows, seed):
        rng = np.random.default_rng(seed)
        dose = rng.uniform(1, 10, rows)
        return pd.DataFrame({"dose": dose, "y": dose * rng.normal(1, 0.1, rows)})

    result, fresh = quick(levels(600, 0)), levels(4000, 1)
    for end in ("dose < 3", "dose > 8"):
        assert result.score(fresh.query(end))["coverage"] == pytest.approx(0.9, abs=0.05)


def test_a_new_or_missing_level_of_a_label_gets_the_wider_interval():
    rng = np.random.default_rng(0)
    offsets = rng.normal(0, 3, 220)

    def papers(numbers):
        table = plane(len(numbers), seed=len(numbers))
        return table.assign(paper=[f"p{n}" for n in numbers], y=table.y + offsets[numbers])

    result = selected(papers(np.arange(20).repeat(8)), "ridge")
    known, new = papers(np.arange(20).repeat(30)), papers(np.arange(20, 220))
    assert widths(result, new).mean() > 4 * widths(result, known).mean()
    for rows in (known, new, new.assign(paper=None)):
        assert 0.85 < result.score(rows)["coverage"] < 0.97
    said = result.predict(pd.concat([known[:1], new[:1]]))["less_certain_for"]
    assert list(said) == ["", "a new paper"]


def drifting(rows=150):
    rng = np.random.default_rng(3)
    walks = pd.DataFrame(rng.normal(size=(rows, 4)).cumsum(axis=0), columns=list("uvwy"))
    return walks.assign(made=pd.date_range("2024-01-01", periods=rows))


def test_a_new_row_is_a_later_one_where_that_is_harder():
    table = drifting()
    result = quick(table, FOREST)
    [later] = result.estimate["harder"]
    assert later["clearly_worse"]
    undated = table.drop(columns="made")
    assert set(result.predict(undated)["less_certain_for"]) == {"later rows"}
    assert widths(result, undated).mean() > 2 * later["selected"]["rmse"]["y"]
    dated = table[:3].assign(made=["2024-02-01", "2025-02-01", None])
    assert list(result.predict(dated)["less_certain_for"]) == ["", "later rows", "later rows"]
    assert widths(result, dated)[0] < widths(result, undated)[0]


def test_without_an_estimate_an_ordered_blend_s_intervals_allow_for_the_choice():
    table = drifting(60)
    result = consift.select(table, n_jobs=1, targets="y", order="made", outer_folds=0)
    errors = result.held_out.predicted - result.dataset.y[result.held_out.rows]
    assert widths(result, table).mean() > 2 * np.quantile(np.abs(errors), 0.9)


def curves(rows, seed, shared):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"u": rng.uniform(-15, 15, rows)})
    errors = 9 * rng.normal(size=(rows, 1 if shared else 4)) + rng.normal(0, 0.5, (rows, 4))
    table[CURVE] = table[["u"]].to_numpy() + np.array([35, 40, 45, 50]) + errors
    return table


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("blanks", [0, 0.2])
def test_the_chance_of_similarity_is_the_share_that_is_similar(shared, blanks):
    table, fresh, reference = curves(500, 0, shared), curves(4000, 1, shared), [35, 40, 45, 50]
    table[CURVE] = table[CURVE].mask(np.random.default_rng(2).random((500, 4)) < blanks)
    chance = quick(table, targets=CURVE).predict(fresh, reference)["chance_similar"]
    similar = pd.Series(consift.metrics.f2(reference, fresh[CURVE].to_numpy()) > 50)
    bins = pd.qcut(fresh.u.abs(), 4)
    np.testing.assert_allclose(chance.groupby(bins).mean(), similar.groupby(bins).mean(), atol=0.07)


PERCENTS = st.lists(st.sampled_from([np.nan, 30, 39, 42, 80, 85, 86, 95]), min_size=5, max_size=5)


@given(reference=PERCENTS, curve=PERCENTS)
def test_a_verdict_is_the_rule_applied_point_by_point(reference, curve):
    gaps = []
    for wanted, got in zip(reference, curve, strict=True):
        if not np.isnan(wanted + got):
            gaps.append(wanted - got)
            if max(wanted, got) > 85:
                break
    similar = len(gaps) >= 3 and 50 * np.log10(100 / np.sqrt(1 + np.mean(np.square(gaps)))) > 50
    answer = similarity(np.array(reference, float), np.array([curve], float))
    assert (answer.used.sum(), answer.similar[0]) == (len(gaps), similar)


def test_of_two_media_the_less_similar_decides():
    table = curves(60, 0, shared=True).reset_index().melt(["index", "u"], CURVE, "t", "acid")
    table = table.assign(t=table.t.str[1].astype(int), water=table.acid + 20)
    curve = {"id": "index", "time": "t", "at": [1, 2, 3, 4]}
    result = quick(table, targets=["acid", "water"], curve=curve)
    curves_at_0 = result.predict({"u": 0}).iloc[0, :8].to_numpy(float)
    for gaps in ([2, 5], [12, 2], [2, 12]):
        answer = result.predict({"u": 0}, curves_at_0 - np.repeat(gaps, 4)).iloc[0]
        assert answer.f2 == pytest.approx(100 - 25 * np.log10(1 + max(gaps) ** 2))
        assert answer.similar == (max(gaps) < 10)


def test_blas_has_one_thread_until_the_last_of_overlapping_predictions_ends():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with one_blas_thread():  # which loads the libraries
        assert threads() == {1}
    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}


def mixtures(rows, seed, idle=3):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(100 * rng.dirichlet([1] * 4, rows), columns=PARTS).round(1)
    noise = pd.DataFrame(rng.normal(size=(rows, idle))).add_prefix("n")
    return table.join(noise).assign(y=table.a + rng.normal(0, 1, rows))


@pytest.mark.parametrize("idle", [3, 120])
def test_parts_that_miss_their_total_are_flagged_though_the_model_uses_one(idle):
    result = selected(mixtures(80, 0, idle), "ridge", keep="a", outer_folds=0)
    rows = mixtures(300, 1, idle)
    rows.loc[0, PARTS], rows.loc[1, PARTS] = 65, 10
    rows.loc[2, PARTS] = [60, 60, None, 5]
    said = result.predict(rows)["outside"]
    assert said[:3].str.endswith("the combination of a, b, c, d").all()
    assert said[3:].str.contains("combination").mean() < 0.02
    assert "combination" not in result.predict(rows[result.selected][3:4])["outside"].item()


def test_a_broken_correlation_is_flagged():
    rng = np.random.default_rng(0)
    table = plane(120).assign(w=lambda t: t.u + rng.normal(0, 0.1, 120))
    rows = pd.DataFrame({"u": [0.8, 0.8, 0.8], "v": [0, 0, None], "w": [0.8, -0.8, -0.8]})
    assert list(quick(table).predict(rows)["outside"]) == ["", *["the combination of u, w"] * 2]


def test_totals_are_found_apart_and_only_where_they_are():
    rng = np.random.default_rng(0)
    table = mixtures(60, 0).join(pd.DataFrame(rng.uniform(1, 9, (60, 8))).add_prefix("x"))
    table[["e", "f", "g"]] = (100 * rng.dirichlet([3] * 3, 60)).round(1)
    table["pH"] = rng.normal(7, 0.001, 60)
    dataset = quick(table).dataset
    answer = {
        "".join(dataset.columns[at].source for at in total.columns): total.sum
        for total in totals_in(dataset)
    }
    assert answer == {"abcd": 100, "efg": 100}
    assert not totals_in(quick(table.drop(columns=["d", "g"])).dataset)


def test_a_total_is_found_beside_a_spectrum():
    walks = 100 + np.random.default_rng(0).normal(size=(60, 450)).cumsum(axis=1)
    dataset = quick(mixtures(60, 0).join(pd.DataFrame(walks).add_prefix("nm")), "ridge").dataset
    [total] = totals_in(dataset)
    assert [dataset.columns[at].source for at in total.columns] == PARTS


def test_without_an_estimate_intervals_allow_for_a_choice_among_noise():
    methods, covered = [{"search": "forward", "model": "linear"}], []
    for seed in range(12):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(530, 61))).add_prefix("x")
        table = table.eval("y = 0.5 * x0 + x60").drop(columns="x60")
        result = selected(table[:30], methods=methods, outer_folds=0)
        covered.append(result.score(table[30:])["coverage"])
    assert 0.86 < np.mean(covered) < 0.95


def test_a_spectrum_with_a_faint_new_band_is_flagged():
    rng, axis = np.random.default_rng(0), np.arange(60)
    bands = np.exp(-(((axis - np.array([[10], [25], [40], [32]])) / 8) ** 2))
    amounts = rng.uniform(1, 2, (280, 3))
    spectra = pd.DataFrame(amounts @ bands[:3] + rng.normal(0, 1e-4, (280, 60))).add_prefix("nm")
    result = quick(spectra[:80].assign(y=amounts[:80, 0]), "ridge")
    said = [result.predict(spectra[80:] + size * bands[3])["outside"] for size in (0, 0.003)]
    assert [text.str.contains("of nm0 to nm59").mean() for text in said] == [0, 1]
