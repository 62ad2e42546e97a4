"""The commands that need no job: planning a study, and putting questions to a saved result."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from consift.errors import InputError, explaining
from consift.wording import printable
from consift_services.cli.job_options import EXISTING_FILE, read_object
from consift_services.cli.output import echo
from consift_services.cli.role_options import Option, together

if TYPE_CHECKING:
    import pandas as pd

    from consift.design import Design
    from consift.result import Result

_ROWS_SHOWN_WITH_OUT = 20


def _number(text: str) -> float | str | None:
    try:
        return float(text) if text.strip() else None
    except ValueError:
        return text.strip()


def _repeatable(*names: str, metavar: str, help: str = "") -> Option:
    return click.option(*names, multiple=True, metavar=metavar, help=f"{help} Repeatable.")


_FOLDER = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
_FEATURES = click.option("--features", metavar="A,B|knee", multiple=True, help="Use these instead.")
_LEVEL = click.option("--level", type=float, help="What intervals should cover.  [default: 0.9]")
_OUT = click.option("--out", type=Path, metavar="PATH", help="A .csv or .xlsx file, or a folder.")
_AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
_BOUND = "A range, perhaps with a step, as in 0..9:0.5; or levels, as in A,B."
_TOTAL = _repeatable(
    "--total", metavar="A,B,C=100[:2]", help="Parts, their sum, and how many to use."
)
_REQUEST = click.option("--request", type=EXISTING_FILE, help="A JSON file with Python's keywords.")
_COUNT = click.option("--count", type=int, help="How many to propose.")
_goal_options = together(
    _FOLDER,
    click.option("--reference", metavar="35,60,85", help="A curve to match."),
    _repeatable(
        "--goal", "--goals", "goals", metavar="Y=80..120", help="Or ..120, min, max, classes."
    ),
    _repeatable("--bound", "--bounds", "bounds", metavar="COLUMN=0..15", help=_BOUND),
    _repeatable("--fix", "--fixed", "fixed", metavar="COLUMN=50"),
    _TOTAL,
    click.option("--ties/--no-ties", default=None, help="Keep a drug's properties together."),
    _REQUEST,
    _FEATURES,
    _AS_JSON,
)


@click.command()
@_FOLDER
@click.argument("table", type=EXISTING_FILE)
@click.option("--reference", metavar="35,60,85", help="A profile to compare with, by f2 and f1.")
@click.option("--goal", "goals", multiple=True, metavar="Y=80..120", help="Adds the chance of all.")
@_LEVEL
@click.option("--times", metavar="1,2,4", help="The targets' times, for curve summaries.")
@click.option("--dose", type=_number, metavar="AMOUNT|COLUMN", help="For clearance and volume.")
@_FEATURES
@_OUT
@_AS_JSON
def predict(folder: Path, table: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Predict the rows of TABLE from the result that `run --out DIR` saved.

    If TABLE has the targets, the predictions are also scored against them.
    """
    from consift.prediction import as_records, score_of
    from consift.prediction.predicting import prediction_to_score
    from consift.prediction.scoring import scored_frame
    from consift.report.prediction_text import describe, describe_score

    if out and any(path.exists() and path.samefile(table) for path in _files(out, "predictions")):
        raise InputError(f"--out would overwrite the table {table}. Choose another name.")
    result = _loaded(folder, options.pop("features"))
    options["goals"] = _pairs(options["goals"], "goals") or None
    given = {key: value for key, value in options.items() if value is not None}
    prediction, unscored = prediction_to_score(result, table, **given)
    if unscored:
        echo(printable(f"Not scored. {unscored}"), err=True)
    score = None if prediction.measured is None else score_of(result, prediction)
    predictions = scored_frame(prediction, score) if score else prediction.to_frame()
    if as_json:
        answer: dict[str, Any] = {"predictions": as_records(predictions)}
        if score:
            answer["score"] = {key: value for key, value in score.items() if key != "rows"}
        echo(json.dumps(answer, allow_nan=False))
    else:
        echo(describe(prediction, _ROWS_SHOWN_WITH_OUT if out else None))
        if score:
            echo(describe_score(score))
    _write_files(predictions, "predictions", out)


@click.command()
@_repeatable("--factor", "factors", metavar="NAME=1..8", help=_BOUND)
@_repeatable("--target", "targets", metavar="NAME", help="An empty column to add.")
@click.option("--runs", type=int, help="By default, the fewest that serve.")
@click.option("--aim", type=click.Choice(["optimise", "screen"]))
@click.option("--seed", type=int, help="Of the run order.")
@together(_TOTAL, _REQUEST, _OUT, _AS_JSON)
def plan(out: Path | None, as_json: bool, **keys: Any) -> None:
    """Plan the first runs of a study."""
    from consift.design import plan_for, plan_query
    from consift.report.design_text import describe_plan

    sheet = plan_for(request := _request(**keys))
    echo(json.dumps(plan_query(**request)) if as_json else describe_plan(sheet))
    _write_files(sheet, "runs", out)


