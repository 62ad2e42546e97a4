import json

import pytest
from click.testing import CliRunner

from consift.preview import preview
from consift_services.cli.main import main


@pytest.fixture
def path(table, tmp_path):
    table = table.assign(lot=[*"uvwxyz"] * 3, z=table.x1, one=1, note=["=1+1", None] * 9)
    (tmp_path / "t.csv").write_text("Trial 7\n" + table.to_csv(index=False, sep=";", decimal=","))
    return tmp_path / "t.csv"


def roles(shown):
    return {column["name"]: column["role"] for column in shown["columns"]}


def test_a_whole_spec(path, table):
    shown = preview(path, {"targets": "y", "group": "lot", "keep": 0, "ignore": "x4"})
    assert json.loads(json.dumps(shown, allow_nan=False)) == shown
    assert roles(shown) == {
        **dict.fromkeys(["x1", "x2", "x3", "note"], "feature"),
        "x0": "kept",
        "x4": "ignored",
        "y": "target",
        "lot": "group",
        "z": "copy",
        "one": "dropped",
    }
    assert shown["columns"][-1] == {
        "name": "note",
        "position": 9,
        "type": "category",
        "role": "feature",
        "blanks": 9,
        "distinct": 1,
        "samples": ["=1+1"],
    }
    assert shown["first_rows"][0][0] == str(table.x0[0])
    assert shown["groups"] == {"count": 6, "smallest": 3, "largest": 3}
    assert shown["folds"] == [3] * 6
    assert shown["copies"] == [{"name": "x1", "same_as": ["z"]}]
    assert (shown["task"], shown["metric"], shown["error"]) == ("regression", "arrmse", None)


@pytest.mark.parametrize("spec", [None, {}, {"targets": []}, {"metric": "f2"}])
def test_no_targets_yet(path, spec):
    shown = preview(path, spec)
    assert (roles(shown)["y"], roles(shown)["one"], shown["error"]) == ("feature", "dropped", None)


@pytest.mark.parametrize(
    "spec", [{"targets": "nothing"}, {"metric": "f3"}, {"targets": "one"}, {"group": {}}]
)
def test_a_bad_spec_still_shows_the_columns(path, spec):
    shown = preview(path, spec)
    assert shown["error"]["field"] in spec
    assert (len(shown["columns"]), shown["data"]) == (10, None)


def test_an_undecided_or_wrong_sheet_lists_the_sheets(table, workbook):
    rows = [list(table), *table.to_numpy().tolist()]
    content = workbook({"May": rows, "June": rows})
    for spec in ({}, {"sheet": "July"}):
        shown = preview(content, spec)
        assert (shown["sheets"], shown["error"]["field"]) == (["May", "June"], "sheet")
    assert preview(content, {"sheet": "June"})["sheet"] == "June"
    assert preview(content, {"sheet": "June", "metric": "f3"})["sheet"] == "June"


def test_inspect(path):
    def run(*options):
        return CliRunner().invoke(main, ["inspect", str(path), *options])

    text = run("--targets", "y", "--group", "lot").stdout
    for line in ("names are in row 2", "decimal comma", "Groups: 6", "x1 = z", "one: It is const"):
        assert line in text
    assert json.loads(run("--json").stdout) == preview(path)
    failed = run("--targets", "yy")
    assert (failed.exit_code, failed.stderr.count("\n")) == (2, 1)
    assert "Did you mean 'y'" in failed.stderr


def test_too_few_groups_for_the_outer_folds(table):
    table = table.assign(lot=[1, 2] * 9)
    shown = preview(table, {"targets": "y", "group": "lot"})
    assert (shown["error"]["field"], shown["groups"]["count"]) == ("outer_folds", 2)
    assert preview(table, {"targets": "y", "group": "lot", "outer_folds": 0})["error"] is None
