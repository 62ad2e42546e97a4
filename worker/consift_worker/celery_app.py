"""The Celery app and its one task."""

import gc
import logging
import os
import re
import secrets
import socket
import threading
import time
from functools import cache, partial
from pathlib import Path
from typing import Any

from celery import Celery, current_app, shared_task, signals
from kombu.entity import Queue

from consift.models.forest import warm_up
from consift.service.broker import SOCKET_OPTIONS, TASK_NAME, Broker, queue_key
from consift.service.children import describe_exit
from consift.service.cores import give_way
from consift.service.messages import Crashed, Message
from consift.service.scorer import Scorer
from consift_worker.consumer import Heart
from consift_worker.link import Link

log = logging.getLogger(__name__)

_TABLE_CHECK_SECONDS = 0.5


def run_worker(broker: Broker, slots: int, health_file: Path | None = None) -> int:
    """Score messages until SIGTERM or Ctrl-C, and return the exit code."""
    # A container restarts with the same host name and process id, and must not pass for its past.
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
    link = Link(broker, name)
    link.check_server()
    warm_up()
    app = create_app(broker, link)
    app.steps["consumer"].add(Heart)
    worker = app.Worker(
        hostname=f"consift@{name}",
        concurrency=slots,
        pool_cls="prefork",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        link=link,
        health_file=health_file,
    )
    log.info("Worker %s has %d slots, on %r", name, slots, broker)
    gc.freeze()  # A child's garbage collections would otherwise copy every page that it shares.
    worker.start()
    return int(worker.exitcode or 0)


def create_app(broker: Broker, link: Link) -> Celery:
    app = Celery("consift")
    queue = queue_key(link.worker)
    app.conf.update(
        broker_read_url=broker.url,
        broker_write_url=broker.url,
        broker_use_ssl=broker.tls_options,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        # The coordinator sends again whatever is lost, so Redis need not track messages.
        broker_transport_options={"ack_emulation": False, "health_check_interval": 2}
        | SOCKET_OPTIONS,
        accept_content=["json"],
        task_default_queue=queue,
        task_queues=[Queue(queue, no_declare=True)],
        task_ignore_result=True,
        worker_consumer="consift_worker.consumer:PromptConsumer",
        worker_enable_remote_control=False,
        worker_enable_prefetch_count_reduction=False,
        # Take all at once: the coordinator bounds the queue, and heartbeats list what has arrived.
        worker_prefetch_multiplier=0,
        # It applies only to late acknowledgements; setting it silences a warning at each outage.
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_lost_wait=0.1,
        worker_proc_alive_timeout=60,
        # A child that is spawned, as on Windows and macOS, gets this configuration and no more.
        include=[__name__],
        consift_worker=link.worker,
    )
    signals.task_failure.connect(partial(_report_crash, link), weak=False)
    # It would log each such crash too, as a traceback through its pool.
    logging.getLogger("celery.worker.request").setLevel(logging.CRITICAL)
    return app


@shared_task(name=TASK_NAME)  # type: ignore[untyped-decorator]
def score(*message: Any) -> None:
    link, scorer = _slot()
    link.report(scorer.score(Message(*message)))


@cache
def _slot() -> tuple[Link, Scorer]:
    give_way()
    link = Link(Broker(current_app.conf.broker_read_url), current_app.conf.consift_worker)
    scorer = Scorer(link.table)
    threading.Thread(target=_keep_dropping_tables, args=(link, scorer), daemon=True).start()
    return link, scorer


def _keep_dropping_tables(link: Link, scorer: Scorer) -> None:
    """Celery cannot address each child, so each looks for itself whether a job has ended."""
    while True:
        time.sleep(_TABLE_CHECK_SECONDS)
        scorer.drop_tables(link.has_table)


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _leave_logging_alone(**_: Any) -> None:
    """With a receiver here, Celery leaves the command line's logging as it is."""


def _report_crash(link: Link, task_id: str, exception: BaseException, **_: Any) -> None:
    """Celery calls this in the parent when a child dies."""
    killed = re.search(r"prematurely: signal (\d+)", str(exception))
    cause = describe_exit(-int(killed[1])) if killed else f"{type(exception).__name__}: {exception}"
    log.warning("A message failed: %s", cause)
    link.report(Crashed(ticket=task_id, cause=cause))
