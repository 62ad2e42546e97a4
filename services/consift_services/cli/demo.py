"""`consift demo`: the service, and a job on a table whose answer is known."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from consift.errors import ConsiftError


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--rows", type=click.IntRange(30), default=658, show_default=True)
@click.option("--exit", "then_exit", is_flag=True, help="Stop the service after the job.")
def demo(port: int, rows: int, then_exit: bool) -> None:
    """Start the service and run a simulated dissolution table through it."""
    from consift.client import Client
    from consift.forest import warm_up
    from consift.simulation import dissolution_table
    from consift.summary import headline

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the service stops too
    warm_up()  # here, where the user sees why the first start takes longer
    table, truth = dissolution_table(rows)
    with tempfile.TemporaryDirectory(prefix="consift-demo-") as folder:
        path = Path(folder, "dissolution.csv")
        table.to_csv(path, index=False)
        with _service(Path(folder), port) as (url, process):
            click.echo(f"Submitting {rows} simulated tablet batches. Watch the job at {url}")
            result = Client(url).submit(path, **truth["spec"]).result(progress=True)
            click.echo(f"\n{headline(result)}\n\n{_beside(result['selected'], truth)}\n")
            if not then_exit:
                click.echo(f"The table is {path}\nThe service stays up at {url} until Ctrl-C.")
                with suppress(KeyboardInterrupt):
                    process.wait()


@contextmanager
def _service(folder: Path, port: int) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """Run `consift serve` with its defaults, whatever CONSIFT_* variables say."""
    command = [sys.executable, "-m", "consift_services", "serve", "--port", str(port)]
    command += ["--data-dir", str(folder / "store")]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("CONSIFT_")}
    log = folder / "service.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        try:
            assert process.stdout is not None
            if not (announcement := process.stdout.readline()):
                raise ConsiftError(f"The service did not start. {log.read_text()}")
            yield announcement.split()[-1], process
        finally:
            process.terminate()


def _beside(selected: list[str], truth: dict[str, Any]) -> str:
    from consift.summary import aligned

    known = dict.fromkeys(truth["planted"], "yes") | dict.fromkeys(truth["times"], "sampling time")
    names = selected + [name for name in truth["planted"] if name not in selected]
    rows = [(name, "yes" if name in selected else "no", known.get(name, "no")) for name in names]
    return "\n".join(aligned([("Feature", "Selected", "Planted"), *rows]))
