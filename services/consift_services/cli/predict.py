"""`consift predict`: new rows through a saved result."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from consift.errors import InputError, explaining
from consift.wording import printable
from consift_services.cli.job_options import EXISTING_FILE
from consift_services.cli.output import echo

if TYPE_CHECKING:
    import pandas as pd

    from consift.result import Result

_ROWS_SHOWN_WITH_OUT = 20


def _number(text: str) -> float | str | None:
    try:
        return float(text) if text.strip() else None
    except ValueError:
        return text.strip()


def _files(out: Path, name: str) -> list[Path]:
    if out.is_dir() or not out.suffix:
        return [out / f"{name}.csv", out / f"{name}.xlsx"]
    if out.suffix.lower() not in {".csv", ".xlsx"}:
        raise InputError(f"--out is {out}. Give a .csv or .xlsx file, or a folder.")
    return [out]


FOLDER = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
FEATURES = click.option("--features", metavar="A,B|knee", multiple=True, help="Use these instead.")
LEVEL = click.option("--level", type=float, help="What the intervals should cover.  [default: 0.9]")
OUT = click.option("--out", type=Path, metavar="PATH", help="A .csv or .xlsx file, or a folder.")
AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")


@click.command()
@FOLDER
@click.argument("table", type=EXISTING_FILE)
@click.option("--reference", metavar="35,60,85", help="A profile to compare with, by f2 and f1.")
@click.option("--goal", "goals", multiple=True, metavar="Y=80..120", help="Adds the chance of all.")
@LEVEL
@click.option("--times", metavar="1,2,4", help="The targets' times, for curve summaries.")
@click.option("--dose", type=_number, metavar="AMOUNT|COLUMN", help="For clearance and volume.")
@FEATURES
@OUT
@AS_JSON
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
    result = loaded(folder, options.pop("features"))
    options["goals"] = pairs(options["goals"], "goals") or None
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
    write_files(predictions, "predictions", out)


def loaded(folder: Path, features: tuple[str, ...]) -> "Result":
    """Load a result, and say how far to trust what follows."""
    from consift.report.summary import headline
    from consift.result import Result

    result = Result.load(folder)
    result = result.with_features(features) if features else result
    echo(printable(headline(result)), err=True)
    return result


def pairs(texts: Iterable[str], key: str) -> dict[str, Any]:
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


def write_files(table: "pd.DataFrame", name: str, out: Path | None) -> None:
    from consift.results.spreadsheets import csv_bytes, xlsx_bytes

    for path in _files(out, name) if out else ():
        content = csv_bytes(table) if path.suffix.lower() == ".csv" else xlsx_bytes({name: table})
        with explaining(f"Cannot write {path}", "Choose another --out."):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        echo(f"The {name} are in {path}", err=True)
