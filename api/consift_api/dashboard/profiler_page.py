"""The Profiler page's answer to a move."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from consift.design import design_form
from consift.prediction import Prediction
from consift.report.figures import style
from consift.report.figures.predictions import prediction_figures
from consift.report.figures.surfaces import keep_totals, typical_row
from consift.result import Result
from consift_api.dashboard.rendering import render
from consift_api.schemas import PredictionRequest

_MARGIN = 0.05
"""The axis goes this share of its length beyond what it shows."""


class Move(PredictionRequest):
    """One row, with the column that was last `moved`, or with the axes of a contour plot."""

    moved: str | None = None
    x: str | None = None
    y: str | None = None
    target: str | None = None
    goals: dict[str, Any] | None = None
    ranges: dict[str, list[Any]] | None = None


def profile(result: Result, row: Mapping[str, Any], reference: Any, moved: str | None) -> Any:
    """Columns that `row` lacks are typical. A mixture's other parts make room for `moved`."""
    rows, form = pd.DataFrame([typical_row(result) | dict(row)]), design_form(result)
    parts = [name for total in form["totals"] for name in total["columns"]]
    wholes = [total["whole"] for total in form["totals"] if total["whole"]]
    if rebalances := moved in ["", *parts, *wholes]:
        keep_totals(result, rows, [str(moved)])
    prediction = Prediction(result, rows, reference)
    figures = prediction_figures(result, prediction, {0: "Predicted"})
    seen = [result.dataset.y, prediction.values]
    seen += [prediction.similarity.reference] if prediction.similarity else []
    for panel, figure in figures:
        del figure["layout"]["height"]  # The page has it fit the screen.
        if result.dataset.classes:
            figure["layout"]["yaxis"]["ticktext"] = style.labels([panel.name])
        else:  # An axis that followed the curve would hide its movement.
            low, high = np.nanpercentile(np.vstack(seen)[:, panel.targets], [0, 100])
            margin = _MARGIN * (high - low)
            figure["layout"]["yaxis"]["range"] = [low - margin, high + margin]
    context = {"form": form, "has_figures": bool(figures)}
    return {
        "summary": render("profile.html", result=result, prediction=prediction, **context),
        "figures": [figure for _, figure in figures],
        "parts": {name: rows[name].item() for name in parts if rebalances},
    }
