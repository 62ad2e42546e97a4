"""All that a worker says to Redis itself. If Redis is away, the coordinator repeats the work."""

import logging
from contextlib import suppress
from typing import cast

from redis import (
    AuthenticationError,
    ConnectionError,
    ReadOnlyError,
    Redis,
    RedisError,
    TimeoutError,
)
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from consift.service.broker import REPORTS_KEY, SOCKET_OPTIONS, Broker, recall_key, table_key
from consift.service.messages import Heartbeat, Report

log = logging.getLogger(__name__)

# The coordinator deletes what it reads. This bounds the stream while there is no coordinator.
_MOST_REPORTS = 10_000
_PIECES_AT_ONCE = 4


class Link:
    """Safe to use after a fork: redis-py gives each process its own connections."""

    def __init__(self, broker: Broker, worker: str) -> None:
        self.worker = worker
        self._broker = broker
        # A retry connects anew, which after a failover leads to the new primary.
        self._redis = Redis.from_url(
            broker.url,
            retry=Retry(ConstantBackoff(0.1), 1),
            retry_on_error=[ConnectionError, ReadOnlyError, TimeoutError],
            **SOCKET_OPTIONS,
        )

    def check_server(self) -> None:
        """A broker that is away is waited for, but a wrong one never mends itself."""
        with suppress(RedisError):
            try:
                self._redis.ping()
            except AuthenticationError:
                raise self._broker.refusal() from None
            self._broker.check_server(self._redis.info("cluster"))

    def table(self, name: str) -> bytes | None:
        """In parts, as Redis holds a second copy of whatever it is sending."""
        key, pieces = table_key(name), list[bytes]()
        with suppress(RedisError):
            count = self._redis.llen(key)
            for at in range(0, count, _PIECES_AT_ONCE):
                pieces += cast(list[bytes], self._redis.lrange(key, at, at + _PIECES_AT_ONCE - 1))
            return b"".join(pieces) if len(pieces) == count else None
        return None

    def has_table(self, name: str) -> bool:
        """The coordinator removes a table when its last job ends. An outage changes nothing."""
        with suppress(RedisError):
            return bool(self._redis.exists(table_key(name)))
        return True

    def report(self, report: Report) -> None:
        try:
            _add(self._redis, report)
        except RedisError as error:
            log.warning("A report did not reach the broker: %s", error)

    def beat(self, heartbeat: Heartbeat) -> set[str] | None:
        """Return the tickets that the coordinator has recalled, or None if Redis is away."""
        key = recall_key(self.worker)
        with suppress(RedisError), self._redis.pipeline() as transaction:
            _add(transaction, heartbeat)
            # LPOP takes a count only from Redis 6.2 on.
            transaction.lrange(key, 0, -1)
            transaction.delete(key)
            return {ticket.decode() for ticket in transaction.execute()[1]}
        return None


def _add(redis: Redis, report: Report) -> None:
    redis.xadd(REPORTS_KEY, {"report": report.model_dump_json()}, maxlen=_MOST_REPORTS)
