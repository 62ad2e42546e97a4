"""The Design page: a form for goals and constraints, and the recipes that a worker has found."""

import json
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

import pandas as pd

from consift.design import DesignRequest
from consift.design.designing import LIKELY
from consift.prediction import prediction_for
from consift.report.figures.predictions import prediction_figures
from consift.result import Result
from consift_api.dashboard.model_pages import download, model_html

_MOST_LISTED, _MOST_DRAWN = 20, 3

Answer = Mapping[str, Any]
"""What `design_query` returns."""


def designs_html(result: Result, request: DesignRequest, answer: Answer) -> str:
    designs = answer["designs"][:_MOST_LISTED]
    names = _recipe_columns(result, designs[0])
    recipes = [{name: design[name] for name in names} for design in designs]
    prediction = prediction_for(result, recipes, request.reference, level=request.level)
    # A column of the table keeps its name, so the chance may have become `chance_`.
    *_, chance = (key for key in designs[0] if key.rstrip("_") == "chance")
    drawn = {at: f"Design {at + 1}" for at in range(min(len(designs), _MOST_DRAWN))}
    return model_html(
        "designs.html",
        result,
        result,
        reply=answer,
        asked=request,
        prediction=prediction,
        recipes=recipes,
        chances=[design[chance] for design in designs],
        is_likely=designs[0][chance] >= LIKELY,
        figures=[] if result.dataset.classes else prediction_figures(result, prediction, drawn),
    )


def designs_file(result: Result, request: DesignRequest, answer: Answer, form: str) -> bytes:
    """A workbook also says what was asked for."""
    table = pd.DataFrame(answer["designs"])
    if "row" not in _recipe_columns(result, answer["designs"][0]):
        table = table.drop(columns="row")
    table.insert(0, "design", range(1, len(table) + 1), allow_duplicates=True)
    asked = pd.DataFrame(_asked(request), columns=["setting", "of", "value"])
    said = [answer["verdict"], *answer["notes"]]
    return download(result, {"designs": table, "asked": asked}, said, form)


def _recipe_columns(result: Result, design: Mapping[str, Any]) -> list[str]:
    """Return the job's own columns in a design, which stand between its `row` and its targets."""
    targets = {*result.dataset.targets, *result.resolved.targets}
    is_column = any(column.source == "row" for column in result.dataset.columns)
    before = takewhile(lambda name: name not in targets, design)
    return [name for name in before if name != "row" or is_column]


def _asked(request: DesignRequest) -> Iterator[tuple[str, str, str]]:
    for key, given in request.model_dump(exclude_none=True).items():
        for name, value in given.items() if isinstance(given, dict) else [("", given)]:
            if value != []:
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                yield key, name, text
