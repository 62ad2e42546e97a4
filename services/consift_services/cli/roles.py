"""The commands that run the service: all in one, or one role each."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from consift_services.cli.settings import (
    api_options,
    broker_option,
    coordinator_options,
    data_dir_option,
    scoring_options,
)

if TYPE_CHECKING:
    from flask import Flask

    from consift.store import Store
    from consift_api.server import Server

Options = dict[str, Any]

_SIGNAL_SECONDS = 0.25


class Serving(NamedTuple):
    url: str
    wait: Callable[[], None]
    """Blocks until Ctrl-C or SIGTERM."""


@click.command()
@data_dir_option
@broker_option(required=False)
@api_options
@scoring_options
@coordinator_options
def serve(**options: Any) -> None:
    """Run the API, the dashboard and the coordinator."""
    with _serving(options) as running:
        _announce(running.url)
        running.wait()


@click.command()
@data_dir_option
@api_options
def api(**options: Any) -> None:
    """Run only the API and the dashboard."""
    _set_up_process()
    server = _server(_app(options), options)
    _settle()
    _announce(server.url)
    server.run()


@click.command()
@data_dir_option
@broker_option(required=False)
@scoring_options
@coordinator_options
def coordinator(**options: Any) -> None:
    """Run only the coordinator, beside an API on the same store."""
    _set_up_process()
    from consift.store import Store

    with _coordinating(Store(options["data_dir"]), options) as wait:
        _settle()
        wait()


@click.command()
@broker_option(required=True)
@scoring_options
def worker(broker: str, concurrency: int | None, health_file: Path | None) -> None:
    """Score candidates for the coordinator that uses the same broker."""
    _set_up_process()
    from consift.execution.broker import Broker
    from consift.execution.cores import cores_for

    checked = Broker(broker)
    from consift_worker.app import run_worker

    sys.exit(run_worker(checked, cores_for(concurrency), health_file))


@contextmanager
def serving(*arguments: str) -> Iterator[Serving]:
    """Run a private `consift serve` in background threads, and log only its troubles.

    The variables that lead to another server or cluster are not heeded.
    """
    private = ["--host", "127.0.0.1", "--token", "", "--broker", ""]
    options = serve.make_context("serve", [*private, *arguments]).params
    with _serving(options, logging.WARNING) as running:
        yield running


@contextmanager
def _serving(options: Options, log_level: int = logging.INFO) -> Iterator[Serving]:
    _set_up_process(log_level)
    from consift_api.context import service

    app = _app(options)
    with _coordinating(service(app).store, options) as wait:
        server = _server(app, options)
        _settle()
        threading.Thread(target=server.run, name="api", daemon=True).start()
        yield Serving(server.url, wait)


def _app(options: Options) -> "Flask":
    from consift.store import Store
    from consift_api.app import create_app
    from consift_api.context import Settings

    settings = Settings(**{name: options[name] for name in Settings.__dataclass_fields__})
    return create_app(Store(options["data_dir"]), settings)


def _server(app: "Flask", options: Options) -> "Server":
    from consift_api.server import Server

    return Server(app, options["port"])


@contextmanager
def _coordinating(store: "Store", options: Options) -> Iterator[Callable[[], None]]:
    """The loop has its own thread, so that a signal never interrupts it in the middle of a turn."""
    from consift.execution.broker import Broker
    from consift.execution.cores import cores_for
    from consift_services.coordinator.loop import Coordinator, Settings, sole_coordinator
    from consift_services.executors import start_executor

    def wait() -> None:
        with suppress(KeyboardInterrupt):
            # A signal that reaches another thread is acted on only when this one wakes.
            while not loop.done():
                time.sleep(_SIGNAL_SECONDS)
            loop.result()

    broker = Broker(options["broker"]) if options["broker"] else None
    settings = Settings(*(options[name] for name in Settings._fields))
    stop = threading.Event()
    with (
        sole_coordinator(store.database.folder),
        closing(start_executor(broker, cores_for(options["concurrency"]))) as executor,
        ThreadPoolExecutor(1, "coordinator") as thread,
    ):
        loop = thread.submit(Coordinator(store, executor, settings).run, stop)
        try:
            yield wait
        finally:
            stop.set()


def _set_up_process(log_level: int = logging.INFO) -> None:
    """Call this before numpy is imported: each slot is one core, so BLAS gets one thread."""
    from consift.execution.cores import ONE_BLAS_THREAD

    os.environ.update(ONE_BLAS_THREAD)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    for package in ("consift_api", "consift_services", "consift_worker"):
        logging.getLogger(package).setLevel(log_level)


def _settle() -> None:
    """Each full garbage collection would otherwise walk every import, while requests wait."""
    gc.freeze()


def _announce(url: str) -> None:
    click.echo(f"Consift is serving at {url}")
