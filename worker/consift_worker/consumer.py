"""How the worker takes messages from Redis, and shows that it still does."""

import json
import logging
from contextlib import suppress
from queue import Empty
from typing import Any

from celery import bootsteps
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu.transport import redis

from consift.service.messages import HEARTBEAT_SECONDS
from consift.service.slots import Slots

log = logging.getLogger(__name__)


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
