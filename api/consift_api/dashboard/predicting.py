"""The Predict page: a form for the columns that a result needs, and the rendered predictions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from consift.curves.panels import is_dissolution, panels_of
from consift.export import ranked_predictions
from consift.jobs.result import Result
from consift.prediction import Prediction, Score, needed_columns, score_of
from consift.prediction.predicting import prediction_to_score
from consift.prediction.scoring import scored_frame
from consift.report.figures.held_out import against_measured
from consift.report.figures.predictions import Predicted, class_chances, predicted_curves
from consift.report.figures.style import Figure
from consift.report.prediction_text import errors_table, score_sentences
from consift.report.summary import further_warnings, headline
from consift.results.spreadsheets import csv_bytes, xlsx_bytes
from consift_api.dashboard.feature_choice import about_model
from consift_api.dashboard.rendering import render
from consift_api.schemas import PredictionOptions

_MOST_ROWS_LISTED, _MOST_ROWS_DRAWN, _MOST_FIGURES = 200, 8, 12


class Input(NamedTuple):
    """A column to type a value for, with what the job's table had in it."""

    name: str
    typical: str
    categories: list[str]
    span: str = ""


def form_html(result: Result, job: Result) -> str:
    """`result` is the `job`'s own, or one with other features."""
    panels = panels_of(result.dataset, result.resolved)
    takes_times = len(panels) == 1 and panels[0].is_curve and not panels[0].times
    return render(
        "predict_form.html",
        **about_model(result, job),
        inputs=list(_inputs(result)),
        has_classes=bool(result.dataset.classes),
        takes_reference=offers_reference(result),
        takes_times=takes_times,
        takes_dose=not _dissolves(result) and (takes_times or bool(panels[0].times)),
    )


def offers_reference(result: Result) -> bool:
    panels = panels_of(result.dataset, result.resolved)
    is_one_curve = len(panels) == 1 and panels[0].is_curve
    return is_one_curve and (_dissolves(result) or bool(np.nansum(np.diff(result.dataset.y)) >= 0))


def blank_table(result: Result) -> pd.DataFrame:
    return pd.DataFrame(columns=[column.name for column in _inputs(result)])


def predicted(result: Result, table: Any, options: PredictionOptions) -> tuple[Prediction, str]:
    return prediction_to_score(result, table, **options.model_dump(exclude={"rows"}))


def predictions_file(result: Result, found: Prediction, form: str) -> bytes:
    """The rows stand as they do on the screen. A workbook also says how good the model is."""
    score = _score(result, found)
    sheets = {
        "predictions": ranked_predictions(found, scored_frame(found, score) if score else None)
    }
    if form == "csv":
        return csv_bytes(sheets["predictions"])
    about = [headline(result), *further_warnings(result)]
    if score:
        sheets["errors"] = pd.DataFrame(score["errors"]).rename_axis("target")
        about += score_sentences(score)
    return xlsx_bytes(sheets | {"about": pd.DataFrame({"about the model": about})})


def predictions_html(result: Result, found: Prediction, unscored: str) -> str:
    listed = found.closest_first[:_MOST_ROWS_LISTED].tolist()
    labels = ["Predicted"] if len(found.rows) == 1 else [found.labels[at] for at in listed]
    rows = {
        at: Predicted(label, found.values[at], found.lower[at], found.upper[at])
        for at, label in zip(listed, labels, strict=True)
    }
    score = _score(result, found)
    return render(
        "predictions.html",
        score=score,
        unscored=unscored,
        errors=score and errors_table(score),
        against_measured=score and list(_against_measured(found)),
        found=found,
        has_f2=found.similarity and ~np.isnan(found.similarity.f2),
        beats_mean=beats_mean(result),
        rows=rows,
        drawn=_MOST_ROWS_DRAWN,
        figures=figures_of(found, list(rows.values())[:_MOST_ROWS_DRAWN]),
    )


def beats_mean(result: Result) -> bool:
    """True also where the job made no estimate."""
    if estimate := result.estimate:
        return bool(estimate["beats_mean"])
    best = result.document.get("best")
    return not (best and best["metric"] == "arrmse" and best["score"] >= 1)


def figures_of(found: Prediction, rows: list[Predicted]) -> list[tuple[str, Figure]]:
    dataset, reference = found.dataset, found.similarity.reference if found.similarity else None
    if dataset.classes:
        blocks = zip(dataset.targets, dataset.classes, dataset.class_blocks, strict=True)
        return [
            (target, class_chances(rows, classes, block))
            for target, classes, block in list(blocks)[:_MOST_FIGURES]
        ]
    return [
        (panel.name, predicted_curves(rows, panel, dataset.targets, reference))
        for panel in found.panels[:_MOST_FIGURES]
        if panel.is_curve
    ]


def _score(result: Result, found: Prediction) -> Score | None:
    """Target columns that are still empty are no fault."""
    if found.measured is None or np.isnan(found.measured).all():
        return None
    return score_of(result, found)


def _against_measured(found: Prediction) -> Iterator[tuple[str, Figure]]:
    dataset = found.dataset
    if found.measured is None or dataset.classes:
        return
    for panel in found.panels[:_MOST_FIGURES]:
        pairs = found.measured[:, panel.targets], found.values[:, panel.targets]
        if not np.isnan(pairs[0]).all():
            yield panel.name, against_measured(panel, dataset.targets, found.labels, *pairs)


def _dissolves(result: Result) -> bool:
    dataset, spec = result.dataset, result.resolved
    return all(is_dissolution(dataset, spec, panel) for panel in panels_of(dataset, spec))


def _inputs(result: Result) -> Iterator[Input]:
    """The features that matter most come first."""
    dataset, positions = result.dataset, defaultdict(list)
    for position, column in enumerate(dataset.columns):
        positions[column.source].append(position)
    rank = {name: at for at, name in enumerate(result.document.get("selected", ()))}
    for name in sorted(needed_columns(result), key=lambda name: rank.get(name, len(rank))):
        values = dataset.x[:, positions[name]]
        categories = [c for at in positions[name] if (c := dataset.columns[at].category)]
        if categories:
            yield Input(name, categories[np.nansum(values, axis=0).argmax()], categories)
        else:
            low, middle, high = np.nanquantile(values, [0, 0.5, 1], method="nearest")
            yield Input(name, _short(middle, low, high), [], f"{low:.6g} to {high:.6g}")


def _short(value: float, low: float, high: float) -> str:
    """Drop the long decimals that spreadsheets compute, unless they matter."""
    rounded = float(f"{value:.6g}")
    close = low <= rounded <= high and abs(rounded - value) <= (high - low) / 1000
    return f"{rounded if close else value:.15g}"
