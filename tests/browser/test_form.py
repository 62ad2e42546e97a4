"""The New job form never loses or changes a choice without saying so."""

import json

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.browser.tables import release_table, workbook_of
from tests.integration.jobs import QUICK, planted_table


def test_choices_outlast_mended_files_wrong_files_other_sheets_and_a_reload(dashboard):
    page, older = dashboard.page, planted_table()
    sheet, release = page.get_by_label("Sheet", exact=True), release_table()
    dashboard.excuse("422")
    dashboard.open("new")
    dashboard.upload("book.xlsx", workbook_of(Older=older, Release=release))
    sheet.select_option("Release")
    expect(dashboard.tile("Rows")).to_have_text("300")
    dashboard.pick("targets", "released")
    dashboard.pick("ignore", "shelf")
    dashboard.condition("minutes", "is", "20")
    wanted = dashboard.spec_sent()
    assert wanted == {
        "sheet": "Release",
        "kind": "select",
        "targets": ["released"],
        "ignore": ["shelf"],
        "where": {"minutes": ["20"]},
    }

    sheet.select_option("Older")
    expect(page.locator("#missing")).to_contain_text("lacks 3 columns")
    sheet.select_option("Release")
    dashboard.upload("empty.csv", b"")
    expect(dashboard.error_at("table")).to_be_visible()
    dashboard.upload("wrong.csv", older)
    expect(page.locator("#missing")).to_contain_text("lacks 3 columns")
    dashboard.upload("renamed.xlsx", workbook_of(Older=release, Other=older))
    expect(dashboard.error_at("sheet")).to_contain_text("Release")
    dashboard.upload("book.xlsx", workbook_of(Older=release, Release=release.head(200)))
    expect(dashboard.tile("Rows")).to_have_text("40")
    page.reload()
    expect(dashboard.tile("Rows")).to_have_text("40")
    assert dashboard.spec_sent() == wanted

    dashboard.button("Clear the settings").click()
    expect(dashboard.chosen("targets")).to_have_text("Choose columns")
    dashboard.button("Bring back my earlier settings").click()
    expect(dashboard.tile("Rows")).to_have_text("40")
    assert dashboard.spec_sent() == wanted

    page.get_by_text("Tables on the server").click()
    page.get_by_label("Find a table").fill("book")
    expect(page.locator(".uploads li")).to_contain_text(["Version 2 of 2", "Version 1 of 2"])


def test_a_workbooks_only_sheet_stays_chosen_and_an_unreadable_one_hides_no_other(dashboard):
    page, release = dashboard.page, release_table()
    sheet = page.get_by_label("Sheet", exact=True)
    release["made"] = pd.date_range("2024-01-01", periods=300)
    dashboard.excuse("422")
    dashboard.open("new")
    dashboard.upload("one.xlsx", workbook_of(Now=release))
    dashboard.pick("targets", "released")
    dashboard.condition("made", "is at least", "2024-02-01")
    expect(dashboard.tile("Rows")).to_have_text("269")
    dashboard.upload(
        "more.xlsx", workbook_of(Old=release[:99], Now=release[:200], Notes=release[:0])
    )
    expect(dashboard.tile("Rows")).to_have_text("169")

    dashboard.more_options()
    page.get_by_label("Seed").fill("7")
    sheet.select_option(label="Notes")
    expect(page.locator("#field-error")).to_be_visible()
    page.reload()
    expect(sheet.locator("option")).to_have_text(["Old", "Now", "Notes"])
    expect(page.get_by_label("Seed")).to_be_visible()


NAMES = st.lists(st.sampled_from(["a", "B", " c", "5", "<i>", 5]), min_size=1, unique_by=str)
NUMBERS = st.integers(1, 200) | st.floats(1e-3, 1e6)
CELLS = st.sampled_from(["film", "", "2024-02-01", 5, 0.5])
BOUNDS = st.dictionaries(st.sampled_from(["is", "not", "above", "at_most"]), CELLS, min_size=1)
SPECS = st.fixed_dictionaries(
    {"kind": st.sampled_from(["select", "compare"]), "targets": NAMES},
    optional={
        "sheet": st.sampled_from(["Data", "1", 0, 1]),
        "ignore": NAMES,
        "block": NAMES,
        "group": NAMES | st.just(False),
        "order": st.sampled_from(["a", True, False]),
        "where": st.dictionaries(
            st.sampled_from("aB"), BOUNDS | st.lists(CELLS, min_size=1), min_size=1
        ),
        "times": st.sampled_from([False, [0.5, 2]]),
        "curve": st.fixed_dictionaries(
            {"id": NAMES, "time": st.just("a")}, optional={"at": st.just([1, 2])}
        ),
        "cumulative": st.booleans(),
        "transform": st.sampled_from([False, {"a": "log", "B": "none"}]),
        "preprocess": st.sampled_from([False, ["snv"], [{"derivative": 2, "window": 7}]]),
        "read_as": st.just({"BLQ": 0, "*": None}),
        "positive": st.sampled_from(["yes", 1]),
        "models": st.sampled_from([["pls", "linear"], ["linear"], [{"name": "svr"}]]),
        "target_scale": st.sampled_from([10, 100]),
        "f2_cutoff": NUMBERS,
        "outer_folds": st.integers(0, 9),
        "max_features": st.integers(1, 9),
        "racing": st.booleans(),
    },
)


