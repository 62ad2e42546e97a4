"""`consift predict`: new rows through a saved result."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from consift.errors import InputError
from consift_services.cli.job_options import EXISTING_FILE

if TYPE_CHECKING:
    import pandas as pd

    from consift.dataset import Dataset


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("table", type=EXISTING_FILE)
@click.option("--reference", metavar="35,60,85", help="A profile to compare with, by f2 and f1.")
@click.option("--level", default=0.9, show_default=True, help="What the intervals should cover.")
@click.option("--times", metavar="1,2,4", help="The targets' times, for curve summaries.")
@click.option("--dose", type=float, help="For clearance and volume in the summaries.")
@click.option("--out", type=click.Path(path_type=Path), help="A .csv or .xlsx file, or a folder.")
@click.option("--json", "as_json", is_flag=True, help="Print the predictions as JSON.")
def predict(folder: Path, table: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Predict the rows of TABLE from the result that `run --out DIR` saved."""
    from consift.prediction import as_records
    from consift.result import Result
    from consift.summary import headline, printable

    files = _files(out, table) if out else []
    result = Result.load(folder)
    predictions = result.predict(table, **options)
    click.echo(printable(headline(result)), err=True)  # how far to trust what follows
    records = as_records(predictions)
    if as_json:
        click.echo(json.dumps({"predictions": records}, allow_nan=False))
    else:
        click.echo("\n".join(_lines(predictions, result.dataset, options["level"])))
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
    from consift.export import csv_bytes, xlsx_bytes

    as_csv = path.suffix.lower() == ".csv"
    content = csv_bytes(predictions) if as_csv else xlsx_bytes({"predictions": predictions})
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None


def _lines(predictions: "pd.DataFrame", dataset: "Dataset", level: float) -> Iterator[str]:
    """Each row gets a block. The columns are read by position: the targets, then their details."""
    from consift.summary import aligned, printable

    n_targets = len(dataset.targets)
    n_details = dataset.y.shape[1] if dataset.classes else 2 * n_targets
    further = [printable(name) for name in predictions.columns[n_targets + n_details + 3 :]]
    for label, *cells in predictions.itertuples(name=None):
        values, details = cells[:n_targets], cells[n_targets : n_targets + n_details]
        _, outside, blank, *more = cells[n_targets + n_details :]
        if dataset.classes:
            notes = [
                ", ".join(f"{name} {p:.0%}" for name, p in zip(names, details[block], strict=True))
                for names, block in zip(dataset.classes, dataset.class_blocks, strict=True)
            ]
        else:
            bounds = zip(details[::2], details[1::2], strict=True)
            notes = [f"{100 * level:g}% interval {_text(a)} to {_text(b)}" for a, b in bounds]
        rows = zip(dataset.targets, map(_text, values), notes, strict=True)
        lines = aligned([[printable(cell) for cell in row] for row in rows])
        if more:
            lines.append(", ".join(f"{n} {_text(v)}" for n, v in zip(further, more, strict=True)))
        if outside:
            lines.append(f"Outside the training data, so less certain: {printable(outside)}")
        if blank:
            lines.append(f"Blank, and filled from the training data: {printable(blank)}")
        yield from (f"Row {printable(str(label))}", *(f"  {line}" for line in lines))


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return "undefined" if cell != cell else f"{cell:.0f}" if abs(cell) >= 1e4 else f"{cell:.4g}"
    return str(cell)
