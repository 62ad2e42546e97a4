import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import consift
from consift.data.preparation.prepare import prepare
from consift.job import Study
from consift.spec.given import parse_spec
from consift.study import comparison
from consift.study.evaluation import evaluate
from consift.study.tasks import Answer, Task

TIMES = [1.0, 2.0, 4.0, 8.0]
TARGETS = ["c 1h", "c 2h", "c 4h", "c 8h"]
FEATURES = ["herb a", "herb b"]


def prescriptions(n=6, replicates=2):
    rng = np.random.default_rng(0)
    doses = rng.uniform(1, 5, (n, 2)).repeat(replicates, axis=0)
    level = (10 + doses @ [4, 2]) * rng.lognormal(0, 0.1, len(doses))
    curves = np.outer(level, np.exp(-0.2 * np.array(TIMES))) + rng.normal(0, 0.1, (len(doses), 4))
    return pd.DataFrame(np.hstack([doses, curves]), columns=FEATURES + TARGETS)


def compare(table, **spec):
    return consift.compare(table, n_jobs=1, **{"targets": TARGETS, "models": ["linear"]} | spec)


def answer(result):
    """The document as strict JSON, without what may differ between runs."""
    return json.dumps({**result.to_dict(), "cost": None, "provenance": None}, allow_nan=False)


def row_of(result, model, link, previous=None):
    [row] = [
        r for r in result.rows if (r["model"], r["link"], r["previous"]) == (model, link, previous)
    ]
    return row


def plain_loop(table, estimator, sees, measured):
    y = table[TARGETS]
    predicted = y * np.nan
    for train, test in LeaveOneGroupOut().split(table, groups=table["herb a"]):
        new = table.iloc[test].copy()
        for target in TARGETS:
            inputs = FEATURES + sees[target]
            model = TransformedTargetRegressor(
                make_pipeline(StandardScaler(), estimator), transformer=StandardScaler()
            ).fit(table.iloc[train][inputs].to_numpy(), y.iloc[train][target].to_numpy())
            predicted.loc[test, target] = model.predict(new[inputs].to_numpy())
            if not measured:
                new[target] = predicted.loc[test, target]
    error = (predicted - y).abs()
    return {"rmse": (error**2).mean() ** 0.5, "mae": error.mean(), "mape": (error / y).mean()}


class Fussy(RegressorMixin, BaseEstimator):
    """Predicts perfectly, but for the trouble that it is told to make."""

    def __init__(self, trouble="raise"):
        self.trouble = trouble

    def fit(self, x, y):
        if self.trouble == "raise" and x.shape[1] > 2:
            raise ArithmeticError("too\nwide")
        self.line_ = LinearRegression().fit(x, y)
        return self

    def predict(self, x):
        bad = {"nan": np.nan, "huge": 1e200}.get(self.trouble, 0.0)
        return self.line_.predict(x) + np.where(x[:, 0] > 4, bad, 0)


@pytest.fixture(scope="module")
def compared():
    return compare(prescriptions(), models=["linear", {"name": "svr", "params": {"tol": 1e-9}}])


def test_every_row_equals_a_plain_loop_in_which_replicates_leave_together(compared):
    estimators = {"linear": LinearRegression(), "svr": SVR(kernel="linear", tol=1e-9)}
    assert len(compared.rows) == 10
    assert row_of(compared, "svr", "previous", "measured")["sees"]["c 8h"] == ["c 4h"]
    for row in compared.rows:
        measured = row["previous"] == "measured"
        wanted = plain_loop(prescriptions(), estimators[row["model"]], row["sees"], measured)
        for metric, errors in wanted.items():
            assert row[metric]["per_target"] == pytest.approx(errors.to_dict(), rel=1e-5)
            assert row[metric]["mean"] == pytest.approx(errors.mean(), rel=1e-5)
            assert row[metric]["sd"] == pytest.approx(errors.std(), rel=1e-4)


def test_improvement_is_against_each_other_link_in_the_same_mode(compared):
    for link in ("none", "random"):
        table = compared.improvement[f"against_{link}"]
        assert len(table) == 4
        for row in table:
            linked = row_of(compared, row["model"], "previous", row["previous"])
            other = row_of(
                compared, row["model"], link, None if link == "none" else row["previous"]
            )
            ratio = linked["mae"]["mean"] / other["mae"]["mean"]
            assert row["mae"] == pytest.approx(100 * (1 - ratio), abs=1e-6)


