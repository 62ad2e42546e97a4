"""One study, from a plan through its equation and next runs to a design space."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from consift import Result
from tests.browser.tables import sheet, workbook_of

FACTORS = {"binder": (1, 9), "force <kN>": (5, 25)}


def measured(runs):
    binder, force = (runs.binder - 5) / 4, (runs["force <kN>"] - 15) / 10
    noise = np.random.default_rng(0).normal(0, 0.5, len(runs))
    hardness = 80 + 12 * binder + 8 * force - 6 * binder**2 + noise
    return runs.assign(hardness=runs.hardness.fillna(hardness.round(1)))


def drop_back(dashboard, table):
    file = {"name": "made.xlsx", "mimeType": "text/plain", "buffer": workbook_of(runs=table)}
    dashboard.page.locator("#filled").set_input_files(file)
    expect(dashboard.tile("Rows")).to_have_text(str(len(table)))
    expect(dashboard.chosen("targets")).to_have_text("hardness")


def test_from_a_plan_to_a_design_space(dashboard, server, visit, tmp_path):
    page = dashboard.page
    dashboard.open("plan")
    for at, (name, ends) in enumerate(FACTORS.items()):
        for label, text in zip(("Name", "From", "To"), (name, *ends), strict=True):
            page.get_by_label(label, exact=True).nth(at).fill(str(text))
    page.get_by_label("What you will measure").fill("hardness")
    page.get_by_label("How many runs").fill("14")
    dashboard.button("Make the plan").click()
    expect(dashboard.table("Runs")).to_have_count(14)
    first = measured(sheet(dashboard.download("Excel")))
    drop_back(dashboard, first)
    dashboard.button("Start the job").click()
    job = dashboard.job_id()

    dashboard.wait_for_figures()
    result = Result.from_bytes(server.get(f"/v1/jobs/{job}/result?format=zip").content)
    # The equation, as it is written on the page, gives the fitted values.
    written = page.locator(".formula").first.inner_text().partition("=")[2].strip()
    for old, new in {"×": "*", "−": "-", "²": "**2", "force <kN>": "`force <kN>`"}.items():  # noqa: RUF001
        written = written.replace(old, new)
    [points] = dashboard.drawn("#figure-residuals-1")
    assert points["x"] == pytest.approx(first.eval(written).tolist(), abs=1e-3)
    assert np.add(points["x"], points["y"]) == pytest.approx(first.hardness.tolist())
    terms = sheet(dashboard.download("Spreadsheet"), "terms")
    expect(dashboard.table("Terms for hardness")).to_have_count(len(terms))

    page.locator(".next").get_by_text("Next runs").click()
    dashboard.button("Choose the runs").click()
    expect(page.locator("#designs h2")).to_have_text("4 runs")
    longer = sheet(dashboard.download("Excel"))
    np.testing.assert_array_equal(longer.hardness, [*first.hardness, *[np.nan] * 4])
    shown = dashboard.table("Runs 1 to 4").filter(has_text="binder").locator("td")
    assert longer.binder[14:].tolist() == list(map(float, shown.all_text_contents()))
    drop_back(dashboard, measured(longer))

    dashboard.open(f"jobs/{job}/design")
    page.get_by_label("Ranges that meet it").check()
    dashboard.field("target hardness").get_by_label("At least").fill("75")
    dashboard.button("Find the ranges").click()
    ranges = result.design_space(goals={"hardness": [75, None]})["ranges"]
    row = dashboard.table("Design space").filter(has_text="binder")
    expect(row).to_contain_text("{:g} to {:g}".format(*ranges["binder"]))
    page.get_by_label("Across").select_option("force <kN>")
    expect(page.locator("#map .xtitle")).to_have_text("force <kN>")
    [box], [chances] = dashboard.drawn("#map", "layout.shapes"), dashboard.drawn("#map")
    assert [box["x0"], box["x1"]] == ranges["force <kN>"]
    assert chances["z"][0][0] < 0.1 < 0.9 < chances["z"][-1][-1]

    (report := tmp_path / "space.html").write_bytes(
        dashboard.download(page.locator("#designs [data-format]"))
    )
    offline = visit(report.as_uri())
    offline.page.goto(offline.url)
    offline.wait_for_figures()
    expect(offline.table("Design space").filter(has_text="binder")).to_have_text(row.text_content())
    expect(offline.page.get_by_role("group", name=re.compile("The chance over"))).to_be_visible()
