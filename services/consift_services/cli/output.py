"""What a command does with a finished result."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from consift.errors import explaining

if TYPE_CHECKING:
    from consift.result import Result


def print_result(result: "Result", as_json: bool, out: Path | None, table: str | None) -> None:
    """Save first. If that fails, the answer is still printed."""
    try:
        if out:
            from consift.export import save_tables
            from consift.report import html_report

            with explaining(f"Cannot write in {out}", "Choose another --out."):
                result.save(out)
                save_tables(result, out)
                (out / "report.html").write_text(html_report(result, table=table), "utf-8")
    finally:
        echo(json.dumps(result.document) if as_json else repr(result))
    if out:
        echo(f"The report, the result and its spreadsheets are in {out}", err=True)


def echo(text: str, err: bool = False) -> None:
    """Print, also on a console whose code page lacks some of the letters."""
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)
