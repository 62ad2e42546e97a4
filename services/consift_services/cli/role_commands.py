"""The commands that run the service: all in one, one role each, or as a demonstration."""

import gc
import logging
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import consift.processes
from consift.wording import aligned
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


class Service:
    url = ""
    wake_coordinator: Callable[[], None] = staticmethod(lambda: None)
    loop: Future[None] = Future()

    def wait(self, until: Callable[[float], object] = time.sleep) -> None:
        """Raise what ends the coordinator. A signal is acted on only when this thread wakes."""
        while not until(_SIGNAL_SECONDS):
            if self.loop.done():
                self.loop.result()


@contextmanager
def _until_stopped() -> Iterator[None]:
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
def serve(**options: Any) -> None:
    """Run the API, the dashboard and the coordinator."""
    _run(options)


@click.command()
@store_options
@api_options
def api(**options: Any) -> None:
    """Run only the API and the dashboard."""
    _run(options)


@click.command()
@store_options
@broker_option(required=False)
@scoring_options
@coordinator_options
def coordinator(**options: Any) -> None:
    """Run only the coordinator, beside an API on the same store.

    On PostgreSQL, further ones stand by.
    """
    _run(options)


@click.command()
@broker_option(required=True)
@scoring_options
@_until_stopped()
def worker(broker: str, concurrency: int | None, health_file: Path | None) -> None:
    """Score candidates for the coordinator that uses the same broker."""
    _set_up_process((*_FOR_SLOTS, "consift_worker.link"))
    from consift.service.broker import Broker
    from consift_worker.celery_app import run_worker

    sys.exit(run_worker(Broker(broker), concurrency, health_file))


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--rows", type=click.IntRange(30), default=658, show_default=True)
@click.option("--exit", "then_exit", is_flag=True, help="Stop the service after the job.")
@_until_stopped()
def demo(port: int, rows: int, then_exit: bool) -> None:
    """Start the service and run a simulated dissolution table through it."""
    from consift.report.summary import headline
    from consift.simulation import dissolution_table

    table, truth = dissolution_table(rows)
    with tempfile.TemporaryDirectory(prefix="consift-demo-") as folder:
        path = Path(folder, "dissolution.csv")
        table.to_csv(path, index=False)
        with serving("--port", str(port), "--data-dir", folder) as service:
            url = service.url
            click.echo(f"Submitting {rows} simulated tablet batches. Watch the job at {url}")
            result = consift.Client(url).submit(path, **truth["spec"]).result(progress=True)
            click.echo(f"\n{headline(result)}\n\n{_against_truth(result['selected'], truth)}\n")
            if not then_exit:
                click.echo(f"The table is {path}\nThe service stays up at {url} until Ctrl-C.")
                service.wait()


def _against_truth(selected: list[str], truth: dict[str, Any]) -> str:
    known = dict.fromkeys(truth["planted"], "yes") | dict.fromkeys(truth["times"], "sampling time")
    names = selected + [name for name in truth["planted"] if name not in selected]
    rows = [(name, "yes" if name in selected else "no", known.get(name, "no")) for name in names]
    return "\n".join(aligned([("Feature", "Selected", "Planted"), *rows]))


@contextmanager
def serving(*arguments: str) -> Iterator[Service]:
    """Run a private `consift serve` in background threads, and log only its troubles.

    The variables that lead to another server or cluster are not heeded.
    """
    private = ["--host", "127.0.0.1", "--token", "", "--broker", "", "--store", ""]
    options = serve.make_context("serve", [*private, *arguments]).params
    with _running(options, logging.WARNING) as service:
        yield service


@_until_stopped()
def _run(options: Options) -> None:
    with _running(options, logging.INFO) as service:
        if service.url:
            click.echo(f"Consift is serving at {service.url}")
        service.wait()


@contextmanager
def _running(options: Options, log_level: int) -> Iterator[Service]:
    """Start the API, the coordinator or both: whichever `options` are for."""
    has_api, has_coordinator = "port" in options, "broker" in options
    preload = _FOR_HELPERS * has_api + _FOR_STUDIES * has_coordinator
    _set_up_process(preload + _FOR_SLOTS * (has_coordinator and not options["broker"]), log_level)
    if has_api:
        from consift_api.app import create_app
        from consift_api.context import Settings
        from consift_api.server import Server

        settings = Settings(**{name: options[name] for name in Settings.__dataclass_fields__})
    service, store = Service(), _open_store(options)
    with closing(store.database), ExitStack() as roles:
        if has_coordinator:
            _coordinate(store, options, service, roles)
        if has_api:
            server = Server(create_app(store, settings, service.wake_coordinator), options["port"])
            roles.callback(server.close)
            threading.Thread(target=server.run, name="api", daemon=True).start()
            service.url = server.url
        gc.freeze()  # Each full collection would otherwise walk every import, while requests wait.
        yield service


def _coordinate(store: "Store", options: Options, service: Service, roles: ExitStack) -> None:
    """The loop has its own thread, so that a signal never interrupts it in the middle of a turn."""
    from consift.service.broker import Broker
    from consift_services.coordinator.leadership import Leadership
    from consift_services.coordinator.loop import Settings

    broker = Broker(options["broker"]) if options["broker"] else None
    settings = Settings(*(options[name] for name in Settings._fields))
    leadership = Leadership(store, broker, options["concurrency"], settings)
    roles.enter_context(store.database.sole_coordinator())
    thread, stop = roles.enter_context(ThreadPoolExecutor(1, "coordinator")), threading.Event()
    roles.callback(stop.set)
    service.loop, service.wake_coordinator = thread.submit(leadership.run, stop), leadership.wake
    service.wait(leadership.settled.wait)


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


def _set_up_process(preload: tuple[str, ...], log_level: int = logging.INFO) -> None:
    """Call this before numpy is imported: each slot is one core, so BLAS gets one thread."""
    os.environ.update(consift.processes.ONE_BLAS_THREAD)
    set_up_logging(log_level)
    consift.processes.preload(preload)
