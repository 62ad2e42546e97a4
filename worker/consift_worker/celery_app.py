"""The Celery worker. Its one task hands a message to the slots."""

import logging
import os
import secrets
import signal
import socket
from functools import partial
from pathlib import Path
from typing import Any

from celery import Celery, signals
from kombu.entity import Queue

from consift.service.broker import SOCKET_OPTIONS, TASK_NAME, Broker, queue_key
from consift.service.messages import Message
from consift.service.slots import Slots
from consift_worker.consumer import HeartbeatStep
from consift_worker.link import Link, fetch_table

log = logging.getLogger(__name__)


def run_worker(broker: Broker, count: int | None, health_file: Path | None) -> int:
    """Score messages on `count` slots until SIGTERM or Ctrl-C, and return the exit code."""
    # A container restarts with the same host name and process id, and must not pass for its past.
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
    link = Link(broker, name, health_file)
    slots = Slots(name, count, link.report)
    link.start(slots.recall)
    app = _create_app(broker, queue_key(name))

    @app.task(name=TASK_NAME)  # type: ignore[untyped-decorator]
    def score(*fields: Any) -> None:
        message = Message(*fields)
        slots.add(message, partial(fetch_table, broker, message.table))

    worker = app.Worker(
        hostname=f"consift@{name}",
        pool_cls="solo",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        slots=slots,
    )
    log.info("Worker %s has %d slots, on %r", name, slots.count, broker)
    worker.start()
    for stop in (signal.SIGINT, signal.SIGTERM):  # A second one does not wait.
        signal.signal(stop, signal.default_int_handler)
    slots.close(wait=True)
    link.flush()
    return int(worker.exitcode or 0)


def _create_app(broker: Broker, queue: str) -> Celery:
    app = Celery("consift")
    app.conf.update(
        broker_read_url=broker.url,
        broker_write_url=broker.url,
        broker_transport="consift_worker.consumer:BatchTransport",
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
        worker_prefetch_multiplier=0,  # No limit: the coordinator bounds the queue.
        # It applies only to late acknowledgements; setting it silences a warning at each outage.
        worker_cancel_long_running_tasks_on_connection_loss=True,
    )
    app.steps["consumer"].add(HeartbeatStep)
    return app


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _leave_logging_alone(**_: Any) -> None:
    """With a receiver here, Celery leaves the command line's logging as it is."""
