"""`consift inspect`: how a table is read."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from consift.errors import InputError
from consift.wording import aligned, printable
from consift_services.cli.job_options import EXISTING_FILE, job_options
from consift_services.cli.output import echo

_WIDEST_SAMPLES = 48


@click.command()
@click.argument("table", type=EXISTING_FILE)
@job_options
@click.option("--json", "as_json", is_flag=True, help="Print the preview as JSON.")
def inspect(table: Path, spec: dict[str, Any], as_json: bool) -> None:
    """Show how a table is read: columns, roles, groups, and what is dropped."""
    from consift.preview import preview

    shown = preview(table, spec)
    echo(json.dumps(shown, indent=1) if as_json else "\n".join(map(printable, _lines(shown))))
    if error := shown["error"]:
        raise InputError(error["message"], error["field"])


def _lines(shown: dict[str, Any]) -> Iterator[str]:
    sheet = f", on the sheet {shown['sheet']!r}" if shown["sheet"] else ""
    yield f"{shown['rows']:,} rows and {len(shown['columns']):,} columns{sheet}."
    yield from shown["notes"]
    yield ""
    keys = ("position", "name", "type", "role", "blanks", "distinct")
    rows = [[*(str(column[key]) for key in keys), _samples(column)] for column in shown["columns"]]
    yield from aligned([[*keys, "samples"], *rows])
    if data := shown["data"]:
        yield ""
        yield f"The job has {data['rows']:,} rows and {data['features']:,} features."
        if data["targets"]:
            yield f"Targets: {', '.join(data['targets'])} ({shown['task']}, {shown['metric']})."
        yield "Groups: {count:,}, of {smallest:,} to {largest:,} rows.".format(**shown["groups"])
        if order := shown["order"]:
            by = "the order of the rows" if order["column"] is None else repr(order["column"])
            scope = "Every split" if order["stated"] else "A second estimate"
            yield f"{scope} learns from earlier rows and scores later ones, by {by}."
        if shown["folds"]:
            yield f"Rows in each outer fold: {', '.join(map(str, shown['folds']))}."
    sections = {
        "Copies": [f"{copy['name']} = {', '.join(copy['same_as'])}" for copy in shown["copies"]],
        "Dropped": [f"{column['name']}: {column['reason']}" for column in shown["dropped"]],
        "Warnings": shown["warnings"],
        "Suggestions": [
            f"{suggestion['text']} {json.dumps(suggestion['spec'], ensure_ascii=False)}"
            for suggestion in shown["suggestions"]
        ],
    }
    for title, items in sections.items():
        if items:
            yield from ("", title, *(f"  {item}" for item in items))


def _samples(column: dict[str, Any]) -> str:
    text = " | ".join(column["samples"])
    return text if len(text) <= _WIDEST_SAMPLES else text[: _WIDEST_SAMPLES - 3] + "..."
