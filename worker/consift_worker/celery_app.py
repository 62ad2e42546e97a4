"""The Celery worker. Its one task hands a message to the slots."""

import json
import logging
import os
import secrets
import signal
import socket
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty
from typing import Any

from celery import Celery, bootsteps, signals
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu.entity import Queue
from kombu.transport import redis

from consift.service.broker import SOCKET_OPTIONS, TASK_NAME, Broker, queue_key
from consift.service.messages import HEARTBEAT_SECONDS, Message
from consift.service.slots import Slots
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
        broker_transport="consift_worker.celery_app:BatchTransport",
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
        worker_consumer=PromptConsumer,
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


class PromptConsumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        """Try every second. Celery's own pauses grow to 30 s, long after the broker is back."""

        def complain(error: Exception, _: float) -> None:
            log.warning("Waiting for the broker: %s", error)

        conn.ensure_connection(
            complain, interval_start=1, interval_step=0, callback=state.maybe_shutdown
        )
        self.first_connection_attempt = False
        return conn


class BatchChannel(redis.Channel):
    """Takes the whole queue in a round trip, where kombu's channel takes one message."""

    def _brpop_start(self, *arguments: Any) -> None:
        super()._brpop_start(*arguments)  # type: ignore[no-untyped-call]
        (self._queue,) = self.active_queues
        # Redis runs these as soon as the BRPOP before them has ended.
        rest = [["MULTI"], ["LRANGE", self._queue, 0, -1], ["DEL", self._queue], ["EXEC"]]
        connection = self.client.connection
        connection.send_packed_command(connection.pack_commands(rest), check_health=False)

    def _brpop_read(self, **options: Any) -> None:
        with suppress(Empty):
            super()._brpop_read(**options)  # type: ignore[no-untyped-call]
        *_, (waiting, _) = [self.client.connection.read_response() for _ in range(4)]
        for message in reversed(waiting):
            self.connection._deliver(json.loads(message), self._queue)


class BatchTransport(redis.Transport):
    Channel = BatchChannel


class HeartbeatStep(bootsteps.StartStopStep):  # type: ignore[misc]
    """Beats in the consumer's event loop, so a worker that cannot take messages falls silent."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None

    def __init__(self, consumer: Any, slots: Slots, **_: Any) -> None:
        super().__init__(consumer)
        self._slots = slots

    def start(self, consumer: Any) -> None:
        # kombu would put unstarted messages back, or dump them to a file. The coordinator has them.
        consumer.task_consumer.channel.qos.restore_at_shutdown = False
        self._timer = consumer.timer.call_repeatedly(HEARTBEAT_SECONDS, self._slots.beat)
        self._slots.beat()

    def stop(self, consumer: Any) -> None:
        if self._timer is not None:
            self._timer.cancel()

    shutdown = stop
