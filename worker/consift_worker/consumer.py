"""The worker's main process: it takes messages, says what it holds, and gives up recalled work."""

import logging
import time
from pathlib import Path
from typing import Any

from celery import bootsteps
from celery.worker import state
from celery.worker.consumer import Consumer

from consift.service.messages import (
    HEARTBEAT_SECONDS,
    KILL_AFTER_SECONDS,
    Heartbeat,
    worker_version,
)
from consift_worker.link import Link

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


class Heart(bootsteps.StartStopStep):  # type: ignore[misc]
    """Beats in the consumer's event loop, so a worker that cannot take messages falls silent."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    name = "consift_worker.Heart"

    def __init__(self, consumer: Any, link: Link, health_file: Path | None, **_: Any) -> None:
        super().__init__(consumer)
        self._link = link
        self._health_file = health_file
        self._recalled: set[str] = set()
        self._timer: Any = None

    def start(self, consumer: Any) -> None:
        # kombu would put unstarted messages back, or dump them to a file. The coordinator has them.
        consumer.task_consumer.channel.qos.restore_at_shutdown = False
        self._timer = consumer.timer.call_repeatedly(HEARTBEAT_SECONDS, self._beat, (consumer,))
        self._beat(consumer)

    def stop(self, consumer: Any) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def shutdown(self, consumer: Any) -> None:
        self.stop(consumer)

    def close(self, consumer: Any) -> None:
        """On a gentle stop, running messages are finished and the rest go back at once."""
        self.stop(consumer)
        self._send(0, list(state.active_requests))

    def _beat(self, consumer: Any) -> None:
        # Celery would notice a dead child's task only every 5 s.
        consumer.pool.maintain_pool()
        requests = list(state.reserved_requests)
        self._send(consumer.pool.num_processes, requests)
        self._recalled &= {request.id for request in requests}
        for request in requests:
            if request.id not in self._recalled:
                continue
            if (seconds := _seconds_running(request)) is None:
                state.revoked.add(request.id)
            elif seconds > KILL_AFTER_SECONDS:
                self._recalled.remove(request.id)
                request.terminate(consumer.pool, "SIGKILL")

    def _send(self, slots: int, requests: list[Any]) -> None:
        held = {request.id: _seconds_running(request) for request in requests}
        recalled = self._link.beat(
            Heartbeat(worker=self._link.worker, version=worker_version(), slots=slots, held=held)
        )
        self._recalled |= recalled or set()
        if recalled is not None and self._health_file:
            self._health_file.touch()


def _seconds_running(request: Any) -> float | None:
    return time.time() - request.time_start if request.time_start else None