def test_the_best_row_needs_no_measurement_and_rounding_earns_no_link():
    result = compare(prescriptions(), links=["random", "previous", "none"])
    assert row_of(result, "linear", "previous", "measured")["score"] < 0.7 * result.best["score"]
    assert (result.best["link"], result.best["previous"]) == ("none", None)
    assert result.rows[result.best["row"]]["link"] == "none"
    errors = result.held_out.predicted - result.dataset.y[result.held_out.rows]
    assert np.abs(errors).mean() == pytest.approx(result.rows[result.best["row"]]["mae"]["mean"])


def test_links_and_modes_share_fits(monkeypatch):
    fits = []
    monkeypatch.setattr(Fussy, "fit", lambda self, x, y: fits.append(x.shape))
    monkeypatch.setattr(Fussy, "predict", lambda self, x: x[:, -1])
    result = compare(prescriptions(), models=[Fussy()])
    different = {(t, *row["sees"][t]) for row in result.rows for t in TARGETS}
    # The choice inside the outer folds fits on fewer rows, and the final model on more.
    assert sum(rows == 10 for rows, _ in fits) == 6 * len(different) <= 6 * 9


@pytest.mark.parametrize(("trouble", "cause"), [("nan", "finite"), ("huge", "score")])
def test_a_model_that_fails_on_some_folds_never_wins(trouble, cause):
    result = compare(prescriptions(), models=[Fussy(trouble), "svr"], links="none")
    assert cause in result.rows[0]["error"]
    assert result.rows[0]["rmse"] is None
    assert result.best["model"] == "svr"
    assert "NaN" not in answer(result)


def test_a_failing_link_fails_its_own_rows_with_the_cause():
    result = compare(prescriptions(), models=[Fussy()])
    assert [row["error"] for row in result.rows] == [None] + ["ArithmeticError: too wide"] * 4
    assert {row["rmse"] for row in result.improvement["against_none"]} == {None}
    assert sum("too wide" in warning for warning in result.warnings) == 1


def test_when_every_row_fails_there_is_no_best_and_no_prediction(tmp_path):
    compare(prescriptions(), models=[Fussy("nan")]).save(tmp_path)
    result = consift.Result.load(tmp_path)
    assert result.best is None
    with pytest.raises(consift.InputError, match="No model"):
        result.predict(prescriptions())


def test_the_answer_is_the_same_however_tasks_are_cut_sent_and_ordered(monkeypatch):
    spec = {"kind": "compare", "targets": TARGETS, "models": ["pls", "extra_trees"]}
    whole = compare(prescriptions(), **spec)
    monkeypatch.setattr(comparison, "_TASK_SECONDS", 0)
    study = Study(*prepare(prescriptions(), parse_spec(spec)))
    while tasks := list(iter(study.take, None)):
        for task in reversed(tasks):
            sent = Task.from_json(json.loads(json.dumps(task.to_json())))
            found = json.dumps(evaluate(study.dataset, sent).to_json(), allow_nan=False)
            study.deliver(task, Answer.from_json(json.loads(found)))
    assert study.plan.fraction() == pytest.approx(1)
    assert answer(study.result()) == answer(whole)


def test_blanks_work_with_every_learner_and_link():
    table = prescriptions()
    table.loc[7, "herb a"] = table.loc[2, "c 1h"] = table.loc[[2, 5], "c 2h"] = np.nan
    table.loc[2:, "c 4h"] = np.nan
    table.loc[3, "c 8h"] = 0.0
    mlp = {"name": "mlp", "params": {"max_iter": 3}}
    models = ["linear", "polynomial", "svr", mlp, "pls", {"name": "bagging", "trees": 5}]
    result = compare(table, models=models, resampling={"folds": 2})
    assert [row["error"] for row in result.rows] == [None] * 30
    assert {row["rmse"]["per_target"]["c 4h"] for row in result.rows} == {None}
    assert "NaN" not in answer(result)
    assert sum("mlp reached its iteration limit" in said for said in result.warnings) == 1
    assert any("MAPE" in said for said in result.warnings)


def test_variants_of_a_model_get_their_own_labels():
    variant = {"name": "svr", "params": {"C": 9}, "link": "previous"}
    result = compare(prescriptions(), models=["svr", variant, "svr"], links="none")
    assert [row["model"] for row in result.rows] == ["svr"] + ["svr (link=previous, C=9)"] * 2


