"""What a command does with a finished result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from consift.errors import InputError

if TYPE_CHECKING:
    from consift.jobs.result import Result


def print_result(result: "Result", as_json: bool, out: Path | None) -> None:
    """Print first, so that a folder that cannot be written does not lose the answer."""
    click.echo(json.dumps(result.document) if as_json else repr(result))
    if out is None:
        return
    from consift.export import save_tables
    from consift.report import html_report

    try:
        result.save(out)
        save_tables(result, out)
        (out / "report.html").write_text(html_report(result), "utf-8")
    except OSError as error:
        message = f"Cannot write {error.filename or out}: {error.strerror}. Choose another --out."
        raise InputError(message) from None
    click.echo(f"The report, the result and its spreadsheets are in {out}", err=True)
