"""The dashboard, used as a scientist or an operator would."""

import io
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.dashboard import SMALL
from tests.browser.tables import TIMES, release_table, sheet, workbook_of
from tests.integration.jobs import QUICK, braked, planted_table
from tests.integration.stack import Stack

ODD_NAMES = ["=1+1", "<b>x</b>", "</script>", "$x$", "a &amp; b", "%{y}"]


def test_from_a_workbook_to_a_decision(dashboard, server, visit, tmp_path):
    page = dashboard.page
    dashboard.open("new")
    dashboard.upload("release.xlsx", workbook_of(Older=planted_table(), Release=release_table()))
    page.get_by_label("Sheet", exact=True).select_option("Release")
    expect(dashboard.tile("Rows")).to_have_text("300")

    dashboard.pick("targets", "released")
    page.get_by_label("A long table").check()
    dashboard.pick("curve.id", "batch")
    dashboard.pick("curve.time", "minutes")
    page.get_by_label("Times to predict").fill("10, 20, 40")
    page.get_by_label("Metric", exact=True).select_option("f2")
    expect(dashboard.error_at("target_scale")).to_contain_text("Target scale")
    page.get_by_label("Target scale").select_option("100")
    expect(dashboard.tile("Rows")).to_have_text("60")
    expect(page.locator("main [role=alert]")).to_have_count(0)
    job = dashboard.start()

    dashboard.wait_for_figures()
    answer = server.get(f"/v1/jobs/{job}/result").json()
    assert sorted(answer["selected"]) == ["binder", "coating"]
    expect(page.locator(".headline")).to_contain_text("2 of 3 features")
    expect(dashboard.tile("Held-out f2")).to_contain_text(
        f"{answer['estimate']['selected']['mean']:.1f}"
    )
    expect(dashboard.table("Selected features").locator("th")).to_have_text(answer["selected"])

    dashboard.unfold("How the search went")
    expect(page.locator(".sweep output")).to_contain_text("(chosen): 2 of 3 features, search f2")
    page.get_by_role("slider").press("Home")
    expect(page.locator(".sweep li")).to_have_text([*answer["selected"], "shelf"])
    assert dashboard.drawn("#figure-performance", "layout.shapes[0].x0") == 0
    expect(page.locator(".modebar-btn[data-title*=Share]")).to_have_count(0)

    sheets = sheet(dashboard.download("Spreadsheet"), "features")
    assert sheets.name[sheets.selected].tolist() == answer["selected"]
    (report := tmp_path / "report.html").write_bytes(dashboard.download("Report"))
    offline = visit(report.as_uri())
    offline.page.goto(offline.url)
    offline.wait_for_figures()
    expect(offline.page.locator(".headline")).to_have_text(page.locator(".headline").inner_text())
    expect(offline.page.locator(".sweep li")).to_have_text(answer["selected"])

    dashboard.link("Predict").click()
    page.get_by_role("textbox", name="binder").fill("5")
    page.get_by_role("combobox", name="coating").select_option("none")
    truth = 100 * (1 - np.exp(-np.array(TIMES) / 20))
    for time, percent in zip(TIMES, truth, strict=True):
        page.get_by_label(f"released at {time}").fill(f"{percent:.1f}".replace(".", ","))
    dashboard.button("Predict").click()
    expect(dashboard.tile("f2 against the reference")).to_have_text(re.compile(r"\d similar"))
    dashboard.wait_for_figures()
    expect(page.get_by_text(re.compile("Cmax|Dose"))).to_have_count(0)
    band, curve, reference = dashboard.drawn("#prediction")
    assert curve["x"] == TIMES
    assert curve["y"] == pytest.approx(truth, abs=5)
    assert reference["y"] == pytest.approx(truth, abs=0.05)
    assert np.all(np.greater(band["y"][:3], curve["y"]) & np.less(band["y"][:2:-1], curve["y"]))
    saved = pd.read_csv(io.BytesIO(dashboard.download("CSV")))
    assert saved.loc[0, [f"released at {t}" for t in TIMES]].tolist() == pytest.approx(curve["y"])

    page.get_by_role("textbox", name="binder").fill("50")
    expect(page.locator("#prediction")).to_contain_class("stale")
    dashboard.button("Predict").click()
    expect(page.locator("#prediction .notice")).to_contain_text("Outside the job's data: binder")

    page.get_by_label("Upload a table").check()
    blank = sheet(dashboard.download("Download a blank table to fill in"))
    assert blank.columns.tolist() == answer["selected"]
    dashboard.upload("new.csv", pd.DataFrame({"binder": [9, 5], "coating": ["film", "none"]}))
    closest_first = [re.compile(r"Row 3.*\d\s*similar", re.S), re.compile("not similar")]
    expect(dashboard.table("Predicted values")).to_have_text(closest_first)


