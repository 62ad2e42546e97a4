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

import consift.processes
from consift_services.cli.role_options import (
    api_options,
    broker_option,
    coordinator_options,
    scoring_options,
    store_options,
)
from consift_services.logs import set_up_logging

if TYPE_CHECKING:
    from consift.service.store import Store
    from consift_api.context import Settings
    from consift_api.server import Server

Options = dict[str, Any]

_SIGNAL_SECONDS = 0.25
# What the fork server imports once, for its children to share.
_FOR_STUDIES = (
    "consift_services.coordinator.study_processes",
    "consift.selection.select_job",
    "consift.models.forests",
)
_FOR_SLOTS = ("consift_services.executors.kernel_preload",)
_FOR_HELPERS = ("consift_api.helpers", "consift.prediction")

log = logging.getLogger(__name__)


class Serving(NamedTuple):
    url: str
    wait: Callable[[], None]
    """Blocks for as long as the coordinator runs."""


class _Coordinating(NamedTuple):
    wait: Callable[[], None]
    wake: Callable[[], None]


@contextmanager
def until_stopped() -> Iterator[None]:
    """Decorates a command that Ctrl-C or SIGTERM ends as a success, at whatever point it comes."""
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        yield


@click.command()
@store_options
@broker_option(required=False)
@api_options
@scoring_options
@coordinator_options
@until_stopped()
def serve(**options: Any) -> None:
    """Run the API, the dashboard and the coordinator."""
    with _serving(options) as running:
        _announce(running.url)
        running.wait()


@click.command()
@store_options
@api_options
@until_stopped()
def api(**options: Any) -> None:
    """Run only the API and the dashboard."""
    _set_up_process(_FOR_HELPERS)
    settings = _api_settings(options)
    with closing(_server(_open_store(options), settings, options["port"], lambda: None)) as server:
        _freeze_imports()
        _announce(server.url)
        server.run()


@click.command()
@store_options
@broker_option(required=False)
@scoring_options
@coordinator_options
@until_stopped()
def coordinator(**options: Any) -> None:
    """Run only the coordinator, beside an API on the same store.

    On PostgreSQL, further ones stand by.
    """
    _set_up_process(_for_coordinator(options))
    with _coordinating(_open_store(options), options) as running:
        _freeze_imports()
        running.wait()


@click.command()
@broker_option(required=True)
@scoring_options
@until_stopped()
def worker(broker: str, concurrency: int | None, health_file: Path | None) -> None:
    """Score candidates for the coordinator that uses the same broker."""
    _set_up_process((*_FOR_SLOTS, "consift_worker.link"))
    from consift.service.broker import Broker
    from consift.service.cores import cores_for

    checked = Broker(broker)
    from consift_worker.celery_app import run_worker

    sys.exit(run_worker(checked, cores_for(concurrency), health_file))


@contextmanager
def serving(*arguments: str) -> Iterator[Serving]:
    """Run a private `consift serve` in background threads, and log only its troubles.

    The variables that lead to another server or cluster are not heeded.
    """
    private = ["--host", "127.0.0.1", "--token", "", "--broker", "", "--store", ""]
    options = serve.make_context("serve", [*private, *arguments]).params
    with _serving(options, logging.WARNING) as running:
        yield running


@contextmanager
def _serving(options: Options, log_level: int = logging.INFO) -> Iterator[Serving]:
    _set_up_process((*_FOR_HELPERS, *_for_coordinator(options)), log_level)
    settings, store = _api_settings(options), _open_store(options)
    with (
        closing(store.database),
        _coordinating(store, options) as running,
        closing(_server(store, settings, options["port"], running.wake)) as server,
    ):
        _freeze_imports()
        threading.Thread(target=server.run, name="api", daemon=True).start()
        yield Serving(server.url, running.wait)


def _open_store(options: Options) -> "Store":
    """A database that is away is waited for, as a broker is."""
    from consift.service.store import Store
    from consift.service.store.store_errors import Unreachable

    while True:
        try:
            return Store(options["store"] or options["data_dir"])
        except Unreachable as away:
            log.warning("Waiting for the store. %s", away)
            time.sleep(1)


def _api_settings(options: Options) -> "Settings":
    from consift_api.context import Settings

    return Settings(**{name: options[name] for name in Settings.__dataclass_fields__})


def _server(store: "Store", settings: "Settings", port: int, wake: Callable[[], None]) -> "Server":
    from consift_api.app import create_app
    from consift_api.server import Server

    return Server(create_app(store, settings, wake), port)


@contextmanager
def _coordinating(store: "Store", options: Options) -> Iterator[_Coordinating]:
    """The loop has its own thread, so that a signal never interrupts it in the middle of a turn."""
    from consift.service.broker import Broker
    from consift.service.cores import cores_for
    from consift_services.coordinator.leadership import Leadership
    from consift_services.coordinator.loop import Settings

    def wait() -> None:
        # A signal that reaches another thread is acted on only when this one wakes.
        while not loop.done():
            time.sleep(_SIGNAL_SECONDS)
        loop.result()

    broker = Broker(options["broker"]) if options["broker"] else None
    settings = Settings(*(options[name] for name in Settings._fields))
    leadership = Leadership(store, broker, cores_for(options["concurrency"]), settings)
    stop = threading.Event()
    with store.database.sole_coordinator(), ThreadPoolExecutor(1, "coordinator") as thread:
        try:
            loop = thread.submit(leadership.run, stop)
            while not leadership.settled.wait(_SIGNAL_SECONDS):
                if loop.done():
                    loop.result()
            yield _Coordinating(wait, leadership.wake)
        finally:
            stop.set()


def _for_coordinator(options: Options) -> tuple[str, ...]:
    return _FOR_STUDIES if options["broker"] else (*_FOR_STUDIES, *_FOR_SLOTS)


def _set_up_process(preload: tuple[str, ...], log_level: int = logging.INFO) -> None:
    """Call this before numpy is imported: each slot is one core, so BLAS gets one thread."""
    os.environ.update(consift.processes.ONE_BLAS_THREAD)
    set_up_logging(log_level)
    consift.processes.preload(preload)


def _freeze_imports() -> None:
    """Each full garbage collection would otherwise walk every import, while requests wait."""
    gc.freeze()


def _announce(url: str) -> None:
    click.echo(f"Consift is serving at {url}")