def meaning(value):
    """The server reads 5, "5" and [5] as one."""
    if isinstance(value, dict):
        return {key: meaning(part) for key, part in value.items()}
    if isinstance(value, list):
        return meaning(value[0]) if len(value) == 1 else list(map(meaning, value))
    return f"{value:.12g}" if type(value) in (int, float) else value


def test_any_spec_comes_back_from_the_form_and_from_its_draft(dashboard):
    dashboard.open("new")
    expect(dashboard.page.locator("form .drop")).to_be_visible()

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(SPECS)
    def comes_back(spec):
        sent = dashboard.page.evaluate(
            """async (text) => {
                const { draftSpec, fillSpec, readSpec } = await import("./assets/form/spec.js");
                const form = document.querySelector("main form");
                fillSpec(form, JSON.parse(text));
                const first = readSpec(form);
                fillSpec(form, draftSpec(form));
                return JSON.stringify([first, readSpec(form)]);
            }""",
            json.dumps(spec),
        )
        assert meaning(json.loads(sent)) == [meaning(spec)] * 2

    comes_back()


def test_a_renamed_column_stops_the_job_until_it_is_replaced(dashboard):
    page, table = dashboard.page, planted_table()
    dashboard.open("new")
    dashboard.upload("first.csv", table)
    dashboard.pick("targets", "y1")
    dashboard.pick("ignore", "y2", "x5")
    dashboard.condition("y2", "is", str(table.y2[0]))
    dashboard.upload(
        "mended.csv", table.rename(columns={"y2": "hardness", "x6": "HPMC"}).drop(columns="x5")
    )
    expect(page.locator("#missing")).to_contain_text("y2 in Leave out and Rows to use")
    sent = []
    page.on("request", lambda request: sent.append(request.url))
    dashboard.button("Start the job").click()
    expect(page.locator("#missing")).to_be_in_viewport()
    assert not [url for url in sent if url.endswith("v1/jobs")]

    page.get_by_label("Use in place of y2").click()
    page.keyboard.type("Hardness\n")
    dashboard.button("Forget x5").click()
    assert page.evaluate("document.activeElement.closest('#settings') !== null")
    spec = dashboard.spec_sent()
    assert (spec["ignore"], list(spec["where"])) == (["hardness"], ["hardness"])


def test_further_settings_cannot_override_a_field_unseen(dashboard):
    page = dashboard.page
    dashboard.open("new")
    dashboard.upload("clash.csv", planted_table())
    dashboard.pick("targets", "y1")
    dashboard.more_options()
    page.get_by_label("Further settings").fill('{"metric": "mae", "targets": "y1"}')
    expect(dashboard.field("metric")).to_contain_class("set-further")
    page.get_by_label("Metric", exact=True).select_option("rmse")
    expect(dashboard.error_at("spec")).to_contain_text('“Metric” above and "metric" here disagree')
    expect(page.locator("#preview")).to_have_attribute("data-state", "behind")
    page.get_by_label("Metric", exact=True).select_option("mae")
    expect(page.locator("#preview:not([data-state])")).to_be_visible()
    assert dashboard.spec_sent()["metric"] == "mae"


def test_a_second_press_after_a_lost_answer_makes_no_second_job(dashboard, server):
    def lose_the_answer(route):
        made.append(route.fetch().json()["id"])
        route.abort()

    page, made = dashboard.page, []
    dashboard.excuse("net::ERR_")
    dashboard.open("new")
    dashboard.upload("once.csv", planted_table())
    dashboard.pick("targets", "y1", "y2")
    page.route("**/v1/jobs", lose_the_answer, times=1)
    dashboard.press_start(QUICK)
    expect(dashboard.error_at("other")).to_contain_text("will not make a second job")
    page.reload()
    assert dashboard.start(QUICK) == made[0]
    dashboard.link("New job").click()
    assert dashboard.start(QUICK) != made[0]


