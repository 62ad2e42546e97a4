"""`consift demo`: the service, and a job on a table whose answer is known."""

import tempfile
from pathlib import Path
from typing import Any

import click

from consift.wording import aligned
from consift_services.cli.role_commands import serving, until_stopped


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--rows", type=click.IntRange(30), default=658, show_default=True)
@click.option("--exit", "then_exit", is_flag=True, help="Stop the service after the job.")
@until_stopped()
def demo(port: int, rows: int, then_exit: bool) -> None:
    """Start the service and run a simulated dissolution table through it."""
    from consift.client import Client
    from consift.report.summary import headline
    from consift.simulation import dissolution_table

    table, truth = dissolution_table(rows)
    with tempfile.TemporaryDirectory(prefix="consift-demo-") as folder:
        path = Path(folder, "dissolution.csv")
        table.to_csv(path, index=False)
        with serving("--port", str(port), "--data-dir", folder) as service:
            url = service.url
            click.echo(f"Submitting {rows} simulated tablet batches. Watch the job at {url}")
            result = Client(url).submit(path, **truth["spec"]).result(progress=True)
            click.echo(f"\n{headline(result)}\n\n{_against_truth(result['selected'], truth)}\n")
            if not then_exit:
                click.echo(f"The table is {path}\nThe service stays up at {url} until Ctrl-C.")
                service.wait()


def _against_truth(selected: list[str], truth: dict[str, Any]) -> str:
    known = dict.fromkeys(truth["planted"], "yes") | dict.fromkeys(truth["times"], "sampling time")
    names = selected + [name for name in truth["planted"] if name not in selected]
    rows = [(name, "yes" if name in selected else "no", known.get(name, "no")) for name in names]
    return "\n".join(aligned([("Feature", "Selected", "Planted"), *rows]))
