"""From a result to a recipe: effects, other features, the profiler, designs and a test set."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from consift.prediction import needed_columns
from tests.browser.tables import sheet

HOURS = [1, 2, 4]
TARGETS = ["Q1", "Q2", "Q4"]
POLYMER, WAX = "polymer <b>%</b>", "wax, hard"


def tablets(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(0, 20, (rows, 3)).round(1), columns=[POLYMER, WAX, "talc"])
    table["filler"] = random.choice(["lactose", "starch"], rows)
    slowing = table[POLYMER] + table[WAX] / 2 + 5 * (table.filler == "starch")
    for target, usual in zip(TARGETS, (45, 65, 84), strict=True):
        table[target] = (usual - slowing + random.normal(size=rows)).round(1)
    return table


@pytest.fixture(scope="module")
def job(server, tmp_path_factory):
    tablets(60, 0).to_csv(path := tmp_path_factory.mktemp("tables") / "tablets.csv", index=False)
    quick = {"methods": [{"search": "forward", "model": "linear"}], "resampling": {"repeats": 3}}
    submitted = server.client.submit(
        path, targets=TARGETS, times=HOURS, final_model="linear", outer_folds=2, **quick
    )
    assert set(submitted.result().selected) == {POLYMER, WAX, "filler"}
    return submitted


def enter_reference(page, reference):
    for target, percent in zip(TARGETS, reference, strict=True):
        page.get_by_role("textbox", name=target, exact=True).fill(str(percent))


def test_from_the_effects_to_a_prediction_with_other_features(dashboard, job):
    page, result = dashboard.page, job.result()
    dashboard.open(f"jobs/{job.id}")
    expect(page.locator(".headline .effect").first).to_contain_text(f"More {POLYMER} slows")
    page.get_by_label("Target of the effects").select_option(label="On Q4")
    expect(page.locator("#effects .infolayer").get_by_text("Q4")).to_have_count(3)
    [effect] = [e for e in result.effects if (e["column"], e["target"]) == (POLYMER, "Q4")]
    assert dashboard.drawn("#effects")[1]["y"] == effect["values"]

    dashboard.unfold("How few features will do")
    dashboard.link("Predict from these").first.click()
    expect(page.locator(".inputs [data-column]")).to_have_count(1)
    expect(page.locator(".model")).to_contain_text("May flatter")
    page.get_by_role("textbox", name=POLYMER).fill("12")
    page.get_by_label("Predict from").select_option("custom")
    page.locator("#custom-features summary").click()
    page.get_by_role("checkbox", name=WAX).click()
    dashboard.button("Done").click()
    dashboard.button("Use these").click()
    page.get_by_role("textbox", name=WAX).fill("3")
    dashboard.button("Predict").click()
    saved = pd.read_csv(io.BytesIO(dashboard.download("CSV")))
    expected_model = result.with_features([POLYMER, WAX])
    expected = expected_model.predict({POLYMER: 12, WAX: 3})
    np.testing.assert_allclose(saved[TARGETS], expected[TARGETS])
    assert saved.predicted_from[0] == ", ".join(needed_columns(expected_model))
    dashboard.link("Result").click()
    expect(page.locator(".headline")).to_contain_text("2 of 4 features")
    assert json.loads(dashboard.download("JSON"))["selected"] == [POLYMER, WAX]
    dashboard.link("Design").click()
    expect(page.locator(".model")).to_contain_text(f"It uses {POLYMER} and {WAX}.")
    dashboard.link("Profiler").click()
    expect(page.get_by_role("slider")).to_have_count(2)
    expect(page.get_by_label("filler", exact=True)).to_have_count(0)


def test_the_profiler_follows_its_controls(dashboard, job):
    page, reference = dashboard.page, [38, 58, 77]
    dashboard.open(f"jobs/{job.id}/profiler")
    enter_reference(page, reference)
    page.get_by_role("textbox", name=WAX).fill("4,5")
    page.get_by_label("filler", exact=True).select_option("lactose")
    for amount, verdict in ((19, "not similar"), (5, "similar")):
        page.get_by_role("slider", name=POLYMER).fill(str(amount))
        expect(page.locator("#profile:not([aria-busy]) .badge")).to_have_text(verdict)
        expected = job.result().predict({POLYMER: amount, WAX: 4.5, "filler": "lactose"}).iloc[0]
        band, curve, drawn_reference = dashboard.drawn("#profile")
        assert curve["y"] == pytest.approx(expected[TARGETS].tolist())
        assert band["y"][0] == pytest.approx(expected["Q1_upper"])
        assert drawn_reference["y"] == reference
    expect(dashboard.tile("Chance of being similar")).to_have_text("over 99%")

    page.get_by_text("Contour plot of two features").click()
    page.get_by_label("Across").select_option(WAX)
    expect(page.locator("#surface .xtitle")).to_have_text(WAX)
    [surface] = dashboard.drawn("#surface")
    corner = {WAX: surface["x"][-1], POLYMER: surface["y"][0], "filler": "lactose"}
    assert surface["z"][0][-1] == pytest.approx(job.result().predict(corner).Q1.item())

    page.get_by_role("textbox", name=WAX).fill("much")
    expect(dashboard.error_at(f"column {WAX}")).to_contain_text("plain number")
    expect(page.locator("#profile")).to_contain_class("behind")
    page.get_by_role("textbox", name=WAX).fill("40")
    expect(page.locator("#profile .notice")).to_contain_text(f"Outside the job's data: {WAX}")


def test_designs_keep_their_constraints_and_name_a_contradiction(dashboard, job):
    page, column = dashboard.page, lambda name: dashboard.field(f"column {name}")
    dashboard.excuse("422")
    dashboard.open(f"jobs/{job.id}/design")
    enter_reference(page, [30, 50, 69])
    column(POLYMER).get_by_label("From").fill("8")
    column(POLYMER).get_by_label("Fixed at").fill("2")
    column("filler").get_by_label("lactose").check()
    dashboard.pick("other-columns", "talc")
    column("talc").get_by_label("Fixed at").fill("1,5")
    page.get_by_label("How many designs").fill("3")
    dashboard.button("Find designs").click()
    expect(dashboard.error_at(f"column {POLYMER}")).to_contain_text("“Fixed at” gives")

    column(POLYMER).get_by_label("Fixed at").clear()
    dashboard.button("Add a total").click()
    for part in (POLYMER, WAX):
        dashboard.field("total").get_by_role("checkbox", name=part).click()
    page.keyboard.press("Escape")
    page.get_by_label("Sum").fill("5")
    dashboard.button("Find designs").click()
    expect(dashboard.error_at("total")).to_contain_text("at least 8")
    expect(column(POLYMER)).to_have_attribute("aria-invalid", "true")

    page.get_by_label("Sum").fill("20")
    dashboard.button("Find designs").click()
    expect(page.locator(".verdict")).to_contain_text("chance of meeting the goal")
    page.reload()
    shown = dashboard.table("Designs 1 to 3").filter(has_text=POLYMER).first.locator("td")
    sums = dashboard.table("Designs 1 to 3").filter(has_text="Sum").locator("td")
    expect(sums).to_have_text(["20"] * 3)
    expect(shown).to_have_count(3)
    saved = sheet(dashboard.download("Excel"))
    assert saved[POLYMER].tolist() == [float(text) for text in shown.all_text_contents()]
    assert saved.chance.is_monotonic_decreasing
    assert saved[POLYMER].min() >= 8
    np.testing.assert_allclose(saved[POLYMER] + saved[WAX], 20)
    assert (set(saved.filler), set(saved.talc)) == ({"lactose"}, {1.5})

    page.get_by_text("Limits on the targets", exact=True).click()
    dashboard.field("target Q1").get_by_label("At least").fill("80")
    expect(page.locator("#designs")).to_contain_class("stale")
    dashboard.button("Find designs").click()
    expect(page.locator(".verdict:not(.accent)")).to_contain_text("out of reach")
    best = shown.first.text_content()
    dashboard.button("Open design 1 in the profiler").click()
    expect(page.get_by_role("slider", name=POLYMER)).to_have_value(best)
    expect(dashboard.tile("f2 against the reference")).to_be_visible()


def test_a_table_with_its_targets_is_scored(dashboard, job):
    page, new = dashboard.page, tablets(12, 1)
    new.loc[0, "Q2"] += 30
    score = job.result().score(new)
    dashboard.open(f"jobs/{job.id}/predict")
    page.get_by_label("Upload a table").check()
    dashboard.upload("new.csv", new)
    expect(dashboard.tile("Within their intervals")).to_have_text(f"{score['coverage']:.0%}")
    rmse = score["errors"]["rmse"]["Q2"]
    expect(dashboard.table("Errors by target").nth(1)).to_contain_text(f"{rmse:.3g}")
    outlier = dashboard.table("Predicted values").first.locator("td").nth(1)
    expect(outlier).to_contain_text(re.compile(r"✗ measured .*error -\d\d"))
    saved = sheet(dashboard.download("Excel"))
    np.testing.assert_allclose(saved.Q2_error, saved.Q2 - new.Q2)

    dashboard.upload("planned.csv", new.assign(**dict.fromkeys(TARGETS)))
    expect(page.get_by_role("region", name="Score")).to_have_count(0)
    expect(page.locator("#prediction")).not_to_contain_class("stale")
    dashboard.upload("waiting.csv", new.assign(Q4="pending"))
    expect(page.get_by_text("Not scored")).to_contain_text("'pending' is not a number")


def test_a_mixture_keeps_its_total_and_every_grade_its_label(visit, server):
    random, parts = np.random.default_rng(0), ["drug", "filler", "binder"]
    table = pd.DataFrame(100 * random.dirichlet([3, 3, 3], 60), columns=parts)
    grades = [
        "Microcrystalline cellulose",
        "Lactose monohydrate",
        "Dicalcium phosphate",
        "Mannitol",
    ]
    table["grade"] = grades * 15
    table["y"] = table.drug + 9 * table.grade.map(grades.index) + random.normal(size=60)
    quick = {"methods": [{"search": "forward", "model": "linear"}], "resampling": {"repeats": 2}}
    job = server.client.submit(table, targets="y", final_model="linear", outer_folds=0, **quick)
    phone = visit(server.url, width=360)
    page = phone.page
    phone.open(f"jobs/{job.id}")
    labels = page.get_by_role("group", name="Effect of grade").locator(".ytick text")
    expect(labels).to_have_text(sorted(grades))
    assert all(label.is_visible() for label in labels.all())

    phone.link("Profiler").click()
    page.get_by_role("textbox", name="drug").fill("60")
    expect(page.locator("#profile:not([aria-busy]) .value")).to_be_visible()
    recipe = pd.read_csv(io.BytesIO(phone.download("CSV")))
    typed = [float(page.get_by_role("textbox", name=part).input_value()) for part in parts]
    assert (recipe.drug[0], sum(typed)) == (60, pytest.approx(100, abs=0.01))
