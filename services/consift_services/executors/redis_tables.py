"""Puts tables in Redis for workers to fetch, in threads of its own, as they can be large."""

import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from redis import RedisError, ResponseError
from redis.exceptions import OutOfMemoryError

from consift.service.broker import table_key
from consift_services.executors.executor import Post, TableRefused, TableSource

# The socket's timeout covers the writing of a whole value, so a table travels in pieces.
_PIECE_BYTES = 1 << 19
_UPLOADS_AT_ONCE = 4
_USABLE_SHARE = 0.75  # of `maxmemory`; the rest is for messages, and the allocator's rounding
_RETRY_SECONDS = 1.0


class _NoRoomError(Exception):
    pass


class RedisTables:
    def __init__(self, redis: Any, post: Post) -> None:
        self._redis, self._post = redis, post
        self._threads = ThreadPoolExecutor(_UPLOADS_AT_ONCE, "table upload")
        self._lock = threading.Lock()
        self._uploads: dict[str, str] = {}
        """For each table that is wanted, the key under which its pieces arrive."""
        self._sizes: dict[str, int] = {}
        """Of the tables that have been given room."""
        self._whole: set[str] = set()
        self._not_before: dict[str, float] = {}

    def provide(self, table: str, source: TableSource) -> bool:
        with self._lock:
            if table not in self._uploads and time.monotonic() >= self._not_before.get(table, 0):
                part = self._uploads[table] = f"{table_key(table)}:{secrets.token_hex(4)}"
                self._threads.submit(self._try_upload, table, part, source)
            return table in self._whole

    def forget(self, table: str | None = None) -> None:
        """The caller deletes the key. Without a `table`, all are forgotten."""
        with self._lock:
            for name in [*self._uploads] if table is None else [table]:
                self._whole.discard(name)
                for known in (self._uploads, self._sizes, self._not_before):
                    known.pop(name, None)

    def close(self) -> None:
        self.forget()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _try_upload(self, table: str, part: str, source: TableSource) -> None:
        content = None
        try:
            if (content := source.load()) and self._upload(table, part, content):
                self._post(None)
                return
        except (_NoRoomError, OutOfMemoryError):
            self._post(TableRefused(table, _too_large(len(content or b""))))
        except (RedisError, OSError):
            pass
        with suppress(RedisError, OSError):
            self._redis.unlink(part)
        if self._uploads.get(table) == part:
            self.forget(table)
            self._not_before[table] = time.monotonic() + _RETRY_SECONDS

    def _upload(self, table: str, part: str, content: bytes) -> bool:
        if not self._reserve(table, part, len(content)):
            return False
        for count, at in enumerate(range(0, len(content), _PIECE_BYTES), 1):
            piece = memoryview(content)[at : at + _PIECE_BYTES]
            if self._uploads.get(table) != part or self._redis.rpush(part, piece) != count:
                return False
        self._redis.rename(part, table_key(table))
        with self._lock:
            if self._uploads.get(table) == part:
                self._whole.add(table)
            elif table not in self._uploads:
                self._redis.unlink(table_key(table))
        return True

    def _reserve(self, table: str, part: str, size: int) -> bool:
        """A table that would fit once the others have gone waits for that."""
        most = 0
        with suppress(ResponseError):  # A managed Redis may not say.
            most = self._redis.info("memory").get("maxmemory", 0) * _USABLE_SHARE
        if most and size > most:
            raise _NoRoomError
        with self._lock:
            fits = not most or size + sum(self._sizes.values()) <= most
            if fits and self._uploads.get(table) == part:
                self._sizes[table] = size
            return fits


def _too_large(size: int) -> str:
    return (
        f"The table takes {size / 1e6:,.1f} MB, and Redis, through which it reaches the workers, "
        "has too little memory for that. Raise Redis's `maxmemory`, or use fewer rows or columns."
    )
