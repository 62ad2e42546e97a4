"""Messages go to Celery workers through Redis, and reports return on a stream."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from kombu.connection import Connection
from kombu.exceptions import KombuError
from kombu.messaging import Producer
from pydantic import ValidationError
from pydantic_core import to_json
from redis import AuthenticationError, Redis, RedisError, ResponseError

from consift.errors import ConsiftError
from consift.service.broker import (
    PREFIX,
    REPORTS_KEY,
    SOCKET_OPTIONS,
    TASK_NAME,
    Broker,
    queue_key,
    recall_key,
    table_key,
)
from consift.service.messages import REPORTS, Message, Report
from consift_services.executors.executor import Executor, Post, TableSource
from consift_services.executors.redis_tables import RedisTables

log = logging.getLogger(__name__)

_CLIENT_NAME = "consift-coordinator"
# The connection of a machine that lost power lingers for minutes, but it is silent.
_ALIVE_SECONDS = 3
_REPORTS_AT_ONCE = 1000
_RECALL_LIFE_SECONDS = 60
_LISTEN_SECONDS = 0.25
_WRITE_TEST_SECONDS = 1.0
_WRITE_TEST_KEY = f"{PREFIX}writable"


class CeleryExecutor(Executor):
    """Refuses to share a Redis database with a coordinator that has another `service` id.

    Those with the same id are standbys of each other. It leaves Redis alone while `leads` is
    false, as one of them may have taken over.
    """

    kind = "celery"

    def __init__(self, broker: Broker, post: Post, service: str, leads: Callable[[], bool]) -> None:
        self._broker, self._post, self._leads = broker, post, leads
        self._name = f"{_CLIENT_NAME}-{service}"
        # No retries: the listening loop is the retry, and it must learn of every outage.
        self._redis: Any = Redis.from_url(
            broker.url, protocol=2, redis_connect_func=self._introduce, **SOCKET_OPTIONS
        )
        self._tables = RedisTables(self._redis, post)
        self._producer: Producer | None = None
        self._lock = threading.RLock()
        self._read: list[bytes] = []
        self._written_at = 0.0
        self._claimed = False
        self._closed = threading.Event()
        with suppress(RedisError):
            try:
                self._redis.ping()
            except AuthenticationError:
                raise broker.refusal() from None
            self._claim_database()
        self._listener = threading.Thread(target=self._listen, name="reports", daemon=True)
        self._listener.start()

    @property
    def connected(self) -> bool:
        return self._producer is not None and self._leads()

    def provide_table(self, table: str, source: TableSource) -> bool:
        return self.connected and self._tables.provide(table, source)

    def drop_table(self, table: str) -> None:
        self._tables.uploads.pop(table, None)
        self._delete(table_key(table))

    def send(self, messages: Sequence[tuple[str, Message, TableSource]]) -> None:
        with self._lock, self._surviving():
            if messages and self._producer and self._leads():
                with self._producer.batch():
                    for worker, message, _ in messages:
                        _publish(self._producer, worker, message)

    def recall(self, worker: str, names: Collection[str]) -> None:
        if self.connected:
            with self._surviving(), self._redis.pipeline() as pipeline:
                pipeline.rpush(recall_key(worker), *names)
                pipeline.expire(recall_key(worker), _RECALL_LIFE_SECONDS).execute()

    def drop_worker(self, worker: str) -> None:
        self._delete(queue_key(worker))

    def close(self) -> None:
        self._closed.set()
        self._listener.join()
        self._tables.uploads.clear()
        self._disconnect()
        self._redis.close()

    def _listen(self) -> None:
        try:
            while not self._closed.is_set():
                with self._surviving():
                    self._pass_on_reports()
                if not self.connected:
                    self._closed.wait(_LISTEN_SECONDS)
        except ConsiftError as error:
            self._post(error)
        except Exception as error:
            log.exception("Reading from the broker failed")
            self._post(ConsiftError(f"Cannot use the broker {self._broker!r}: {error!r}"))

    def _pass_on_reports(self) -> None:
        if self._producer is None and self._leads():
            self._connect()
        reports = self._read_reports() if self.connected else []
        # Otherwise it could recall the tickets of its successor, as none of its own.
        for report in reports if self._leads() else ():
            self._post(report)

    def _introduce(self, connection: Any) -> None:
        """Name the connection. redis-py's `client_name` fails where a managed Redis forbids it."""
        connection.on_connect()
        with suppress(ResponseError):
            connection.send_command("CLIENT", "SETNAME", self._name)
            connection.read_response()

    def _claim_database(self) -> None:
        """Two coordinators on one database would take each other's answers. The first stays."""
        with suppress(ResponseError):
            self._broker.check_server(self._redis.info("cluster"))
        with suppress(ResponseError):  # A managed Redis may not list its clients.
            our_id = self._redis.client_id()
            our_db = self._redis.get_connection_kwargs().get("db", 0)
            for client in self._redis.client_list():
                rival = client["name"].startswith(_CLIENT_NAME) and client["name"] != self._name
                rival = rival and int(client["db"]) == our_db
                if rival and int(client["id"]) < our_id and int(client["idle"]) < _ALIVE_SECONDS:
                    raise ConsiftError(
                        f"Another coordinator is already using the broker {self._broker!r}. Stop "
                        "it, or end the URL with another database number, such as /1."
                    )
        self._redis.delete(REPORTS_KEY)
        self._claimed = True

    def _connect(self) -> None:
        """Start clean: whatever could not be deleted during an outage would stay for ever."""
        if not self._claimed:  # Later on, the rival could be its own broken connection.
            self._claim_database()
        keys = self._redis.scan_iter(f"{PREFIX}*", count=1000)
        if stale := {key.decode() for key in keys} - {REPORTS_KEY}:
            self._redis.unlink(*stale)
        self._tables.uploads.clear()
        self._redis.set(_WRITE_TEST_KEY, 1, px=1)
        connection = Connection(
            self._broker.url,
            ssl=self._broker.tls_options,
            transport_options={"ack_emulation": False, "max_retries": 0} | SOCKET_OPTIONS,
        )
        self._producer = Producer(connection.channel(), auto_declare=False)
        self.error = None
        log.info("Connected to the broker %r", self._broker)

    def _disconnect(self) -> None:
        """After a failover, only a new connection reaches the new primary."""
        with self._lock:
            producer, self._producer = self._producer, None
            if producer is not None:
                producer.connection.collect()
        self._redis.connection_pool.disconnect(inuse_connections=False)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, KombuError, OSError) as error:
            if self.error is None:
                log.warning("Waiting for the broker %r: %s", self._broker, error)
            is_refused = isinstance(error, AuthenticationError)
            self.error = str(self._broker.refusal() if is_refused else error)
            self._disconnect()

    def _read_reports(self) -> list[Report]:
        """Read from the start and delete what was read, so no position has to survive an outage."""
        with self._redis.pipeline(transaction=False) as pipeline:
            if self._read:
                pipeline.xdel(REPORTS_KEY, *self._read)
            if time.monotonic() - self._written_at > _WRITE_TEST_SECONDS:
                # A demoted or full Redis can still be read, and would pass for a quiet one.
                self._written_at = time.monotonic()
                pipeline.set(_WRITE_TEST_KEY, 1, px=1)
            block = round(_LISTEN_SECONDS * 1000)
            pipeline.xread({REPORTS_KEY: 0}, count=_REPORTS_AT_ONCE, block=block)
            streams = pipeline.execute()[-1]
        entries = streams[0][1] if streams else []
        self._read = [entry_id for entry_id, _ in entries]
        reports = []
        for _, fields in entries:
            # A worker of another version may say things that this one cannot read.
            with suppress(ValidationError):
                reports.append(REPORTS.validate_json(fields.get(b"report", b"")))
        return reports

    def _delete(self, key: str) -> None:
        if self.connected:
            with self._surviving():
                self._redis.unlink(key)


def _publish(producer: Producer, worker: str, message: Message) -> None:
    """Write Celery's task message (protocol 2) directly, so the coordinator needs no app."""
    producer.publish(
        to_json([message, {}, {}]),
        routing_key=queue_key(worker),
        content_type="application/json",
        content_encoding="utf-8",
        correlation_id=message.ticket,
        headers={"lang": "py", "task": TASK_NAME, "id": message.ticket},
    )
