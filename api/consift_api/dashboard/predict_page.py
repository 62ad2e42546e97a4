"""The Predict page: a form for the columns that a result needs, and the rendered predictions."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from consift.data.curves.panels import panels_of
from consift.design.variables import variables_of
from consift.export import ranked_predictions
from consift.prediction import Prediction, Score, score_of
from consift.prediction.predicting import prediction_to_score
from consift.prediction.scoring import scored_frame
from consift.report.figures.held_out import against_measured
from consift.report.figures.style import Figure
from consift.report.prediction_text import score_sentences
from consift.report.score_text import beats_mean, errors_table
from consift.result import Result
from consift.results.spreadsheets import csv_bytes, xlsx_bytes
from consift_api.dashboard.model_pages import (
    MOST_FIGURES,
    about_in_a_workbook,
    about_model,
    dissolves,
    figures_of,
)
from consift_api.dashboard.rendering import render
from consift_api.schemas import PredictionOptions

_MOST_ROWS_LISTED, _MOST_ROWS_DRAWN = 200, 8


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
        takes_times=takes_times,
        takes_dose=not dissolves(result) and (takes_times or bool(panels[0].times)),
    )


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
    about = about_in_a_workbook(result)
    if score:
        sheets["errors"] = pd.DataFrame(score["errors"]).rename_axis("target")
        about += score_sentences(score)
    return xlsx_bytes(sheets | {"about": pd.DataFrame({"about the model": about})})


def predictions_html(result: Result, found: Prediction, unscored: str) -> str:
    listed = found.closest_first[:_MOST_ROWS_LISTED].tolist()
    names = {at: found.labels[at] if len(found.rows) > 1 else "Predicted" for at in listed}
    score = _score(result, found)
    return render(
        "predictions.html",
        score=score,
        unscored=unscored,
        errors=score and errors_table(score["errors"]),
        against_measured=score and list(_against_measured(found)),
        found=found,
        has_f2=found.similarity and ~np.isnan(found.similarity.f2),
        beats_mean=beats_mean(result),
        names=names,
        drawn=_MOST_ROWS_DRAWN,
        figures=figures_of(found, dict(islice(names.items(), _MOST_ROWS_DRAWN))),
    )


def _score(result: Result, found: Prediction) -> Score | None:
    return None if found.measured is None else score_of(result, found)


def _against_measured(found: Prediction) -> Iterator[tuple[str, Figure]]:
    dataset = found.dataset
    if found.measured is None or dataset.classes:
        return
    for panel in found.panels[:MOST_FIGURES]:
        pairs = found.measured[:, panel.targets], found.values[:, panel.targets]
        if not np.isnan(pairs[0]).all():
            yield panel.name, against_measured(panel, dataset.targets, found.labels, *pairs)


def _inputs(result: Result) -> Iterator[Input]:
    """The features that matter most come first."""
    for own in variables_of(result).each:
        if own.is_used and own.categories:
            typical = own.categories[int(own.typical)] or ""
            yield Input(own.name, typical, list(filter(None, own.categories)))
        elif own.is_used:
            span = f"{own.low:.6g} to {own.high:.6g}"
            yield Input(own.name, _short(own.typical, own.low, own.high), [], span)


def _short(value: float, low: float, high: float) -> str:
    """Drop the long decimals that spreadsheets compute, unless they matter."""
    rounded = float(f"{value:.6g}")
    close = low <= rounded <= high and abs(rounded - value) <= (high - low) / 1000
    return f"{rounded if close else value:.15g}"
