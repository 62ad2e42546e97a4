"""Results on paper, in the dark, with long names, and as predictions."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.dashboard import SMALL
from tests.browser.tables import sheet

GRADES = [f"Hydroxypropyl_methylcellulose_{g}_in_the_core_of_the_tablet" for g in ("K4M", "K15M")]
TARGETS = ["Q10", "Q20", "Q40"]


@pytest.fixture(scope="module")
def job(server, tmp_path_factory):
    table = pd.DataFrame(
        np.random.default_rng(0).uniform(1, 9, (60, 3)), columns=[*GRADES, "noise"]
    )
    for target, time in zip(TARGETS, (10, 20, 40), strict=True):
        table[target] = 100 * (1 - np.exp(-time / (2 * table[GRADES].sum(axis=1))))
    table.round(1).to_csv(path := tmp_path_factory.mktemp("tables") / "matrix.csv", index=False)
    submitted = server.client.submit(path, targets=TARGETS, metric="f2", **SMALL)
    submitted.result()
    return submitted


def test_the_report_prints_whole_on_portrait_paper(visit, server, job, tmp_path):
    (report := tmp_path / "report.html").write_bytes(
        server.get(f"/v1/jobs/{job.id}/report").content
    )
    tab = visit(report.as_uri(), color_scheme="dark")
    tab.page.goto(tab.url)
    tab.wait_for_figures()
    on_screen = tab.drawn("#effects", "_fullLayout.width")
    unfolded = tab.page.locator("details[open]").count()
    tab.page.evaluate(
        """() => matchMedia("print").onchange = ({ matches }) => matches && (window.onPaper = {
            right: Math.max(...[...document.querySelectorAll("td, p, .tile, .main-svg")]
                .map((element) => element.getBoundingClientRect().right)),
            width: document.documentElement.getBoundingClientRect().width,
            text: document.body.innerText,
            bars: document.querySelectorAll("#figure-consensus .ytick").length,
            ink: getComputedStyle(document.body).color,
        })"""
    )
    margins = dict.fromkeys(("top", "right", "bottom", "left"), "0.4in")  # the print dialog's
    tab.page.pdf(format="A4", margin=margins)
    on_paper = tab.page.evaluate("onPaper")
    text = on_paper["text"]
    assert re.search(r"matrix\.csv · \d+ \w+ 20\d\d", text)
    assert "Folds of the honest estimate" in text
    assert on_paper["bars"] == 3
    assert on_paper["right"] <= on_paper["width"] == pytest.approx((8.27 - 0.8) * 96, abs=5)
    assert on_paper["ink"] == "rgb(23, 36, 47)"
    expect(tab.page.locator("details[open]")).to_have_count(unfolded)
    assert tab.drawn("#effects", "_fullLayout.width") == on_screen


def test_long_names_on_a_dark_phone(visit, server, job):
    phone = visit(server.url, width=360, color_scheme="dark")
    phone.open(f"jobs/{job.id}")
    phone.unfold("How the search went")
    phone.wait_until_it_fits()
    ticks = phone.page.locator("#figure-consensus .ytick text")
    assert sorted(re.findall(r"K\d+M", " ".join(ticks.all_text_contents()))) == ["K15M", "K4M"]
    selection = phone.page.get_by_role("region", name="Selected features")
    assert selection.evaluate("table => table.scrollWidth - table.clientWidth") == 0

    expect(ticks.first).to_have_css("fill", "rgb(228, 235, 241)")
    phone.button("Dark scheme").click()
    expect(ticks.first).to_have_css("fill", "rgb(23, 36, 47)")
    phone.page.reload()
    expect(phone.page.locator("body")).to_have_css("color", "rgb(23, 36, 47)")


def test_predictions_keep_their_doubts_their_rank_and_what_was_typed(dashboard, job):
    page, reference = dashboard.page, [28, 48, 73]
    dashboard.open(f"jobs/{job.id}/predict")
    for target, percent in zip(TARGETS, reference, strict=True):
        page.get_by_label(target).fill(str(percent))
    page.get_by_label("Interval").select_option("0.8")
    page.get_by_label("Upload a table").check()
    dashboard.upload("new.csv", pd.DataFrame([[2, 2], [9.5, 7], [7.5, 7.5]], columns=GRADES))
    rows = dashboard.table("Predicted values")
    expect(rows.locator(".badge.good")).to_have_count(1)
    expect(rows.filter(has_text="similar?").locator("+ tr")).to_contain_text("Outside the data")

    dashboard.link("Result").click()
    expect(page.locator(".headline")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Q20")).to_have_value("48")
    expect(rows.locator(".badge")).to_have_count(3)
    shown = [int(label.split()[-1]) for label in rows.locator("th").all_text_contents()]
    workbook = dashboard.download("Excel")
    for saved in (sheet(workbook), pd.read_csv(io.BytesIO(dashboard.download("CSV")))):
        assert saved.row.tolist() == shown != sorted(shown)
        assert saved.interval_level.tolist() == [0.8] * 3
        assert saved.loc[0, [f"{target}_reference" for target in TARGETS]].tolist() == reference
    assert "are selected" in sheet(workbook, "about").iloc[0, 0]
