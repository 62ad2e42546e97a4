"""All that a worker says to Redis itself. If Redis is away, the coordinator repeats the work."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import Queue
from typing import Any

from redis import AuthenticationError, ReadOnlyError, Redis, RedisError
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from consift.child_process import all_waiting
from consift.service.broker import REPORTS_KEY, SOCKET_OPTIONS, Broker, recall_key, table_key
from consift.service.messages import Report

# The coordinator deletes what it reads. This bounds the stream while there is no coordinator.
_MOST_REPORTS = 10_000
_PIECES_AT_ONCE = 4
_SENDERS = 8  # so that a report need not wait for the round trip of the last


class Link:
    """Sends reports in threads of its own, so that no slot waits for the network."""

    def __init__(self, broker: Broker, worker: str, health_file: Path | None) -> None:
        self._redis, self._recalls = _connect(broker), recall_key(worker)
        self._health_file = health_file
        self._outbox: Queue[Report] = Queue()
        self.report, self.flush = self._outbox.put, self._outbox.join
        # A broker that is away is waited for, but a wrong one never mends itself.
        with suppress(RedisError):
            try:
                broker.check_server(self._redis.info("cluster"))
            except AuthenticationError:
                raise broker.refusal() from None

    def start(self, recall: Callable[[list[str]], None]) -> None:
        """`recall` gets the tickets and tables that the coordinator no longer wants."""
        for _ in range(_SENDERS):
            threading.Thread(target=self._run, args=(recall,), name="link", daemon=True).start()

    def _run(self, recall: Callable[[list[str]], None]) -> None:
        while True:
            reports = all_waiting(self._outbox.get)
            with suppress(RedisError, OSError), self._redis.pipeline() as transaction:
                for report in reports:
                    fields = {"report": report.model_dump_json()}
                    transaction.xadd(REPORTS_KEY, fields, maxlen=_MOST_REPORTS)
                # LPOP takes a count only from Redis 6.2 on.
                transaction.lrange(self._recalls, 0, -1).delete(self._recalls)
                recall([name.decode() for name in transaction.execute()[-2]])
                if self._health_file:
                    self._health_file.touch()
            for _ in reports:
                self._outbox.task_done()


def fetch_table(broker: Broker, name: str) -> bytes | None:
    """In parts, as Redis holds a second copy of whatever it is sending."""
    redis, key, pieces = _connect(broker), table_key(name), list[bytes]()
    with suppress(RedisError):
        count = redis.llen(key)
        for at in range(0, count, _PIECES_AT_ONCE):
            pieces += redis.lrange(key, at, at + _PIECES_AT_ONCE - 1)
        return b"".join(pieces) if len(pieces) == count else None
    return None


@cache
def _connect(broker: Broker) -> Any:
    """A retry connects anew, which after a failover leads to the new primary."""
    retry = Retry(ConstantBackoff(0.1), 1)
    return Redis.from_url(broker.url, retry=retry, retry_on_error=[ReadOnlyError], **SOCKET_OPTIONS)