@click.command("next")
@together(_goal_options, _COUNT, _LEVEL, _OUT)
@click.option("--candidates", type=EXISTING_FILE, help="A table to pick from.")
@click.option("--pending", type=EXISTING_FILE, help="A table of the runs that are being made.")
def next_runs(folder: Path, out: Path | None, as_json: bool, **keys: Any) -> None:
    """Propose the next runs, from the result that `run --out DIR` saved."""
    from consift.design import next_runs_for
    from consift.reading.sources import read_table

    tables = {key: read_table(keys[key]) for key in ("candidates", "pending") if keys[key]}
    result = _loaded(folder, keys.pop("features"))
    _show(next_runs_for(result, _request(**keys) | tables), "runs", out, as_json)


@click.command()
@together(_goal_options, _COUNT, _LEVEL, _OUT)
def design(folder: Path, out: Path | None, as_json: bool, **keys: Any) -> None:
    """Propose rows that meet a goal, from the result that `run --out DIR` saved."""
    from consift.design import design_for

    result = _loaded(folder, keys.pop("features"))
    _show(design_for(result, _request(**keys)), "designs", out, as_json)


@click.command()
@_goal_options
@click.option("--chance", type=float, help="To reach.  [default: 0.9]")
@click.option("--report", type=click.File("w", "utf-8"), help="An HTML file, with the maps.")
def space(folder: Path, report: TextIO | None, as_json: bool, **keys: Any) -> None:
    """Find the ranges in which all goals are met, from the result that `run --out DIR` saved."""
    from consift.design import design_space_query
    from consift.report import html_report
    from consift.report.design_text import describe_space

    result, request = _loaded(folder, keys.pop("features")), _request(**keys)
    answer = design_space_query(result, **request)
    echo(json.dumps(answer) if as_json else describe_space(answer))
    if report:
        report.write(html_report(result, design_space=request))


def _show(proposed: "Design", name: str, out: Path | None, as_json: bool) -> None:
    from consift.report.design_text import describe

    echo(json.dumps(proposed.to_json(), allow_nan=False) if as_json else describe(proposed))
    _write_files(proposed.to_frame(), name, out)


def _request(request: Path | None, **keys: Any) -> dict[str, Any]:
    """Return the keys of the file `request`, with the options on top."""
    given = read_object(request, '{"reference": [35, 60, 85]}') if request else {}
    for key in {"goals", "bounds", "fixed", "factors"} & keys.keys():
        named = _pairs(keys[key], key)
        keys[key] = given[key] | named if isinstance(given.get(key), dict) else named or None
    keys["total"] = tuple(map(_total, keys["total"]))
    return given | {key: value for key, value in keys.items() if value not in (None, ())}


def _total(text: str) -> dict[str, Any]:
    parts, _, at_most = text.rpartition(":") if ":" in text.rpartition("=")[2] else (text, "", "")
    [(names, total)] = _pairs([parts], "total").items()
    return {
        "columns": [n.strip() for n in names.split(",")],
        "sum": total,
        "at_most": at_most or None,
    }


def _loaded(folder: Path, features: tuple[str, ...]) -> "Result":
    """Load a result, and say how far to trust what follows."""
    from consift.report.summary import headline
    from consift.result import Result

    result = Result.load(folder)
    result = result.with_features(features) if features else result
    echo(printable(headline(result)), err=True)
    return result


def _pairs(texts: Iterable[str], key: str) -> dict[str, Any]:
    """Read options such as "a=0..15", "a=..15", "a=0..9:0.5", "a=A,B" or "a=min"."""
    named: dict[str, Any] = {}
    for text in texts:
        name, equals, value = text.rpartition("=")
        if not equals:
            raise InputError(f"--{key} is {text!r}, which has no '='. See --help.", key)
        separators = r"\.\.|:" if ".." in value else ","
        items: Any = [*map(_number, [value] if key == "fixed" else re.split(separators, value))]
        if ".." in value and len(items) == 3:
            items = [dict(zip(("from", "to", "step"), items, strict=True))]
        named[name.strip()] = items if len(items) > 1 else items[0]
    return named


def _write_files(table: "pd.DataFrame", name: str, out: Path | None) -> None:
    from consift.results.spreadsheets import csv_bytes, xlsx_bytes

    for path in _files(out, name) if out else ():
        content = csv_bytes(table) if path.suffix.lower() == ".csv" else xlsx_bytes({name: table})
        with explaining(f"Cannot write {path}", "Choose another --out."):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        echo(f"The {name} are in {path}", err=True)


def _files(out: Path, name: str) -> list[Path]:
    if out.is_dir() or not out.suffix:
        return [out / f"{name}.csv", out / f"{name}.xlsx"]
    if out.suffix.lower() not in {".csv", ".xlsx"}:
        raise InputError(f"--out is {out}. Give a .csv or .xlsx file, or a folder.")
    return [out]
