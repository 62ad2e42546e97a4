"""`consift predict`: new rows through a saved result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from consift.errors import InputError
from consift_services.cli.job_options import EXISTING_FILE
from consift_services.cli.output import echo

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN_WITH_OUT = 20

FEATURES = click.option(
    "--features", metavar="A,B|knee", multiple=True, help="Use these, and not the selected ones."
)


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("table", type=EXISTING_FILE)
@click.option("--reference", metavar="35,60,85", help="A profile to compare with, by f2 and f1.")
@click.option("--level", default=0.9, show_default=True, help="What the intervals should cover.")
@click.option("--times", metavar="1,2,4", help="The targets' times, for curve summaries.")
@click.option(
    "--dose",
    type=_number_or_name,
    metavar="AMOUNT|COLUMN",
    help="For clearance and volume in the summaries.",
)
@FEATURES
@click.option("--out", type=click.Path(path_type=Path), help="A .csv or .xlsx file, or a folder.")
@click.option("--json", "as_json", is_flag=True, help="Print the predictions as JSON.")
def predict(
    folder: Path,
    table: Path,
    features: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict the rows of TABLE from the result that `run --out DIR` saved.

    If TABLE has the targets, the predictions are also scored against them.
    """
    from consift.prediction import as_records, score_of
    from consift.prediction.predicting import prediction_to_score
    from consift.prediction.scoring import scored_frame
    from consift.report.prediction_text import describe, describe_score
    from consift.report.summary import headline
    from consift.result import Result
    from consift.wording import printable

    files = spreadsheet_files(out, "predictions") if out else []
    if any(path.exists() and path.samefile(table) for path in files):
        raise InputError(f"--out would overwrite the table {table}. Choose another name.")
    result = Result.load(folder)
    result = result.with_features(features) if features else result
    found, unscored = prediction_to_score(result, table, **options)
    if unscored:
        echo(printable(f"Not scored. {unscored}"), err=True)
    score = None if found.measured is None else score_of(result, found)
    predictions = scored_frame(found, score) if score else found.to_frame()
    echo(printable(headline(result)), err=True)  # how far to trust what follows
    if as_json:
        answer: dict[str, Any] = {"predictions": as_records(predictions)}
        if score:
            answer["score"] = {key: value for key, value in score.items() if key != "rows"}
        echo(json.dumps(answer, allow_nan=False))
    else:
        echo(describe(found, _ROWS_SHOWN_WITH_OUT if files else None))
        if score:
            echo(describe_score(score))
    for path in files:
        write_spreadsheet(predictions, "predictions", path)
        echo(f"The predictions are in {path}", err=True)


def spreadsheet_files(out: Path, name: str) -> list[Path]:
    if out.is_dir() or not out.suffix:
        return [out / f"{name}.csv", out / f"{name}.xlsx"]
    if out.suffix.lower() not in {".csv", ".xlsx"}:
        raise InputError(f"--out is {out}. Give a .csv or .xlsx file, or a folder.")
    return [out]


def write_spreadsheet(table: "pd.DataFrame", name: str, path: Path) -> None:
    from consift.results.spreadsheets import csv_bytes, xlsx_bytes

    as_csv = path.suffix.lower() == ".csv"
    content = csv_bytes(table) if as_csv else xlsx_bytes({name: table})
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None