def test_one_target_has_no_links_and_noise_has_no_winner():
    table = prescriptions(12, 1).assign(noise=np.random.default_rng(3).normal(size=12))
    result = compare(table, targets="noise", resampling={"repeats": 3})
    assert [(row["link"], row["rmse"]["sd"]) for row in result.rows] == [("none", None)]
    assert set(result.held_out.folds) == {0, 1, 2}
    assert any("better than the training mean" in said for said in result.warnings)


@pytest.mark.parametrize(
    ("spec", "warns"),
    [
        ({}, False),
        ({"links": "none"}, False),
        ({"links": "previous"}, True),
        ({"links": "none", "models": [{"name": "linear", "link": "previous"}]}, True),
    ],
)
def test_one_target_brings_a_warning_only_if_a_link_was_asked_for(spec, warns):
    result = compare(prescriptions(), targets="c 8h", **spec)
    assert any("A link needs" in said for said in result.warnings) == warns


def test_classes_are_compared_on_their_own_metrics():
    table = prescriptions(16, 1)
    table["high"] = np.where(table["c 1h"] > table["c 1h"].median(), "yes", "no")
    table["late"] = np.where(table["c 8h"] > table["c 8h"].median(), "yes", "no")
    result = compare(table.drop(columns=TARGETS), targets=["high", "late"])
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    predicted = cross_val_predict(pipeline, table[FEATURES], table["late"], cv=LeaveOneOut())
    found = result.rows[0]["balanced_accuracy"]["per_target"]["late"]
    assert found == pytest.approx(balanced_accuracy_score(table["late"], predicted))
    assert result.improvement["against_none"][1]["log_loss"] > 0


def test_a_long_table_gives_the_wide_errors_and_summaries_of_its_curves():
    wide = prescriptions()
    long = wide.reset_index(names="subject").melt(["subject", *FEATURES], TARGETS, "time", "c")
    long["time"] = long["time"].map(dict(zip(TARGETS, TIMES, strict=True)))
    result = compare(long, targets="c", curve={"id": "subject", "time": "time", "at": TIMES})
    assert [row["score"] for row in result.rows] == [row["score"] for row in compare(wide).rows]
    first = result.summaries[0]
    assert first["measured"]["Cmax"] == pytest.approx(wide.loc[0, "c 1h"])
    assert first["predicted"]["Cmax"] == pytest.approx(result.held_out.predicted[0, 0])
    assert "NaN" not in answer(result)
    curve = {"id": "subject", "time": "time", "at": TIMES}
    both = compare(long.assign(d=long["c"] ** 2), targets=["d", "c"], curve=curve)
    for alone, beside in zip(result.rows, both.rows, strict=True):
        assert alone["sees"].items() <= beside["sees"].items()
        assert alone["rmse"]["per_target"].items() <= beside["rmse"]["per_target"].items()
    assert {summary["target"] for summary in both.summaries} == {"c", "d"}


def test_a_measured_summary_uses_every_sample_of_its_curve():
    samples = {0.5: 3.0, 1: 9.0, 2: 8.0, 4: 4.0, 8: 2.0, 12: 1.0}
    rows = [(dose, dose, t, dose * c) for dose in range(1, 9) for t, c in samples.items()]
    long = pd.DataFrame(rows, columns=["id", "dose", "time", "c"])
    long = long[(long.id != 2) | (long.time < 2)].query("id != 3 or time < 8")
    curve = {"id": "id", "time": "time", "at": [4, 8]}
    result = consift.compare(long, n_jobs=1, targets="c", curve=curve, models="linear")
    entries = {entry["curve"]: entry for entry in result.summaries}
    assert "2" not in entries
    for name, entry in entries.items():
        subject = long[long.id == int(name)]
        assert entry["measured"] == consift.curve_summary(subject.time, subject.c)
    assert entries["1"]["measured_note"] is None
    assert "three points" in entries["3"]["measured_note"]


def test_the_default_network_stops_early_without_a_warning():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)), columns=["a", "b", "y"])
    result = consift.compare(table, n_jobs=1, targets="y", models="mlp", resampling={"folds": 2})
    assert not [said for said in result.warnings if "iteration limit" in said]
