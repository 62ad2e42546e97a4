"""The commands that run the service: all in one, or one role each."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from consift_services.cli.settings import (
    api_options,
    broker_option,
    coordinator_options,
    data_dir_option,
    scoring_options,
)

if TYPE_CHECKING:
    from consift_api.server import Server
    from consift_services.coordinator.loop import Coordinator


@click.command()
@data_dir_option
@broker_option(required=False)
@api_options
@scoring_options
@coordinator_options
def serve(data_dir: Path, **options: Any) -> None:
    """Run the API, the dashboard and the coordinator."""
    _set_up_process()
    with _coordinator(data_dir, options) as coordinator:
        server = _server(data_dir, options)
        stop = _stop_on_signals()
        coordinator.turn()
        threading.Thread(target=server.run, name="api", daemon=True).start()
        _announce(server)
        coordinator.run(stop)


@click.command()
@data_dir_option
@api_options
def api(data_dir: Path, **options: Any) -> None:
    """Run only the API and the dashboard."""
    _set_up_process()
    server = _server(data_dir, options)
    # waitress stops cleanly on KeyboardInterrupt.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _announce(server)
    server.run()


@click.command()
@data_dir_option
@broker_option(required=False)
@scoring_options
@coordinator_options
def coordinator(data_dir: Path, **options: Any) -> None:
    """Run only the coordinator, beside an API on the same store."""
    _set_up_process()
    with _coordinator(data_dir, options) as running:
        running.run(_stop_on_signals())


@click.command()
@broker_option(required=True)
@scoring_options
def worker(broker: str, concurrency: int | None, health_file: Path | None) -> None:
    """Score candidates for the coordinator that uses the same broker."""
    _set_up_process()
    from consift.wire.broker import Broker

    checked = Broker(broker)
    from consift_worker.app import run_worker

    sys.exit(run_worker(checked, concurrency or _cores(), health_file))


def _server(data_dir: Path, options: dict[str, Any]) -> "Server":
    from consift.store import Store
    from consift_api.context import Settings
    from consift_api.server import Server

    settings = Settings(**{name: options[name] for name in Settings.__dataclass_fields__})
    return Server(Store(data_dir), settings, options["port"])


@contextmanager
def _coordinator(data_dir: Path, options: dict[str, Any]) -> Iterator["Coordinator"]:
    from consift.store import Store
    from consift.wire.broker import Broker
    from consift_services.coordinator.loop import Coordinator, Settings, sole_coordinator
    from consift_services.executors.base import Executor

    def executor() -> Executor:
        if broker:
            from consift_services.executors.celery_queue import CeleryExecutor

            return CeleryExecutor(broker)
        from consift_services.executors.local_pool import LocalExecutor

        return LocalExecutor(options["concurrency"] or _cores())

    broker = Broker(options["broker"]) if options["broker"] else None
    settings = Settings(*(options[name] for name in Settings._fields))
    store = Store(data_dir, durable=False)
    with sole_coordinator(data_dir), closing(executor()) as started:
        yield Coordinator(store, started, settings)


def _set_up_process() -> None:
    """Call this before numpy is imported: each slot is one core, so BLAS gets one thread."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    for package in ("consift_api", "consift_services", "consift_worker"):
        logging.getLogger(package).setLevel(logging.INFO)


def _stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _announce(server: "Server") -> None:
    click.echo(f"Consift is serving at {server.url}")


def _cores() -> int:
    """Counts only the cores that a container's limit or the process's affinity allows."""
    from joblib import cpu_count

    return int(cpu_count())