def test_watching_cancelling_and_deleting(dashboard, server, stack):
    page = dashboard.page
    stack.brake.touch()
    try:
        dashboard.open("new")
        dashboard.upload("watched.csv", planted_table(features=30))
        dashboard.pick("targets", "y1", "y2")
        spec = braked() | {"resampling": {"repeats": 1}, "outer_folds": 0}
        spec["methods"][1] |= {"population": 20, "generations": 2000}
        job = dashboard.start(spec)
        for figure in ("consensus", "paths", "generations"):
            expect(page.locator(f"#figure-{figure} .main-svg").first).to_be_visible()
        expect(page.locator("#figure-consensus .ytick").first).to_have_text(re.compile("x[01]$"))

        dashboard.link("Cluster").click()
        expect(dashboard.tile("Busy slots")).to_have_text("1 of 1")
        expect(dashboard.table("Workers")).to_contain_text(["busy"])
        assert max(dashboard.drawn("figure")[0]["y"]) > 0

        dashboard.link("Jobs").click()
        row = page.locator(f'li[data-key="{job}"]')
        expect(row).to_contain_text(re.compile(r"running.*\d+%"))
        row.get_by_role("button").click()
        dashboard.button("Keep it").click()
        assert server.get(f"/v1/jobs/{job}").json()["status"] == "running"
        row.get_by_role("button").click()
        dashboard.button("Cancel the job").click()
        expect(row).to_contain_text("cancelled")
    finally:
        stack.brake.unlink()
    row.get_by_role("button").click()
    dashboard.button("Delete the job").click()
    expect(row).to_have_count(0)

    dashboard.excuse("404")
    dashboard.open(f"jobs/{job}")
    expect(page.locator("main [role=alert]")).to_have_text("This job has been deleted.")


def test_errors_appear_beside_their_field(dashboard):
    page = dashboard.page
    dashboard.excuse("422")
    dashboard.open("new")
    dashboard.upload("empty.csv", b"")
    expect(dashboard.error_at("table")).to_contain_text("no rows")

    dashboard.upload("release.csv", release_table())
    dashboard.button("Start the job").click()
    expect(dashboard.error_at("targets")).to_be_visible()
    expect(dashboard.field("targets").locator("summary")).to_be_focused()

    dashboard.pick("targets", "released")
    page.get_by_label("A long table").check()
    dashboard.button("Start the job").click()
    expect(dashboard.error_at("curve.id")).to_be_visible()
    page.get_by_label("Times to predict").fill("1,5, 10")
    expect(dashboard.error_at("curve.at")).to_contain_text("decimal point")
    page.get_by_label("A long table").uncheck()

    dashboard.button("Add a condition").click()
    page.get_by_label("Column", exact=True).select_option("coating")
    dashboard.button("Start the job").click()
    expect(dashboard.error_at("where")).to_contain_text("Finish")
    page.get_by_label("Value", exact=True).fill("sugar")
    expect(dashboard.error_at("where")).to_contain_text("sugar")
    page.get_by_label("Value", exact=True).fill("film")
    expect(dashboard.tile("Rows")).to_have_text(str((release_table().coating == "film").sum()))

    page.get_by_text("Tables on the server").click()
    dashboard.button("Delete release.csv").click()
    dashboard.button("Delete the table").click()
    expect(page.locator("#preview")).to_contain_text("Choose a table")
    dashboard.button("Start the job").click()
    expect(dashboard.error_at("table")).to_have_text("Choose a table.")


