"""`consift plan`, `next`, `design` and `space`: a study from its first runs to its ranges."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from consift_services.cli.job_options import EXISTING_FILE, read_object
from consift_services.cli.output import echo
from consift_services.cli.predict import (
    AS_JSON,
    FEATURES,
    FOLDER,
    LEVEL,
    OUT,
    loaded,
    pairs,
    write_files,
)
from consift_services.cli.role_options import Option, together

if TYPE_CHECKING:
    from consift.design import Design


def _repeatable(*names: str, metavar: str, help: str = "") -> Option:
    return click.option(*names, multiple=True, metavar=metavar, help=f"{help} Repeatable.")


_BOUND = "A range, perhaps with a step, as in 0..9:0.5; or levels, as in A,B."
_TOTAL = _repeatable(
    "--total", metavar="A,B,C=100[:2]", help="Parts, their sum, and how many to use."
)
_REQUEST = click.option("--request", type=EXISTING_FILE, help="A JSON file with Python's keywords.")
_COUNT = click.option("--count", type=int, help="How many to propose.")
_goal_options = together(
    FOLDER,
    click.option("--reference", metavar="35,60,85", help="A curve to match."),
    _repeatable(
        "--goal", "--goals", "goals", metavar="Y=80..120", help="Or ..120, min, max, classes."
    ),
    _repeatable("--bound", "--bounds", "bounds", metavar="COLUMN=0..15", help=_BOUND),
    _repeatable("--fix", "--fixed", "fixed", metavar="COLUMN=50"),
    _TOTAL,
    click.option("--ties/--no-ties", default=None, help="Keep a drug's properties together."),
    _REQUEST,
    FEATURES,
    AS_JSON,
)


@click.command()
@_repeatable("--factor", "factors", metavar="NAME=1..8", help=_BOUND)
@_repeatable("--target", "targets", metavar="NAME", help="An empty column to add.")
@click.option("--runs", type=int, help="By default, the fewest that serve.")
@click.option("--aim", type=click.Choice(["optimise", "screen"]))
@click.option("--seed", type=int, help="Of the run order.")
@together(_TOTAL, _REQUEST, OUT, AS_JSON)
def plan(out: Path | None, as_json: bool, **keys: Any) -> None:
    """Plan the first runs of a study."""
    from consift.design import plan_for, plan_query
    from consift.report.design_text import describe_plan

    sheet = plan_for(request := _request(**keys))
    echo(json.dumps(plan_query(**request)) if as_json else describe_plan(sheet))
    write_files(sheet, "runs", out)


@click.command("next")
@together(_goal_options, _COUNT, LEVEL, OUT)
@click.option("--candidates", type=EXISTING_FILE, help="A table to pick from.")
@click.option("--pending", type=EXISTING_FILE, help="A table of the runs that are being made.")
def next_runs(folder: Path, out: Path | None, as_json: bool, **keys: Any) -> None:
    """Propose the next runs, from the result that `run --out DIR` saved."""
    from consift.design import next_runs_for
    from consift.reading.sources import read_table

    tables = {key: read_table(keys[key]) for key in ("candidates", "pending") if keys[key]}
    result = loaded(folder, keys.pop("features"))
    _show(next_runs_for(result, _request(**keys) | tables), "runs", out, as_json)


@click.command()
@together(_goal_options, _COUNT, LEVEL, OUT)
def design(folder: Path, out: Path | None, as_json: bool, **keys: Any) -> None:
    """Propose rows that meet a goal, from the result that `run --out DIR` saved."""
    from consift.design import design_for

    result = loaded(folder, keys.pop("features"))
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

    result, request = loaded(folder, keys.pop("features")), _request(**keys)
    answer = design_space_query(result, **request)
    echo(json.dumps(answer) if as_json else describe_space(answer))
    if report:
        report.write(html_report(result, design_space=request))


def _show(proposed: "Design", name: str, out: Path | None, as_json: bool) -> None:
    from consift.report.design_text import describe

    echo(json.dumps(proposed.to_json(), allow_nan=False) if as_json else describe(proposed))
    write_files(proposed.to_frame(), name, out)


def _request(request: Path | None, **keys: Any) -> dict[str, Any]:
    """Return the keys of the file `request`, with the options on top."""
    given = read_object(request, '{"reference": [35, 60, 85]}') if request else {}
    for key in {"goals", "bounds", "fixed", "factors"} & keys.keys():
        named = pairs(keys[key], key)
        keys[key] = given[key] | named if isinstance(given.get(key), dict) else named or None
    keys["total"] = tuple(map(_total, keys["total"]))
    return given | {key: value for key, value in keys.items() if value not in (None, ())}


def _total(text: str) -> dict[str, Any]:
    parts, _, at_most = text.rpartition(":") if ":" in text.rpartition("=")[2] else (text, "", "")
    [(names, total)] = pairs([parts], "total").items()
    return {
        "columns": [n.strip() for n in names.split(",")],
        "sum": total,
        "at_most": at_most or None,
    }
