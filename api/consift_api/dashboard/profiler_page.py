"""The Profiler page: a control for each column that the model uses, and the answer to a move."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from consift.design import design_form
from consift.prediction import prediction_for
from consift.report.figures import style
from consift.report.score_text import beats_mean
from consift.result import Result
from consift_api.dashboard.model_pages import about_model, figures_of
from consift_api.dashboard.rendering import render
from consift_api.schemas import PredictionOptions

_MOST_CONTROLS = 40
_MARGIN = 0.05
"""The axis goes this share of its length beyond what it shows."""


def form_html(result: Result, job: Result) -> str:
    columns = _used_columns(result)
    return render(
        "profiler.html",
        **about_model(result, job),
        controls=[own | _slider(own) for own in columns[:_MOST_CONTROLS]],
        held=len(columns[_MOST_CONTROLS:]),
        totals=design_form(result)["totals"],
    )


def profile(result: Result, row: Mapping[str, Any], options: PredictionOptions) -> dict[str, Any]:
    """Columns that `row` lacks take their typical values."""
    whole = {own["name"]: own["typical"] for own in _used_columns(result)} | dict(row)
    found = prediction_for(result, [whole], options.reference, level=options.level)
    figures = figures_of(found, {0: "Predicted"})
    if result.dataset.classes:
        for target, figure in figures:
            figure["layout"]["yaxis"]["ticktext"] = style.labels([target])
    else:
        # An axis that followed the curve would hide its movement.
        curves = (panel for panel in found.panels if panel.is_curve)
        for (_, figure), panel in zip(figures, curves, strict=False):
            own = list(panel.targets)
            reference = found.similarity.reference[own] if found.similarity else np.empty(0)
            shown = np.r_[result.dataset.y[:, own].ravel(), found.values[0, own], reference]
            low, high = float(np.nanmin(shown)), float(np.nanmax(shown))
            margin = _MARGIN * (high - low)
            figure["layout"]["yaxis"]["range"] = [low - margin, high + margin]
    for _, figure in figures:
        del figure["layout"]["height"]  # The page has it fit the screen.
    summary = render(
        "profile.html",
        found=found,
        beats_mean=beats_mean(result),
        spans=None if figures else design_form(result)["targets"],
    )
    return {"summary": summary, "figures": [figure for _, figure in figures]}


def _used_columns(result: Result) -> list[dict[str, Any]]:
    return [own for own in design_form(result)["columns"] if own["used"]]


def _slider(column: Mapping[str, Any]) -> dict[str, str]:
    """A slider steps from its lower end, so that must be a round number within the range."""
    if "step" not in column:
        return {}
    step = column["step"]
    low = math.ceil(round(column["low"] / step, 6))
    high = math.floor(round(column["high"] / step, 6))
    start = min(max(round(column["typical"] / step), low), high)
    return {key: f"{n * step:.15g}" for key, n in {"min": low, "max": high, "start": start}.items()}
