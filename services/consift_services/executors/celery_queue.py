"""Messages go to Celery workers through Redis, and reports return on a stream."""

import logging
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from kombu.connection import Connection
from kombu.exceptions import KombuError
from kombu.messaging import Producer
from pydantic import ValidationError
from pydantic_core import to_json
from redis import AuthenticationError, Redis, RedisError, ResponseError

from consift.data.dataset import Dataset
from consift.errors import ConsiftError
from consift.execution.broker import (
    PREFIX,
    REPORTS_KEY,
    SOCKET_OPTIONS,
    TASK_NAME,
    Broker,
    queue_key,
    recall_key,
    table_key,
)
from consift.execution.messages import REPORTS, Message, Report
from consift_services.executors.base import Executor, Sending

log = logging.getLogger(__name__)

_CLIENT_NAME = "consift-coordinator"
# The connection of a machine that lost power lingers for minutes, but it is silent.
_ALIVE_SECONDS = 3
_REPORTS_AT_ONCE = 1000
_RECALL_LIFE_SECONDS = 60
# The socket's timeout covers the writing of a whole value, so a table travels in pieces.
_PIECE_BYTES = 1 << 19


class CeleryExecutor(Executor):
    kind = "celery"

    def __init__(self, broker: Broker) -> None:
        self.connected = False
        self._broker = broker
        # No retries: the coordinator's loop is the retry, and it must learn of every outage.
        self._redis: Any = Redis.from_url(
            broker.url, protocol=2, redis_connect_func=_introduce, **SOCKET_OPTIONS
        )
        self._producer: Producer | None = None
        self._tables: set[str] = set()
        self._read: list[bytes] = []
        self._complained = self._claimed = False
        with suppress(RedisError):
            try:
                self._redis.ping()
            except AuthenticationError:
                raise broker.refusal() from None
            self._claim_database()

    def receive(self, timeout: float) -> list[Report]:
        with self._surviving():
            if not self.connected:
                self._connect()
            return self._read_reports(timeout)
        time.sleep(timeout)
        return []

    def send(self, sendings: Sequence[Sending]) -> None:
        if self._producer is None or not sendings:
            return
        with self._surviving():
            for sending in sendings:
                if sending.message.table not in self._tables:
                    self._upload(sending.dataset)
            with self._producer.batch():
                for worker, message, _ in sendings:
                    _publish(self._producer, worker, message)

    def recall(self, worker: str, tickets: Collection[str]) -> None:
        if self.connected:
            with self._surviving(), self._redis.pipeline() as pipeline:
                pipeline.rpush(recall_key(worker), *tickets)
                pipeline.expire(recall_key(worker), _RECALL_LIFE_SECONDS).execute()

    def drop_table(self, digest: str) -> None:
        self._tables.discard(digest)
        self._delete(table_key(digest))

    def drop_worker(self, worker: str) -> None:
        self._delete(queue_key(worker))

    def close(self) -> None:
        self._disconnect()
        self._redis.close()

    def _claim_database(self) -> None:
        """Two coordinators on one database would take each other's answers. The first stays."""
        with suppress(ResponseError):  # A managed Redis may not list its clients.
            own_id = self._redis.client_id()
            own_db = self._redis.get_connection_kwargs().get("db", 0)
            for client in self._redis.client_list():
                alike = (client["name"], int(client["db"])) == (_CLIENT_NAME, own_db)
                if alike and int(client["id"]) < own_id and int(client["idle"]) < _ALIVE_SECONDS:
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
        self._tables.clear()
        connection = Connection(
            self._broker.url,
            ssl=self._broker.tls_options,
            transport_options={"ack_emulation": False, "max_retries": 0} | SOCKET_OPTIONS,
        )
        self._producer = Producer(connection.channel(), auto_declare=False)
        self.connected, self._complained = True, False
        log.info("Connected to the broker %r", self._broker)

    def _disconnect(self) -> None:
        self.connected = False
        if self._producer is not None:
            self._producer.connection.collect()
        self._producer = None

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, KombuError, OSError) as error:
            if not self._complained:
                log.warning("Waiting for the broker %r: %s", self._broker, error)
            self._complained = True
            self._disconnect()

    def _read_reports(self, timeout: float) -> list[Report]:
        """Reading from the start and deleting what was read needs no position to survive."""
        with self._redis.pipeline(transaction=False) as pipeline:
            if self._read:
                pipeline.xdel(REPORTS_KEY, *self._read)
            block = round(timeout * 1000) or None  # To Redis, 0 is for ever.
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

    def _upload(self, dataset: Dataset) -> None:
        content, key = memoryview(dataset.to_bytes()), table_key(dataset.digest)
        pieces = [content[at : at + _PIECE_BYTES] for at in range(0, len(content), _PIECE_BYTES)]
        with self._redis.pipeline() as transaction:
            transaction.delete(key).rpush(key, *pieces).execute()
        self._tables.add(dataset.digest)

    def _delete(self, key: str) -> None:
        if self.connected:
            with self._surviving():
                self._redis.unlink(key)


def _introduce(connection: Any) -> None:
    """Unlike `client_name`, this goes on where a managed Redis forbids the command."""
    connection.on_connect()
    with suppress(ResponseError):
        connection.send_command("CLIENT", "SETNAME", _CLIENT_NAME)
        connection.read_response()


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