def test_names_stay_text_with_class_targets(dashboard, visit, tmp_path):
    page, random = dashboard.page, np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(80, 6)).round(2), columns=ODD_NAMES)
    target, classes = "<i>verdict</i>", ["$no$", "<u>yes</u>"]
    table[target] = np.where(table["<b>x</b>"] > 0, classes[1], classes[0])
    dashboard.open("new")
    dashboard.upload("<b>odd.csv", table)
    dashboard.pick("targets", target)
    expect(dashboard.table("Columns").locator("th")).to_have_text([target, *ODD_NAMES])
    dashboard.start(SMALL | {"keep": ["=1+1", "</script>"]})
    expect(page.locator("h1")).to_have_text("<b>odd.csv")

    (report := tmp_path / "report.html").write_bytes(dashboard.download("Report"))
    offline = visit(report.as_uri())
    offline.page.goto(offline.url)
    for tab in (dashboard, offline):
        tab.unfold("How the search went")
        ticks = tab.page.locator("#figure-consensus .ytick").all_text_contents()
        assert sorted(ticks) == sorted(ODD_NAMES)
        confusion = tab.page.get_by_role("group", name="Measured and predicted classes")
        expect(confusion.locator(".xtick")).to_have_text(classes)
        expect(confusion.locator(".xtitle")).to_have_text(f"Predicted {target}")
        expect(tab.page.locator(".sweep li")).to_contain_text(["</script>"])
        expect(tab.page.locator("main").locator("b, i, u, script")).to_have_count(0)
    page.locator("#figure-consensus .bars .point").first.hover(force=True)
    expect(page.locator("#figure-consensus .hovertext")).to_contain_text(ticks[0])

    dashboard.link("Predict").click()
    page.get_by_role("textbox", name="<b>x</b>").fill("1.5")
    dashboard.button("Fill the blanks with typical values").click()
    dashboard.button("Predict").click()
    expect(dashboard.tile(target)).to_have_text("<u>yes</u>")
    expect(dashboard.tile(target).locator("+ dd")).to_have_text(re.compile(r"\b\d\d% chance"))
    expect(page.locator("#prediction .legendtext")).to_have_text(classes)


def test_2000_features_by_keyboard_on_a_narrow_screen(visit, server):
    phone = visit(server.url, width=360)
    page, keys = phone.page, phone.page.keyboard
    table = planted_table(rows=50, features=2000)
    phone.open("new")
    phone.upload("wide.csv", table.rename(columns={"x0": "a_long_name_without_a_space_" * 3}))
    expect(phone.tile("Columns")).to_have_text("2,002")

    def tab_to(locator):
        for _ in range(40):
            keys.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab does not reach {locator}")

    tab_to(phone.field("targets").locator("summary"))
    keys.type(" y1\n")
    keys.press("Escape")
    tab_to(phone.field("ignore").locator("summary"))
    keys.type("\ny")
    for key in ("ArrowDown", "ArrowDown", "Space", "Escape"):
        keys.press(key)
    expect(phone.field("ignore").locator("summary")).to_have_text("y2")
    expect(phone.tile("Features")).to_have_text("2,000")
    phone.wait_until_it_fits()
    tab_to(page.get_by_text("More options", exact=True))
    keys.press("Enter")
    tab_to(page.get_by_label("Further settings"))
    keys.insert_text('{"methods": ["elimination"], "resampling": {"repeats": 2}, "outer_folds": 0}')
    tab_to(phone.button("Start the job"))
    keys.press("Enter")

    phone.wait_for_figures()
    expect(phone.tile("Held-out relative RMSE")).to_have_text("not estimated")
    expect(phone.table("Selected features").first).to_contain_text("a_long_name")
    tab_to(page.get_by_text("All 2,000 features"))
    keys.press("Enter")
    expect(phone.table("All features")).to_have_count(2000)
    phone.wait_until_it_fits()
    for address, sign in [
        (f"jobs/{phone.job_id()}/predict", "form"),
        ("jobs", ".jobs"),
        ("cluster", ".main-svg"),
    ]:
        phone.open(address)
        expect(page.locator(f"main {sign}").first).to_be_visible()
        phone.wait_until_it_fits()


def test_a_comparison(dashboard, server):
    page = dashboard.page
    dashboard.open("new")
    dashboard.upload("curves.csv", planted_table(rows=20, features=3))
    page.get_by_label("Which model predicts best?").check()
    dashboard.pick("targets", "y2", "y1")
    page.get_by_label("Times of the targets").fill("24, 48")
    for box in dashboard.field("models").get_by_role("checkbox").all():
        box.set_checked(box.get_attribute("value") in {"linear", "pls"})
    answer_path = f"/v1/jobs/{dashboard.start({})}/result"
    dashboard.wait_for_figures()

    answer = server.get(answer_path).json()
    assert answer["data"]["targets"] == ["y2", "y1"]
    expect(dashboard.table("Errors of each model")).to_have_count(2 * 5)
    expect(dashboard.tile("Best for a new row")).to_have_text(answer["best"]["model"])
    gain = answer["improvement"]["against_none"][1]["rmse"]
    expect(dashboard.table("Against no link").nth(1)).to_contain_text(f"{gain:+.1f}%")
    expect(page.get_by_role("group", name="Error per time").locator(".xtick")).to_have_text(
        ["24", "48"]
    )

    dashboard.link("Predict").click()
    expect(page.locator("main")).to_contain_text("best model is")
    dashboard.button("Fill the blanks with typical values").click()
    page.get_by_label("Dose").fill("100")
    dashboard.button("Predict").click()
    expect(dashboard.tile("Cmax")).to_be_in_viewport()
    dashboard.wait_for_figures()
    assert dashboard.drawn("#prediction")[-1]["x"] == [24, 48]
    assert "Cl_F_obs" in pd.read_csv(io.BytesIO(dashboard.download("CSV")))
    page.get_by_label("Dose").fill("x0")
    dashboard.button("Predict").click()
    expect(page.locator("#prediction")).not_to_contain_class("stale")


