import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from consift import Result, compare, select
from consift.export import result_tables
from consift.report import formatting, html_report
from consift.report.effect_text import effect_sentence, leading_effects
from consift.report.model_text import short_list
from consift.report.spec_text import as_json, labelled, settings_of
from consift.report.summary import headline
from consift.spec.given import parse_spec
from consift.with_features import with_features
from consift.wording import number
from consift_api.dashboard.model_pages import model_html

RELEASED = sorted((Path(__file__).parents[2] / "released").glob("*/*.zip"))


def result_html(result):
    return model_html("result_page.html", result, result)


class Page(HTMLParser):
    """A page as a browser takes it apart."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if self.cdata_elem not in {"script", "style"}:
            self.text += data

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]


def test_the_report_is_complete_and_refers_to_nothing_else(any_result):
    page = Page(html_report(any_result))
    assert headline(any_result) in page.text
    assert page.values("src", "href") == ["data:,"]
    assert page.tags.count("script") == 2
    assert not {"b", "i", "a", "low"} & set(page.tags)
    warnings = [said for said in any_result.warnings if not said.startswith("Nothing predicts")]
    for said in [*warnings, *(column["reason"] for column in any_result.dropped)]:
        assert labelled(said) in page.text
    figures = [json.loads(figure) for figure in page.values("data-figure")]
    assert all(figure["data"] for figure in figures)
    assert bool(figures) == bool(any_result.document.get("best", True))


def test_nothing_predicts_is_said_once_with_its_advice(results):
    result = results("nothing")
    for shown in (repr(result), result._repr_html_(), result_html(result)):
        assert shown.count("Nothing predicts") == 1
        assert "`compare` job" in shown


def test_the_headline_says_when_an_f2_is_worth_little(results):
    result = Result.from_bytes(results("profile").to_bytes())
    assert not re.search("own error|not similar", headline(result))
    result.estimate["selected"] |= {"mean": 37.9, "sd": 7.6, "err_f2": 0.81}
    result.estimate["no_features"]["mean"], result.estimate["selections"] = 37.2, [["noise"], []]
    assert re.search("0 of them came back.* own error. 81% .* not similar", headline(result))


def test_no_effect_is_stated_for_a_model_that_does_not_beat_the_mean():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 6)), columns=[*"abcdey"])
    table["y"] = table.sum(axis=1) - 0.9 * table.y
    methods = [{"search": "importance", "model": "linear"}]
    result = select(table, 1, targets="y", keep=[*"abcd"], methods=methods, outer_folds=2)
    assert repr(result).count("raises y") == 5
    result.estimate["beats_mean"] = False
    assert "raises y" not in repr(result)


@pytest.mark.parametrize(("value", "text"), [(-0.001, "0.00"), (0.9951, "0.995"), (None, "n/a")])
def test_r_squared_has_no_negative_zero(value, text):
    assert formatting.r_squared(value) == text


def test_a_printed_comparison_marks_the_row_and_score_of_its_headline(results):
    result = results("comparison")
    [best] = [line for line in repr(result).splitlines() if line.endswith("best")]
    assert best.split()[:2] == [result.best["model"], result.best["link"]]
    assert re.search(r"relative RMSE (\S+) on", headline(result))[1] in best.split()


def test_a_saved_result_gives_the_same_page(results):
    for result in map(results, ("profile", "comparison of curves")):
        assert result_html(Result.from_bytes(result.to_bytes())) == result_html(result)


def test_a_notebook_gets_the_answer_without_scripts(any_result):
    page = Page(any_result._repr_html_())
    assert headline(any_result) in page.text
    assert not {"script", "b", "i"} & set(page.tags)
    assert all(name in page.text for name in any_result.document.get("selected", ()))


def test_only_outer_folds_are_called_honest(results):
    assert "Honest estimate" in result_html(results("profile"))
    unestimated = result_html(results("no estimate"))
    assert "Honest estimate" not in unestimated
    assert "not estimated" in unestimated


def test_the_slider_lists_what_the_chosen_threshold_selects(results):
    result = results("unrelated targets")
    sweep = json.loads(*Page(result_html(result)).values("data-sweep"))
    size = sweep["sizes"][sweep["thresholds"].index(sweep["chosen"])]
    assert sorted(sweep["names"][:size]) == sorted(result.selected)
    assert "noise" in sweep["names"][: sweep["sizes"][-1]]


def test_the_settings_shown_are_a_spec_that_can_be_run_again(results):
    spec = results("two curves").spec
    assert parse_spec(json.loads(as_json(spec))).model_dump(mode="json") == spec


@pytest.mark.parametrize(
    ("spread", "mean", "text"),
    [(2.113, 47.3, "2.1"), (0.004, 47.3, "0.004"), (0, 1, "0.00"), (1234.5, 20_000, "1,234")],
)
def test_a_spread_is_written_like_its_mean(spread, mean, text):
    assert formatting.beside(spread, mean) == text


@pytest.mark.parametrize(
    ("value", "width", "text"),
    [(0.0168, 46, "0.0"), (1000.0123, 0.2, "1,000.012"), (float("nan"), 1, "n/a"), (2, 0, "2.00")],
)
def test_a_prediction_is_written_as_finely_as_its_interval(value, width, text):
    assert formatting.within(value, width) == text


def test_chance_the_model_and_the_harder_estimate_are_shown_and_exported(results):
    result = results("drifting blend")
    [later] = result.estimate["harder"]
    page, tables = Page(result_html(result)), result_tables(result)
    assert later["clearly_worse"]
    assert {"Harder estimates", "Target by target"} <= set(page.values("aria-label"))
    assert formatting.r_squared(result.estimate["selected"]["r2"]["y"]) in page.text
    assert "For later rows" in page.text
    for shown in (page.text, Page(result._repr_html_()).text):
        assert re.search(r"wear\D+confirmed\s+p [<=] 0", shown)
    assert tables["harder_estimates"].loc[0, "rmse of y"] == later["selected"]["rmse"]["y"]
    assert tables["model"].weight.tolist() == [member["weight"] for member in result.model]
    assert tables["features"].confirmed.tolist() == [each["confirmed"] for each in result.features]


def test_effects_lead_the_page_and_are_exported_point_by_point(results):
    result = results("profile")
    page, tables = Page(result_html(result)), result_tables(result)
    leading = effect_sentence(result, leading_effects(result)[0])
    assert page.text.index(leading) < page.text.index("are selected")
    assert {f"Effect of {name}" for name in result.selected} <= set(page.values("aria-label"))
    assert tables["effects"].change.tolist() == [each["change"] for each in result.effects]
    points = [value for each in result.effects for value in each["upper"]]
    assert tables["effect_curves"].upper.tolist() == points
    assert tables["front"].score.tolist() == [point["score"] for point in result.front]


def test_a_spectrum_takes_the_place_of_its_channels_figures(results):
    result = results("spectrum")
    page, tables = Page(result_html(result)), result_tables(result)
    assert "figure-spectrum-1" in page.values("id")
    assert not {"figure-consensus"} & set(page.values("id"))
    assert not [label for label in page.values("aria-label") if label.startswith("Effect of")]
    assert set(tables["spectra"].query("selected").feature) == set(result.selected)
    assert f"Could stand in: {tables['stand_ins'].stand_in[0]}" in page.text


def test_an_interaction_is_shown_and_exported(results):
    result = results("interaction and blanks")
    tables = result_tables(result)
    assert set(tables["interactions"].loc[0, ["feature", "with"]]) == {"a", "b"}
    assert "Interactions" in Page(result_html(result)).values("aria-label")
    assert tables["effect_curves"].query("column == 'c'")["at"].isna().sum() == 1


def test_an_equation_is_given_in_both_units_with_its_aliases_and_its_caveat(results):
    result = results("experiment")
    [equation], tables = result.equations, result_tables(result)
    for shown in (repr(result), Page(result_html(result)).text):
        assert re.search(
            r"In your units.*Coded.*cannot tell . . . from . . .\..*flatter", shown, re.S
        )
    written = re.search(r"In your units: y = (.*)", repr(result))[1]
    factors = pd.DataFrame(result.dataset.x, columns=[c.source for c in result.dataset.columns])
    np.testing.assert_allclose(factors.eval(written), equation["fitted"], atol=1e-3)
    assert tables["terms"].se.tolist() == [term["se"] for term in equation["terms"]]
    assert tables["residuals"]["y residuals"].tolist() == equation["residuals"]
    assert "p_value" not in tables["features"]


def test_two_answers_each_have_their_held_out_score(results):
    result = results("profile")
    knee = short_list(result)
    size = len(knee["features"] if knee else result.selected)
    short = knee["estimate"] if knee else result.estimate["selected"]
    scores = number(short["mean"]), number(result.estimate["all_features"]["mean"])
    assert re.search(rf"{size} features?: f2 {scores[0]}\. All 5: {scores[1]}\.", repr(result))


def test_what_was_transformed_is_said_and_exported():
    random = np.random.default_rng(0)
    amount, axis = random.uniform(1, 3, 30), np.arange(1000, 1300, 10)
    bands = np.exp(-np.square((axis - np.array([[1100], [1200]])) / 40))
    absorbed = np.c_[amount, np.ones(30)] @ bands + random.normal(0, 0.003, (30, 30))
    table = pd.DataFrame(absorbed, columns=[f"{nm} nm" for nm in axis]).assign(y=np.exp(amount))
    steps = {"transform": {"y": "log"}, "preprocess": ["snv", {"derivative": 1, "window": 5}]}
    result = compare(table, 1, targets="y", models="pls", resampling={"folds": 3}, **steps)
    for shown in (repr(result), Page(result_html(result)).text):
        assert "the logarithm of y." in shown
        assert "1000 nm to 1290 nm (SNV, then derivative 1, window 5). So it needs all 30" in shown
    assert len(result_tables(result)["transforms"]) == 3


def test_each_class_has_its_recall(results):
    result = results("comparison of classes")
    for name, share in result.estimate["selected"]["recall"]["grade"].items():
        for shown in (repr(result), Page(result_html(result)).text):
            assert f"{formatting.percent(share)} of {name}" in shown


def test_a_comparison_leads_with_its_honest_estimate(results):
    result = results("comparison")
    honest = number(result.estimate["selected"]["mean"])
    assert re.search(rf"Held-out relative RMSE\s*{honest}", Page(result_html(result)).text)
    assert result_tables(result)["estimate"].features.tolist() == ["selected", "no_features"]


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_result_of_an_earlier_release_shows_whole(path):
    result = Result.from_bytes(path.read_bytes())
    for shown in (result_html(result), result._repr_html_()):
        assert headline(result) in Page(shown).text
        assert not re.search(r"p [<=] 0|The equation", shown)
        if path.parent.name == "0.2.0":
            assert not re.search('Beyond chance|id="effects"|id="front"|stand-in', shown)
    assert len(result_tables(result)["held_out"]) == len(result.held_out.rows)


def test_settings_side_by_side_show_the_item_that_differs_in_a_long_list():
    many = [f"x{number}" for number in range(200)]
    same, differs = settings_of(
        {"targets": ["y"], "ignore": many}, {"targets": ["y"], "ignore": [*many, "z"]}
    )
    assert not same.differs
    assert differs.texts == ["200 in common", "200 in common, and z"]


@pytest.mark.parametrize("job", ["profile", "no estimate"])
def test_features_chosen_afterwards_get_a_page_that_is_not_called_honest(results, job):
    whole = results(job)
    result = with_features(whole, whole.selected[:1])
    page = Page(result_html(result))
    assert "May flatter" in page.text
    assert not re.search("Honest estimate|The honest estimate", page.text)
    assert headline(result) in Page(result._repr_html_()).text
    assert result_tables(result)["features"].selected.sum() == 1
