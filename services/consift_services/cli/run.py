"""`consift run`: a job on this machine."""

import os
from pathlib import Path
from typing import Any

import click

from consift_services.cli.job_options import EXISTING_FILE, job_options
from consift_services.cli.output import print_result

_INTERRUPTED = 130


@click.command()
@click.argument("table", type=EXISTING_FILE)
@job_options
@click.option("--jobs", type=int, help="Cores to use.  [default: all]")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the report, result and spreadsheets here. A stopped run resumes from it.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result alone, as JSON.")
def run(
    table: Path, spec: dict[str, Any], jobs: int | None, out: Path | None, as_json: bool
) -> None:
    """Select features, or compare models, on this machine."""
    try:
        from consift.data.preparation.prepare import prepare
        from consift.job import Study
        from consift.result import Result
        from consift.service.local_run import run_study
        from consift.spec.given import parse_spec

        def save(record: Any) -> None:
            print_result(Result.of(record), as_json, out, table.name)

        run_study(Study(*prepare(table, parse_spec(spec))), jobs, True, out, save)
    except KeyboardInterrupt:
        advice = " Run the same command again to go on." if out else ""
        click.echo(f"\nStopped.{advice}", err=True)
        os._exit(_INTERRUPTED)  # a normal exit would wait for the scoring threads
