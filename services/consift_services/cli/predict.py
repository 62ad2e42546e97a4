"""`consift predict`: new rows through a saved result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from consift.errors import InputError
from consift_services.cli.job_options import EXISTING_FILE

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN_WITH_OUT = 20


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
@click.option("--out", type=click.Path(path_type=Path), help="A .csv or .xlsx file, or a folder.")
@click.option("--json", "as_json", is_flag=True, help="Print the predictions as JSON.")
def predict(folder: Path, table: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Predict the rows of TABLE from the result that `run --out DIR` saved."""
    from consift.foundation.wording import printable
    from consift.jobs.result import Result
    from consift.prediction import as_records, prediction_for
    from consift.report.prediction_text import describe
    from consift.report.summary import headline

    files = _files(out, table) if out else []
    result = Result.load(folder)
    found = prediction_for(result, table, **options)
    predictions = found.to_frame()
    click.echo(printable(headline(result)), err=True)  # how far to trust what follows
    if as_json:
        click.echo(json.dumps({"predictions": as_records(predictions)}, allow_nan=False))
    else:
        click.echo(describe(found, _ROWS_SHOWN_WITH_OUT if files else None))
    for path in files:
        _write(predictions, path)
        click.echo(f"The predictions are in {path}", err=True)


def _files(out: Path, table: Path) -> list[Path]:
    if out.is_dir() or not out.suffix:
        files = [out / "predictions.csv", out / "predictions.xlsx"]
    elif out.suffix.lower() in {".csv", ".xlsx"}:
        files = [out]
    else:
        raise InputError(f"--out is {out}. Give a .csv or .xlsx file, or a folder.")
    if any(path.exists() and path.samefile(table) for path in files):
        raise InputError(f"--out would overwrite the table {table}. Choose another name.")
    return files


def _write(predictions: "pd.DataFrame", path: Path) -> None:
    from consift.results.spreadsheets import csv_bytes, xlsx_bytes

    as_csv = path.suffix.lower() == ".csv"
    content = csv_bytes(predictions) if as_csv else xlsx_bytes({"predictions": predictions})
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None
