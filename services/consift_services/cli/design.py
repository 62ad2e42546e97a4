"""`consift design`: rows worth making, from a saved result."""

import json
from pathlib import Path
from typing import Any

import click

from consift.errors import InputError
from consift_services.cli.job_options import EXISTING_FILE, read_object
from consift_services.cli.output import echo
from consift_services.cli.predict import FEATURES, spreadsheet_files, write_spreadsheet


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--reference", metavar="35,60,85", help="A curve to match.")
@click.option(
    "--goal",
    "--goals",
    "goals",
    multiple=True,
    metavar="TARGET=80..120",
    help="A range, of which either end may be left out; or min, max, or classes. Repeatable.",
)
@click.option(
    "--bound",
    "--bounds",
    "bounds",
    multiple=True,
    metavar="COLUMN=0..15",
    help="A range, or the allowed categories, as in grade=A,B. Repeatable.",
)
@click.option("--fix", "--fixed", "fixed", multiple=True, metavar="COLUMN=50", help="Repeatable.")
@click.option(
    "--total",
    multiple=True,
    metavar="A,B,C=100[:2]",
    help="Parts and their sum, and after a colon how many of them may be used. Repeatable.",
)
@click.option("--count", type=int, help="How many designs to propose.  [default: 10]")
@click.option("--level", type=float, help="What the intervals should cover.  [default: 0.9]")
@click.option(
    "--ties/--no-ties",
    default=None,
    help="Keep columns together that go together, as a drug's properties do.  [default: ties]",
)
@click.option("--request", type=EXISTING_FILE, help="A JSON file with the keys of `Result.design`.")
@FEATURES
@click.option("--out", type=click.Path(path_type=Path), help="A .csv or .xlsx file, or a folder.")
@click.option("--json", "as_json", is_flag=True, help="Print the designs as JSON.")
def design(
    folder: Path,
    request: Path | None,
    features: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    **keys: Any,
) -> None:
    """Propose rows that meet a goal, from the result that `run --out DIR` saved."""
    from consift.design import design_for
    from consift.report.design_text import describe
    from consift.report.summary import headline
    from consift.result import Result
    from consift.wording import printable

    files = spreadsheet_files(out, "designs") if out else []
    given = read_object(request, '{"reference": [35, 60, 85]}') if request else {}
    for key in ("goals", "bounds", "fixed"):
        pairs = (_pair(text, key) for text in keys[key])
        own = {name: _number(text) if key == "fixed" else _choice(text) for name, text in pairs}
        keys[key] = given[key] | own if isinstance(given.get(key), dict) else own or None
    keys["total"] = [_total(text) for text in keys["total"]] or None
    result = Result.load(folder)
    result = result.with_features(features) if features else result
    found = design_for(result, given | {key: own for key, own in keys.items() if own is not None})
    echo(printable(headline(result)), err=True)  # how far to trust what follows
    echo(json.dumps(found.to_json(), allow_nan=False) if as_json else describe(found))
    for path in files:
        write_spreadsheet(found.to_frame(), "designs", path)
        echo(f"The designs are in {path}", err=True)


def _pair(text: str, key: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise InputError(
            f"--{key} is {text!r}, which has no '='. See `consift design --help`.", key
        )
    return name.strip(), value.strip()


def _number(text: str) -> float | str | None:
    try:
        return float(text) if text.strip() else None
    except ValueError:
        return text.strip()


def _choice(text: str) -> Any:
    """Read "0..15", "..15", "A,B" or "min"."""
    items = [_number(item) for item in text.split(".." if ".." in text else ",")]
    return items if len(items) > 1 else items[0]


def _total(text: str) -> dict[str, Any]:
    names, value = _pair(text, "total")
    total, _, at_most = value.partition(":")
    columns = [name.strip() for name in names.split(",")]
    return {"columns": columns, "sum": _choice(total), "at_most": _number(at_most)}
