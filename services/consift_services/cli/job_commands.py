"""The commands that run a job: on this machine, or on a server."""

import json
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import consift
from consift.wording import printable
from consift_services.cli.job_options import EXISTING_FILE, job_options
from consift_services.cli.output import echo, print_result
from consift_services.cli.role_options import DEFAULT_PORT, setting, together, token_option

if TYPE_CHECKING:
    from consift.client import Client, RemoteJob
_INTERRUPTED = 130


def _with_client(command: Callable[..., None]) -> Callable[..., None]:
    @setting("url", "The server.", default=f"http://127.0.0.1:{DEFAULT_PORT}")
    @token_option
    @click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
    @wraps(command)
    def connected(url: str, token: str | None, **options: Any) -> None:
        command(consift.Client(url, token), **options)

    return connected


_FOLDER = click.Path(file_okay=False, path_type=Path)
_waiting_options = together(
    click.option("--wait", is_flag=True, help="Show progress, then the result."),
    click.option("--out", type=_FOLDER, help="Wait, and write the result to this folder."),
)


@click.command()
@click.argument("table", type=EXISTING_FILE)
@job_options
@click.option("--jobs", type=int, help="Cores to use.  [default: all]")
@click.option(
    "--out",
    type=_FOLDER,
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
        from consift.service.local_run import run_study
        from consift.spec.given import parse_spec

        def save(record: Any) -> None:
            print_result(consift.Result.of(record), as_json, out, table.name)

        run_study(Study(*prepare(table, parse_spec(spec))), jobs, True, out, save)
    except KeyboardInterrupt:
        advice = " Run the same command again to go on." if out else ""
        click.echo(f"\nStopped.{advice}", err=True)
        os._exit(_INTERRUPTED)  # a normal exit would wait for the scoring threads


@click.command()
@click.argument("table", type=EXISTING_FILE)
@job_options
@_waiting_options
@_with_client
def submit(
    client: "Client", table: Path, spec: dict[str, Any], wait: bool, out: Path | None, as_json: bool
) -> None:
    """Send a job to a server, and print its id."""
    job = client.submit(table, **spec)
    if wait or out:
        click.echo(f"Job {job.id} is queued. It goes on if you stop waiting.", err=True)
        _show_result(job, out, as_json)
    else:
        click.echo(json.dumps(job.status()) if as_json else job.id)


@click.command()
@click.argument("job_id", metavar="[JOB]", required=False)
@click.option("--search", help="List only jobs with these words in their label, table or targets.")
@_waiting_options
@_with_client
def status(
    client: "Client",
    job_id: str | None,
    search: str | None,
    wait: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Show a job on a server, or list the newest."""
    if job_id is None and (wait or out):
        raise click.UsageError("Give the id of the job to wait for.")
    if job_id is None:
        jobs = client.jobs(search=search)
        echo(json.dumps(jobs) if as_json else "\n".join(map(_line, jobs)) or "No jobs yet.")
    elif wait or out:
        _show_result(client.job(job_id), out, as_json)
    else:
        job = client.job(job_id).status()
        echo(json.dumps(job) if as_json else _line(job))


@click.command()
@click.argument("job_id", metavar="JOB")
@_with_client
def cancel(client: "Client", job_id: str, as_json: bool) -> None:
    """Cancel a job on a server."""
    job = client.job(job_id).cancel()
    echo(json.dumps(job) if as_json else _line(job))


def _show_result(job: "RemoteJob", out: Path | None, as_json: bool) -> None:
    print_result(job.result(progress=True), as_json, out, job.status()["name"])


def _line(job: dict[str, Any]) -> str:
    progress = job["progress"]
    parts = [job["id"], f"{job['status']:9}", f"{progress['fraction']:4.0%}", job["name"]]
    parts += [job["label"]] if job.get("label") else []
    parts.append(f"{progress['candidates']:,} candidates")
    if progress["eta_seconds"]:
        parts.append(f"about {progress['eta_seconds']:.0f} s left")
    parts.append(job["error"] or job.get("waiting") or "")
    return printable("  ".join(parts)).rstrip()