def test_a_range_of_columns(dashboard):
    names = [str(number) for number in range(1700, 2200)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 500)).round(2), columns=names)
    dashboard.open("new")
    dashboard.upload("spectra.csv", table.add_prefix("nm").rename(columns={"nm1710": "fat"}))
    dashboard.pick("targets", "fat")
    picker = dashboard.field("ignore")
    search = picker.get_by_role("searchbox")
    dashboard.chosen("ignore").click()
    search.fill("1800 to 1999")
    dashboard.button("Pick all 200").click()
    expect(dashboard.chosen("ignore")).to_have_text("nm1800 to nm1999 (200)")
    search.fill("nm19")
    dashboard.button("Clear these 100").click()
    search.fill("nm2100..nm2109")
    search.press("Enter")
    search.fill("nm17")
    picker.get_by_label("nm1700").click()
    picker.get_by_label("nm1705").click(modifiers=["Shift"])
    dashboard.button("Done").dblclick()
    ranges = [range(1800, 1900), range(2100, 2110), range(1700, 1706)]
    assert dashboard.spec_sent()["ignore"] == [f"nm{n}" for each in ranges for n in each]


def test_a_tables_fault_is_on_screen_at_once_and_in_the_forms_words(visit, server):
    phone = visit(server.url, width=360)
    page, table = phone.page, planted_table().astype({"x3": object})
    table.loc[4, "x3"] = "1.2.3"
    phone.open("new")
    phone.upload("faulty.csv", table)
    shown = page.locator("#fault:not(.in-view), form [role=alert]").filter(has_text="x3")
    expect(shown.first).to_be_attached()
    page.get_by_label("Name of the job").scroll_into_view_if_needed()
    expect(page.locator("#fault")).to_be_in_viewport()

    said = page.evaluate(
        """async (messages) => {
            const { inFormWords } = await import("./assets/form/advice.js");
            return messages.map((message) => inFormWords(message));
        }""",
        [
            'Or set `task` to "classification".',
            'Set `curve.after_end` to "hold", or `ignore` it.',
            "Add rows, or set `outer_folds` to 0. Try the metric `rmse`, or `racing`.",
            "Choose another `group`, or set it to false if rows are independent.",
        ],
    )
    assert said == [
        "Or set “Kind of target” to “Classes”.",
        "Set “After a curve's end” to “Hold its last value”, or list it under “Leave out”.",
        "Add rows, or set “Folds of the honest estimate” to 0. Try the metric “RMSE”, or "
        "“racing” (in “Further settings”).",
        "Choose another “Group”, or tick “The rows are independent” if rows are independent.",
    ]


def test_a_misread_file_is_mended_without_json(dashboard):
    page, table = dashboard.page, planted_table(rows=30, features=3)
    table = table.rename(columns={"x0": "Размер"}).astype({"x1": object})
    table.loc[4, "x1"] = "#DIV/0!"
    turned = table.rename(index="S{}".format).T.rename_axis("Sample").to_csv()
    dashboard.open("new")
    dashboard.upload("turned.csv", turned.encode("cp1251"))
    page.get_by_text("If it was misread").click()
    page.get_by_label("The samples are in columns").check()
    page.get_by_label("Encoding").fill("cp1251")
    expect(dashboard.table("Columns").filter(has_text="Размер")).to_have_count(1)
    dashboard.pick("targets", "y1")
    page.locator(".suggestion").filter(has_text="#DIV/0!").get_by_role("button").click()
    expect(page.get_by_label("Text of the cell")).to_have_value("#DIV/0!")
    dashboard.condition("x2", "is above", "0,5")
    dashboard.condition("Размер", "is not blank")  # it has no blanks
    dashboard.more_options()
    page.get_by_label("The rows are in time order").check()
    expect(dashboard.tile("Rows")).to_have_text(str((table.x2 > 0.5).sum()))
    assert dashboard.spec_sent() == {
        "kind": "select",
        "transpose": True,
        "encoding": "cp1251",
        "read_as": {"#DIV/0!": None},
        "targets": ["y1"],
        "where": {"x2": {"above": 0.5}, "Размер": {"not": [""]}},
        "order": True,
    }
