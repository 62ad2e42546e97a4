"""Score predictions against the targets that were measured for the same rows."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from consift.arrays import Floats, finite_or_none
from consift.errors import InputError
from consift.metrics import METRICS
from consift.metrics.base import Scored, mean_of_known
from consift.metrics.classes import accuracy, likeliest
from consift.prediction.answer import Prediction, as_records
from consift.prediction.predicting import prediction_for
from consift.reading.text import quoted
from consift.results.record import Record

ByTarget = dict[str, float | None]


class Score(TypedDict):
    """How well a result predicts an external test set. It is plain JSON data."""

    metric: str
    score: float | None
    no_features: float | None
    """The score of always predicting the training rows' mean."""
    per_target_metric: str
    per_target: ByTarget
    errors: dict[str, ByTarget]
    """`rmse`, `mae`, `r2`, `bias` and `coverage`, or for classes `accuracy`."""
    level: float
    coverage: float | None
    """The share of the measured values that lie within their intervals."""
    scored: int
    """How many rows have a measured target."""
    rows: list[dict[str, Any]]


def score_table(result: Record, table: Any, *, level: float = 0.9) -> Score:
    """Predict the rows of `table`, and compare with the targets that it has."""
    return score_of(result, prediction_for(result, table, level=level, measured=True))


def score_of(result: Record, found: Prediction) -> Score:
    """Score a prediction that was made with `measured=True`."""
    dataset, spec, measured = result.dataset, result.resolved, found.measured
    if measured is None or np.isnan(measured).all():
        wanted = [*spec.curve.id, spec.curve.time, *spec.targets] if spec.curve else dataset.targets
        raise InputError(
            f"The table has no measured targets to score against. Add {quoted(wanted)} with "
            "values, as in the job's table.",
            "table",
        )
    naive = np.repeat(mean_of_known(dataset.y.T)[:, None], len(measured), axis=1)
    predicted = np.array([found.values.T, naive])
    scored = Scored(measured.T, predicted, naive, tuple(dataset.class_blocks), spec.f2_cutoff)
    metric = METRICS[spec.metric]
    per_target_metric = "rmse" if metric.per_row else spec.metric
    own, without_features = map(finite_or_none, metric.score(scored))

    def named(values: Floats) -> ByTarget:
        return dict(zip(dataset.targets, map(finite_or_none, values), strict=True))

    coverage = None
    if dataset.classes:
        known = ~np.isnan(measured[:, [block.start for block in dataset.class_blocks]])
        errors, columns = {"accuracy": accuracy(scored)[0]}, _class_columns(found, measured)
    else:
        known = ~np.isnan(measured)
        inside = np.where(known, (found.lower <= measured) & (measured <= found.upper), np.nan)
        errors = {name: METRICS[name].parts(scored)[0] for name in ("rmse", "mae", "r2")}
        errors["bias"] = mean_of_known((found.values - measured).T)
        errors["coverage"], coverage = mean_of_known(inside.T), float(np.nanmean(inside))
        columns = _number_columns(found, measured, inside)
        if metric.per_row:
            columns.append((f"{spec.metric}_to_measured", metric.parts(scored)[0]))
    return {
        "metric": spec.metric,
        "score": own,
        "no_features": without_features,
        "per_target_metric": per_target_metric,
        "per_target": named(METRICS[per_target_metric].parts(scored)[0]),
        "errors": {name: named(values) for name, values in errors.items()},
        "level": found.level,
        "coverage": coverage,
        "scored": int(known.any(axis=1).sum()),
        "rows": as_records(found.to_frame(columns)),
    }


def scored_frame(found: Prediction, score: Score) -> pd.DataFrame:
    """Return the score's rows as a table, indexed as the prediction's is."""
    table = pd.DataFrame(score["rows"]).set_axis(found.rows)
    return table if "row" in found.dataset.targets else table.drop(columns="row")


def _number_columns(found: Prediction, measured: Floats, inside: Floats) -> list[tuple[str, Any]]:
    return [
        column
        for at, target in enumerate(found.dataset.targets)
        for column in (
            (f"{target}_measured", measured[:, at]),
            (f"{target}_error", found.values[:, at] - measured[:, at]),
            (f"{target}_covered", pd.Series(inside[:, at]).astype("boolean").array),
        )
    ]


def _class_columns(found: Prediction, measured: Floats) -> list[tuple[str, Any]]:
    dataset, columns = found.dataset, list[tuple[str, Any]]()
    for at, target in enumerate(dataset.targets):
        own = measured[:, dataset.class_blocks[at]]
        # A class that the job never saw has no indicator.
        names = likeliest(np.c_[own, np.full(len(own), 0.5)], [*dataset.classes[at], "(new class)"])
        right = [a and a == b for a, b in zip(names, found.likeliest[at], strict=True)]
        columns += [(f"{target}_measured", names), (f"{target}_right", right)]
    return columns
