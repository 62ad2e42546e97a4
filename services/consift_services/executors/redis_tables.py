"""Puts tables in Redis for workers to fetch, in threads of its own, as they can be large."""

import math
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from redis import RedisError, ResponseError
from redis.exceptions import OutOfMemoryError

from consift.errors import JobError
from consift.service.broker import table_key
from consift_services.executors.executor import Post, TableSource

# The socket's timeout covers the writing of a whole value, so a table travels in pieces.
_PIECE_BYTES = 1 << 19
_USABLE_SHARE = 0.75  # of `maxmemory`; the rest is for messages, and the allocator's rounding
_RETRY_SECONDS = 1.0


@dataclass
class _Upload:
    size: int = 0
    """The room that it has been given."""
    is_whole: bool = False
    refusal: str | None = None


class RedisTables:
    def __init__(self, redis: Any, post: Post) -> None:
        self._redis, self._post = redis, post
        self._at_once = threading.Semaphore(4)
        self.uploads: dict[str, _Upload] = {}
        """By table. One that is removed from here stops."""

    def provide(self, table: str, source: TableSource) -> bool:
        if (upload := self.uploads.get(table)) is None:
            upload = self.uploads[table] = _Upload()
            threading.Thread(target=self._retry, args=(table, source, upload), daemon=True).start()
        if upload.refusal:
            raise JobError(upload.refusal)
        return upload.is_whole

    def _retry(self, table: str, source: TableSource, upload: _Upload) -> None:
        while self.uploads.get(table) is upload:
            with suppress(RedisError, OSError), self._at_once:
                content = source.load() or b""
                upload.size = len(content)
                try:
                    upload.is_whole = self._has_room(upload) and self._upload(table, content)
                except OutOfMemoryError:
                    upload.refusal = _too_large(upload.size)
                if table not in self.uploads:
                    self._redis.unlink(table_key(table))
            if upload.is_whole:
                self._post(None)
                return
            upload.size = 0
            time.sleep(_RETRY_SECONDS)

    def _has_room(self, upload: _Upload) -> bool:
        """A table that would fit once the others have gone waits for that."""
        most = math.inf
        with suppress(ResponseError):  # A managed Redis may not say.
            most = self._redis.info("memory").get("maxmemory", 0) * _USABLE_SHARE or most
        if upload.size > most:
            raise OutOfMemoryError
        return 0 < upload.size <= sum(each.size for each in self.uploads.copy().values()) <= most

    def _upload(self, table: str, content: bytes) -> bool:
        part = f"{table_key(table)}:{secrets.token_hex(4)}"
        try:
            for count, at in enumerate(range(0, len(content), _PIECE_BYTES), 1):
                piece = memoryview(content)[at : at + _PIECE_BYTES]
                if table not in self.uploads or self._redis.rpush(part, piece) != count:
                    return False
            return bool(self._redis.rename(part, table_key(table)))
        finally:
            self._redis.unlink(part)


def _too_large(size: int) -> str:
    return (
        f"The table takes {size / 1e6:,.1f} MB, and Redis, through which it reaches the workers, "
        "has too little memory for that. Raise Redis's `maxmemory`, or use fewer rows or columns."
    )