def with_scripts_as_plain_text(stack):
    """Python's `mimetypes` reads a Windows registry as it reads these files, and some say this."""
    (types := stack.folder / "mime.types").write_text("text/plain js css svg")
    hook = f"import mimetypes; mimetypes.knownfiles.append({str(types)!r})"
    (stack.folder / "sitecustomize.py").write_text(hook)
    stack.env["PYTHONPATH"] += f"{os.pathsep}{stack.folder}"
    ask = [sys.executable, "-c", "import mimetypes; print(mimetypes.guess_type('a.js')[0])"]
    assert subprocess.check_output(ask, env=stack.env, text=True) == "text/plain\n"


def test_a_new_server_with_a_token_and_an_odd_registry_that_goes_away(visit, tmp_path):
    with Stack(tmp_path) as stack:
        with_scripts_as_plain_text(stack)
        server = stack.server(role="api", token="open-sesame")
        tab = visit(server.url)
        page = tab.page
        tab.excuse("401", "net::ERR_")
        tab.open("jobs")
        for token in ("wrong", "open-sesame"):
            page.get_by_label("Access token").fill(token)
            page.keyboard.press("Enter")
            if token == "wrong":
                expect(page.get_by_text("did not accept")).to_be_visible()
        expect(page.get_by_text("No jobs yet")).to_be_visible()
        page.reload()
        tab.link("Cluster").click()
        expect(page.locator("#overview")).to_contain_text("coordinator is not running")
        expect(page.locator("#workers")).to_contain_text("cannot be seen")

        job = server.client.submit(planted_table(), **QUICK)
        tab.open(f"jobs/{job.id}")
        expect(page.locator(".state")).to_contain_text("coordinator is not running")
        server.kill()
        expect(page.locator("#banner")).to_contain_text("does not answer")
        server.command[server.command.index("api")] = "serve"
        server.start()
        expect(page.locator(".headline")).to_be_visible()
        expect(page.locator("#banner")).to_be_empty()
        assert b'"selected"' in tab.download("JSON")

        for view in ("example", "throughput", f"jobs/{job.id}/result", f"jobs/{job.id}/predict"):
            assert page.request.get(f"{server.url}/views/{view}").status == 401
        page.evaluate("sessionStorage.setItem('consift-token', 'expired')")
        expect(page.get_by_text("did not accept")).to_be_visible()
        expect(page.locator(".headline")).to_be_hidden()
        page.get_by_label("Access token").fill("open-sesame")
        page.keyboard.press("Enter")
        tab.button("Sign out").click()
        expect(page.get_by_label("Access token")).to_be_visible()
        expect(page.locator(".headline")).to_have_count(0)


def test_the_example_neither_leaves_its_settings_nor_takes_the_users(dashboard):
    page = dashboard.page
    dashboard.open("new")
    dashboard.upload("mine.csv", planted_table())
    dashboard.pick("targets", "y1")
    dashboard.button("Try a simulated dissolution table").click()
    expect(dashboard.tile("Targets")).to_have_text("3")
    expect(page.get_by_label("Metric", exact=True)).to_have_value("f2")
    dashboard.upload("mine.csv", planted_table())
    expect(dashboard.tile("Features")).to_have_text("13")
    assert dashboard.spec_sent() == {"kind": "select", "targets": ["y1"]}

    dashboard.button("Try a simulated dissolution table").click()
    expect(dashboard.tile("Targets")).to_have_text("3")
    dashboard.button("Start the job").click()
    job = dashboard.job_id()
    page.request.post(f"{dashboard.url}/v1/jobs/{job}/cancel")
    dashboard.link("Run again").click()
    expect(page.locator("#origin")).to_contain_text("simulated-dissolution.csv")
    expect(page.locator("#preview:not([data-state]) .tile.main")).to_contain_text("3")
    expect(page.get_by_label("Metric", exact=True)).to_have_value("f2")


def test_the_api_page_works_offline(dashboard):
    dashboard.open("jobs")
    dashboard.link("API").click()
    expect(dashboard.page.get_by_text("/v1/jobs/{id}/report")).to_be_visible()
