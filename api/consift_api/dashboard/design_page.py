"""The Design page: a form for goals and constraints, and the recipes that a worker has found."""

import json
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

import pandas as pd

from consift.design import DesignRequest, design_form
from consift.design.designing import LIKELY
from consift.design.request import MOST_DESIGNS
from consift.prediction import prediction_for
from consift.report.score_text import beats_mean
from consift.result import Result
from consift.results.spreadsheets import csv_bytes, xlsx_bytes
from consift_api.dashboard.model_pages import about_in_a_workbook, about_model, figures_of
from consift_api.dashboard.rendering import render

_MOST_LISTED, _MOST_DRAWN = 20, 3
_MOST_MAIN_COLUMNS = 30

Answer = Mapping[str, Any]
"""What `design_query` returns."""


def form_html(result: Result) -> str:
    return render(
        "design_form.html",
        **about_model(result),
        form=design_form(result),
        most_designs=MOST_DESIGNS,
    )


def designs_html(result: Result, request: DesignRequest, answer: Answer) -> str:
    designs, form = answer["designs"][:_MOST_LISTED], design_form(result)
    names = _recipe_columns(result, designs[0])
    recipes = [{name: design[name] for name in names} for design in designs]
    found = prediction_for(result, recipes, request.reference, level=request.level)
    used = [own["name"] for own in form["columns"] if own["used"]]
    main = {*used[:_MOST_MAIN_COLUMNS], *request.bounds, *request.fixed}
    main.update(name for total in request.total for name in total.columns)
    main.update(name for total in form["totals"] for name in total["columns"])
    # A column of the table keeps its name, so the chance may have become `chance_`.
    *_, chance = (key for key in designs[0] if key.rstrip("_") == "chance")
    drawn = {at: f"Design {at + 1}" for at in range(min(len(designs), _MOST_DRAWN))}
    return render(
        "designs.html",
        answer=answer,
        found=found,
        recipes=recipes,
        chances=[design[chance] for design in designs],
        is_promising=answer["within_reach"] and beats_mean(result) and designs[0][chance] >= LIKELY,
        used=used,
        main=[name for name in names if name in main],
        others=[name for name in names if name not in main],
        figures=[] if result.dataset.classes else figures_of(found, drawn),
    )


def designs_file(result: Result, request: DesignRequest, answer: Answer, form: str) -> bytes:
    """A workbook also says what was asked for, and how good the model is."""
    table = pd.DataFrame(answer["designs"])
    if "row" not in _recipe_columns(result, answer["designs"][0]):
        table = table.drop(columns="row")
    table.insert(0, "design", range(1, len(table) + 1), allow_duplicates=True)
    if form == "csv":
        return csv_bytes(table)
    about = [answer["verdict"], *answer["notes"], *about_in_a_workbook(result)]
    asked = pd.DataFrame(_asked(request), columns=["setting", "of", "value"])
    return xlsx_bytes({"designs": table, "asked": asked, "about": pd.DataFrame({"about": about})})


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
