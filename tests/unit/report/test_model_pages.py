"""The dashboard's Predict, Profiler and Design pages, for results of every shape and age."""

import io
import json

import pandas as pd
import pytest

from consift import InputError, Result
from consift.design import (
    DesignRequest,
    NextRunsRequest,
    design_form,
    design_query,
    next_runs_query,
)
from consift.prediction import needed_columns
from consift.prediction.goals import as_percent
from consift.prediction.predicting import prediction_to_score
from consift_api.dashboard import design_page, predict_page, profiler_page
from consift_api.dashboard.model_pages import chosen_from, model_html
from tests.unit.report.test_pages import RELEASED, Page

EARLIER = [path for path in RELEASED if path.stem in {"default", "long", "compare_classes"}]


def check_forms_and_a_move(result):
    tabs = ("predict", "profiler", "designs", "result")
    pages = [Page(model_html(f"{tab}_page.html", result, result)) for tab in tabs]
    assert not {"b", "i", "low", "script"} & {tag for page in pages for tag in page.tags}
    if "form" not in pages[0].tags:
        assert all("data-predicts" not in dict(page.attributes) for page in pages)
        assert "form" not in pages[1].tags
        assert not result.document.get("selected")
        assert not result.document.get("best")
        return
    for page in pages[:2]:
        assert sorted(page.values("data-column")) == sorted(needed_columns(result))
    moved = profiler_page.profile(result, {}, None, None)
    json.dumps(moved, allow_nan=False)
    assert Page(moved["summary"]).values("class").count("value") == len(result.dataset.targets)


def test_any_result_has_the_forms_or_says_why_not(any_result):
    check_forms_and_a_move(any_result)


@pytest.mark.parametrize("path", EARLIER, ids=lambda path: path.stem)
def test_a_result_of_an_earlier_release_can_be_profiled_scored_and_designed_from(path):
    result = Result.from_bytes(path.read_bytes())
    check_forms_and_a_move(result)

    table = path.with_name("long.csv" if result.spec["curve"] else "wide.csv").read_bytes()
    prediction = prediction_to_score(result, table)
    assert "Errors by target" in predict_page.predictions_html(result, *prediction)

    target = design_form(result)["targets"][0]
    asked = {"goals": {target["name"]: target.get("classes", ["max"])[0]}, "count": 2}
    request, answer = DesignRequest(**asked), design_query(result, **asked)
    assert (
        answer["verdict"] in Page(design_page.designs_html(result, request, answer, "Design")).text
    )
    saved = pd.read_csv(io.BytesIO(design_page.designs_file(result, request, answer, "csv")))
    assert saved.design.tolist() == [1, 2]


def test_next_runs_are_shown_though_nothing_predicts(results):
    result = results("nothing by default")
    reply = next_runs_query(result)
    page = Page(design_page.designs_html(result, NextRunsRequest(), reply, "Run"))
    assert "4 runs" in page.text


def test_a_long_tables_run_sheet_has_a_blank_curve_for_each_run():
    path = next(path for path in EARLIER if path.stem == "long")
    result, content = Result.from_bytes(path.read_bytes()), path.with_name("long.csv").read_bytes()
    before, curve = pd.read_csv(io.BytesIO(content)), result.resolved.curve
    sheet = design_page.run_sheet(result, next_runs_query(result, count=2), content)
    added = sheet[len(before) :]
    assert sheet.columns.tolist() == before.columns.tolist()
    assert added.groupby(curve.id)[curve.time].agg(list).tolist() == [curve.at] * 2
    assert added[result.resolved.targets].isna().all(axis=None)


def test_an_unusual_combination_and_the_chance_are_shown(results):
    result = results("spectrum")
    zigzag = {
        name: (-1) ** at * 0.2
        for at, name in enumerate(result.dataset.names(result.dataset.everything))
    }
    page = Page(predict_page.predictions_html(result, *prediction_to_score(result, [zigzag])))
    assert "the combination of" in page.text

    result = results("profile")
    rows = [dict.fromkeys(result.selected, value) for value in (0.3, 0.5)]
    prediction, _ = prediction_to_score(result, rows, reference=[30, 50, 70])
    text = Page(predict_page.predictions_html(result, prediction, "")).text
    assert all(as_percent(chance) in text for chance in prediction.chance_similar)


@pytest.mark.parametrize("positions", ["99", "0,,1", "-1", "a"])
def test_an_address_with_unknown_features_is_refused(results, positions):
    with pytest.raises(InputError, match="does not have"):
        chosen_from(results("profile"), positions)
