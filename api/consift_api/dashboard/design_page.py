"""The answers of the Design and Next runs pages, on the screen and as files."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from consift.data.preparation.roles import reading_for
from consift.design import LIKELY, DesignRequest
from consift.prediction import Prediction
from consift.reading.sources import load_table
from consift.reading.to_pandas import as_read
from consift.report.figures.predictions import prediction_figures
from consift.result import Result
from consift_api.dashboard.model_pages import download, model_html

_MOST_LISTED, _MOST_DRAWN = 20, 3

Reply = Mapping[str, Any]
"""What `design_query` or `next_runs_query` returns."""


def designs_html(result: Result, asked: DesignRequest, reply: Reply, noun: str) -> str:
    recipes = [{name: row[name] for name in reply["columns"]} for row in reply["designs"]]
    recipes = recipes[:_MOST_LISTED]
    prediction = Prediction(result, recipes, asked.reference, level=asked.level)
    drawn = {at: f"{noun} {at + 1}" for at in range(min(len(recipes), _MOST_DRAWN))}
    figures = [] if result.dataset.classes else prediction_figures(result, prediction, drawn)
    shown = {"recipes": recipes, "prediction": prediction, "figures": figures, "likely": LIKELY}
    return model_html("designs.html", result, result, reply=reply, asked=asked, noun=noun, **shown)


def designs_file(result: Result, asked: DesignRequest, reply: Reply, form: str) -> bytes:
    """A workbook also says what was asked for."""
    table = pd.DataFrame(reply["designs"])
    table = table if "row" in reply["columns"] else table.drop(columns="row")
    table.insert(0, "design", range(1, len(table) + 1), allow_duplicates=True)
    settings = pd.DataFrame(_settings(asked), columns=["setting", "of", "value"])
    said = [reply["verdict"], *reply["notes"]]
    return download(result, {"designs": table, "asked": settings}, said, form)


def run_sheet(result: Result, reply: Reply, content: bytes) -> pd.DataFrame:
    """Return the table in the job's file, with the next runs below it and their targets blank."""
    spec = result.resolved
    table = as_read(load_table(content, reading_for(spec)), ids_as_text=True)
    runs = pd.DataFrame(reply["designs"])[reply["columns"]]
    if spec.curve:
        runs[spec.curve.id[0]] = [f"run {len(table) + at + 1}" for at in range(len(runs))]
        runs = runs.merge(pd.Series(spec.curve.at, name=spec.curve.time), how="cross")
    return pd.concat([table, runs], ignore_index=True)


def _settings(asked: DesignRequest) -> Iterator[tuple[str, str, str]]:
    for key, given in asked.model_dump(exclude_none=True).items():
        for name, value in given.items() if isinstance(given, dict) else [("", given)]:
            if value != []:
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                yield key, name, text
