"""Many jobs on one table: finding one, running it again, and setting two side by side."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.tables import release_table
from tests.integration.jobs import QUICK, planted_table, with_model


def test_from_one_job_to_the_next_and_both_side_by_side(dashboard, server):
    page = dashboard.page
    first = server.client.submit(planted_table(), **QUICK, label="Screening <b>all</b>")
    failed = server.client.submit(planted_table(), **with_model("raising"), label="Screening odd")
    score = first.result().estimate["selected"]["mean"]

    dashboard.open("jobs")
    rows = page.locator(".jobs li")
    page.get_by_label("Find a job").fill("screening y2")
    expect(rows).to_have_count(2)
    page.get_by_label("Status").select_option("failed")
    expect(rows).to_have_count(1)
    dashboard.link("Screening odd").click()
    expect(page.locator(".state [role=alert]")).to_have_text(failed.status()["error"])
    expect(dashboard.table("Settings")).to_contain_text(["y1, y2", "raising"])
    page.go_back()
    expect(page.get_by_label("Status")).to_have_value("failed")
    page.get_by_label("Status").select_option("succeeded")
    expect(rows).to_contain_text([f"relative RMSE {score:#.3g}"])

    dashboard.link("Run again").click()
    expect(dashboard.tile("Targets")).to_have_text("2")
    dashboard.pick("ignore", "x1")
    page.get_by_label("Name of the job").fill("Screening less")
    dashboard.button("Start the job").click()
    second = dashboard.job_id()
    expect(page.locator(".headline")).to_be_visible()

    dashboard.link("Jobs").click()
    page.get_by_label("Compare Screening <b>all</b>").check()
    page.get_by_label("Find a job").fill("less")
    expect(rows).to_have_count(1)
    page.get_by_label("Compare Screening less").check()
    dashboard.link("Compare side by side").click()
    expect(dashboard.table("What differed").locator("> *")).to_have_text(
        ["Leave out", "not set", "x1"]
    )
    expect(dashboard.table("How they scored").nth(1)).to_contain_text(f"{score:#.3g}")
    expect(page.get_by_text("A has the better relative RMSE")).to_be_visible()
    expect(dashboard.table("What was selected").filter(has_text="left out")).to_contain_text("x1")

    dashboard.open(f"jobs/{second}/beside/{failed.id}")
    expect(page.get_by_label("Job B")).to_contain_text(failed.status()["error"])


CURVE = {"id": ["batch"], "time": "minutes", "at": [10, 20]}
SPECS = {
    "in fields": {
        "kind": "compare",
        "targets": ["released"],
        "curve": CURVE | {"after_end": "hold", "reduce": {"shelf": "mean"}},
        "where": {"coating": ["film", "none"], "binder": {"above": 0, "not": ["1"]}},
        "time_unit": "min",
        "cumulative": False,
        "target_scale": 100,
        "metric": "f2",
        "models": ["linear"],
        "group": False,
        "seed": 3,
    },
    "beyond them": {
        "kind": "compare",
        "targets": [5],
        "curve": CURVE | {"time": "MINUTES"},
        "target_scale": 10,
        "models": [{"name": "pls", "params": {"n_components": 1}}],
        "resampling": {"folds": 3},
    },
}


@pytest.mark.parametrize("name", SPECS)
def test_run_again_asks_for_exactly_the_same_job(dashboard, server, name):
    job = server.client.submit(release_table(), **SPECS[name])
    dashboard.open(f"new?from={job.id}")
    expect(dashboard.tile("Targets")).to_have_text("2")
    further = json.loads(dashboard.page.get_by_label("Further settings").input_value() or "{}")
    assert list(further) == {"in fields": []}.get(name, ["target_scale", "models", "resampling"])
    sent = dashboard.spec_sent()
    assert sent | {"target_scale": float(sent["target_scale"])} == SPECS[name] | {
        "targets": ["released"],
        "curve": SPECS[name]["curve"] | CURVE,
    }


def test_a_winner_is_named_only_where_the_scores_mean_the_same(dashboard, server):
    spec = {"kind": "compare", "targets": "released", "curve": CURVE | {"at": [10, 20, 40]}}
    spec |= {"target_scale": 100, "metric": "f2", "models": "linear", "links": "none"}
    usual, cut_off, unordered = (
        server.client.submit(release_table(), **spec | change)
        for change in ({}, {"f2_cutoff": 50}, {"order": False})
    )
    unordered.result()
    for other, verdict in ((cut_off, "different f2 cut-offs"), (unordered, "the same f2")):
        dashboard.open(f"jobs/{usual.id}/beside/{other.id}")
        expect(dashboard.page.locator(".two .notice")).to_contain_text(verdict)
