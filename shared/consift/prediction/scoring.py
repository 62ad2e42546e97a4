"""Score predictions against the targets that were measured for the same rows."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from consift.arrays import Floats, finite_or_none
from consift.errors import InputError
from consift.metrics import METRICS
from consift.metrics.base import Scored, mean_of_known
from consift.metrics.classes import accuracy, likeliest, recall_by_class
from consift.prediction.predicting import Prediction
from consift.reading.text import quoted
from consift.results.record import Record
from consift.results.spreadsheets import as_records

ByTarget = dict[str, float | None]


class Score(TypedDict):
    """How well a result predicts an external test set. It is plain JSON data."""

    metric: str
    score: float | None
    no_features: float | None
    """The score of always predicting the training rows' mean."""
    per_target_metric: str
    per_target: ByTarget
    errors: dict[str, Any]
    """`rmse`, `mae`, `r2`, `bias` and `coverage`, or for classes `accuracy` and `recall`."""
    level: float
    coverage: float | None
    """The share of the measured values that lie within their intervals."""
    scored: int
    """How many rows have a measured target."""
    rows: list[dict[str, Any]]


def score_of(result: Record, prediction: Prediction) -> Score:
    """Score a prediction that was made with `measured=True`."""
    dataset, spec, measured = result.dataset, result.resolved, prediction.measured
    if measured is None or np.isnan(measured).all():
        wanted = [*spec.curve.id, spec.curve.time, *spec.targets] if spec.curve else dataset.targets
        raise InputError(
            f"The table has no measured targets to score against. Add {quoted(wanted)} with "
            "values, as in the job's table.",
            "table",
        )
    naive = np.repeat(mean_of_known(dataset.y.T)[:, None], len(measured), axis=1)
    predicted = np.array([prediction.values.T, naive])
    scored = Scored(
        measured.T, predicted, naive, tuple(dataset.class_blocks), spec.f2_cutoff, dataset.positive
    )
    metric = METRICS[spec.metric]
    per_target_metric = "rmse" if metric.per_row else spec.metric
    score, without_features = map(finite_or_none, metric.score(scored))

    def named(values: Floats) -> ByTarget:
        return dict(zip(dataset.targets, map(finite_or_none, values), strict=True))

    errors, columns = dict[str, Any](), list[tuple[str, Any]]()
    if dataset.classes:
        errors["accuracy"], coverage = named(accuracy(scored)[0]), None
        errors["recall"] = recall_by_class(dataset, scored, 0)
        for at, (target, said) in enumerate(
            zip(dataset.targets, prediction.likeliest, strict=True)
        ):
            # A class that the job never saw has no indicator.
            indicators = np.c_[measured[:, dataset.class_blocks[at]], np.full(len(measured), 0.5)]
            names = likeliest(indicators, [*dataset.classes[at], "(new class)"])
            right = [a and a == b for a, b in zip(names, said, strict=True)]
            columns += [(f"{target}_measured", names), (f"{target}_right", right)]
    else:
        gaps = (prediction.values - measured).T
        is_inside = (prediction.lower <= measured) & (measured <= prediction.upper)
        inside = np.where(np.isnan(measured), np.nan, is_inside).T
        errors = {name: named(METRICS[name].parts(scored)[0]) for name in ("rmse", "mae", "r2")}
        errors |= {"bias": named(mean_of_known(gaps)), "coverage": named(mean_of_known(inside))}
        coverage = float(np.nanmean(inside))
        for at, target in enumerate(dataset.targets):
            columns += [(f"{target}_measured", measured[:, at]), (f"{target}_error", gaps[at])]
            columns.append((f"{target}_covered", pd.Series(inside[at]).astype("boolean").array))
        if metric.per_row:
            columns.append((f"{spec.metric}_to_measured", metric.parts(scored)[0]))
    return {
        "metric": spec.metric,
        "score": score,
        "no_features": without_features,
        "per_target_metric": per_target_metric,
        "per_target": named(METRICS[per_target_metric].parts(scored)[0]),
        "errors": errors,
        "level": prediction.level,
        "coverage": coverage,
        "scored": int((~np.isnan(measured)).any(axis=1).sum()),
        "rows": as_records(prediction.to_frame(columns)),
    }


def scored_frame(prediction: Prediction, score: Score) -> pd.DataFrame:
    """Return the score's rows as a table, indexed as the prediction's is."""
    table = pd.DataFrame(score["rows"]).set_axis(prediction.rows)
    return table if "row" in prediction.dataset.targets else table.drop(columns="row")
