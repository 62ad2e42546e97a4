"""An external test set, checked against scikit-learn's metrics."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics

import consift
from consift.prediction import Prediction, score_of
from consift.prediction.scoring import scored_frame
from consift.simulation import small_table
from consift_services.cli.main import main

TARGETS = ["q15", "q30", "q60"]
FRESH = small_table(50, seed=1)


def compare(table, **spec):
    spec = {"targets": TARGETS, "models": "linear", "links": "none"} | spec
    return consift.compare(table, n_jobs=1, resampling={"folds": 5}, **spec)


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("r2", metrics.r2_score),
    ],
)
def test_the_score_is_the_job_s_metric(metric, peer):
    result = compare(small_table(), metric=metric)
    score, answer = result.score(FRESH), result.predict(FRESH)
    wanted = peer(FRESH[TARGETS], answer[TARGETS], multioutput="raw_values")
    assert score["score"] == pytest.approx(wanted.mean())
    assert list(score["per_target"].values()) == pytest.approx(wanted)
    inside = [FRESH[t].between(answer[f"{t}_lower"], answer[f"{t}_upper"]) for t in TARGETS]
    assert score["coverage"] == pytest.approx(np.mean(inside))
    rows = pd.DataFrame(json.loads(json.dumps(score, allow_nan=False))["rows"])
    np.testing.assert_allclose(rows["q30_error"], answer["q30"] - FRESH["q30"])
    assert list(rows["q30_covered"]) == list(inside[1])


def test_blank_and_absent_targets_are_left_out():
    result, fresh = compare(small_table(), metric="f2"), FRESH.drop(columns="q15")
    fresh.loc[:9, ["q30", "q60"]] = np.nan
    score, answer = result.score(fresh), result.predict(fresh)
    each = consift.metrics.f2(fresh[TARGETS[1:]][10:], answer[TARGETS[1:]][10:])
    assert (score["score"], score["scored"]) == (pytest.approx(each.mean()), 40)
    assert score["per_target"]["q15"] is score["rows"][0]["q30_covered"] is None
    with pytest.raises(consift.InputError, match=r"no measured targets.*'q15'"):
        result.score(FRESH.drop(columns=TARGETS))


def test_a_column_of_the_table_does_not_pass_for_the_prediction_s_error():
    result = compare(small_table(), metric="rmse")
    [row] = result.score(FRESH[:1].assign(q30_error="within 2%"))["rows"]
    assert row["q30_error"] == pytest.approx(row["q30"] - FRESH.q30[0])
    assert row["q30_error_"] == "within 2%"


def test_a_target_called_row_is_in_the_scored_table():
    table = small_table().rename(columns={"q15": "row"})
    result = compare(table, targets=["row", "q30"], ignore="q60")
    answer = Prediction(result, table, measured=True)
    scored = scored_frame(answer, score_of(result, answer))
    np.testing.assert_allclose(scored["row"], result.predict(table)["row"])


def test_a_long_table_is_scored_by_curve_in_the_job_s_units():
    def long(table):
        points = table.reset_index().melt(["index", "binder", "force"], TARGETS, "t", "q")
        return points.assign(t=points.t.str[1:].astype(int), q=points.q / 100)

    curve = {"id": "index", "time": "t", "at": [15, 30, 60]}
    result = compare(long(small_table()), targets="q", curve=curve, target_scale=100, metric="rmse")
    wide = compare(small_table(), ignore="humidity", times=[15, 30, 60], metric="rmse")
    assert result.score(long(FRESH))["score"] == pytest.approx(wide.score(FRESH)["score"])


def test_classes_are_right_or_wrong_and_a_new_one_is_wrong():
    def classed(table):
        return table.drop(columns=TARGETS).assign(y=np.where(table.q30 > 70, "fast", "slow"))

    result, fresh = compare(classed(small_table()), targets="y"), classed(FRESH)
    answer = result.predict(fresh)
    peer = metrics.log_loss(fresh.y, answer[["y_p_fast", "y_p_slow"]])
    assert result.score(fresh)["score"] == pytest.approx(peer)
    fresh.loc[0, "y"], fresh.loc[1, "y"] = "capped", None
    score = result.score(fresh)
    assert score["errors"]["accuracy"]["y"] == pytest.approx((answer.y == fresh.y).sum() / 49)
    assert [row["y_right"] for row in score["rows"][:2]] == [False, None]
    assert score["coverage"] is None


def test_the_command_scores_a_table_that_has_the_targets(tmp_path):
    result = compare(small_table(), metric="rmse")
    result.save(tmp_path)
    FRESH.to_csv(tmp_path / "new.csv", index=False)
    command, score = ["predict", str(tmp_path), str(tmp_path / "new.csv")], result.score(FRESH)
    answer = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)
    assert answer["score"]["score"] == pytest.approx(score["score"])
    text = CliRunner().invoke(main, [*command, "--out", str(tmp_path / "p.csv")]).stdout
    assert f"On the 50 measured rows it scores rmse {score['score']:.2f}" in text
    assert f"intervals hold {score['coverage']:.0%}" in text
    assert list(pd.read_csv(tmp_path / "p.csv")["q15_measured"]) == list(FRESH["q15"])

    FRESH.assign(q30="pending").to_csv(tmp_path / "new.csv", index=False)
    unscored = CliRunner().invoke(main, [*command, "--json"])
    assert list(json.loads(unscored.stdout)) == ["predictions"]
    assert "Not scored." in unscored.stderr

    FRESH.assign(**dict.fromkeys(TARGETS)).to_csv(tmp_path / "new.csv", index=False)
    assert list(json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)) == [
        "predictions"
    ]
