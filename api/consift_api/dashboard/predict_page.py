"""The Predict page's answer, on the screen and as a file."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from consift.prediction import Prediction, score_of
from consift.prediction.scoring import scored_frame
from consift.report.figures.held_out import against_measured
from consift.report.figures.predictions import MOST_FIGURES, prediction_figures
from consift.report.prediction_text import score_sentences
from consift.result import Result
from consift_api.dashboard.model_pages import download
from consift_api.dashboard.rendering import render

_MOST_LISTED, _MOST_DRAWN = 200, 8


def predictions_html(result: Result, prediction: Prediction, unscored: str) -> str:
    listed = prediction.closest_first[:_MOST_LISTED].tolist()
    names = {at: prediction.labels[at] if len(listed) > 1 else "Predicted" for at in listed}
    measured, scatters = prediction.measured, {}
    if measured is not None and not result.dataset.classes:
        for panel in prediction.panels[:MOST_FIGURES]:
            pairs = measured[:, panel.targets], prediction.values[:, panel.targets]
            if not np.isnan(pairs[0]).all():
                targets = result.dataset.targets
                scatters[panel.name] = against_measured(panel, targets, prediction.labels, *pairs)
    return render(
        "predictions.html",
        result=result,
        prediction=prediction,
        score=None if measured is None else score_of(result, prediction),
        unscored=unscored,
        scatters=scatters,
        names=names,
        drawn=_MOST_DRAWN,
        figures=prediction_figures(result, prediction, dict(islice(names.items(), _MOST_DRAWN))),
    )


def predictions_file(result: Result, prediction: Prediction, form: str) -> bytes:
    """The rows stand as they do on the screen."""
    if prediction.measured is None:
        table = _ranked(prediction, prediction.to_frame())
        return download(result, {"predictions": table}, [], form)
    score = score_of(result, prediction)
    errors = pd.DataFrame(score["errors"]).reset_index(names="target")
    sheets = {
        "predictions": _ranked(prediction, scored_frame(prediction, score)),
        "errors": pd.json_normalize([dict(row) for _, row in errors.iterrows()], sep=" of "),
    }
    return download(result, sheets, score_sentences(score), form)


def _ranked(prediction: Prediction, table: pd.DataFrame) -> pd.DataFrame:
    """Return predictions with the closest to the reference first.

    Each row also holds its inputs, the intervals' level and the reference, to explain itself.
    """
    table = pd.concat([table, prediction.inputs.set_axis(table.index)], axis=1)
    table = table.rename_axis("row").iloc[prediction.closest_first]
    asked: dict[str, Any] = (
        {} if prediction.dataset.classes else {"interval_level": prediction.level}
    )
    if prediction.similarity:
        points = zip(prediction.dataset.targets, prediction.similarity.reference, strict=True)
        asked |= {f"{target}_reference": point for target, point in points}
        table.insert(0, "rank", range(1, len(table) + 1), allow_duplicates=True)
    return pd.concat([table, pd.DataFrame(asked, index=table.index)], axis=1)
