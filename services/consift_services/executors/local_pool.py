"""Messages go to child processes of this one. It needs no Redis."""

import threading
from collections.abc import Collection, Sequence

from consift.service.messages import HEARTBEAT_SECONDS, Message
from consift.service.slots import Slots
from consift_services.executors.executor import Executor, Post, TableSource


class LocalExecutor(Executor):
    """A slot reads tables from the store itself, so none passes through the coordinator."""

    kind = "local"

    def __init__(self, slots: int | None, post: Post) -> None:
        self._slots = Slots("local", slots, post)
        self._closed = threading.Event()
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    def send(self, messages: Sequence[tuple[str, Message, TableSource]]) -> None:
        for _, message, source in messages:
            self._slots.add(message, source.load)

    def recall(self, worker: str, names: Collection[str]) -> None:
        self._slots.recall(names)

    def close(self) -> None:
        self._closed.set()
        self._slots.close()

    def _beat(self) -> None:
        while not self._closed.is_set():
            self._slots.beat()
            self._closed.wait(HEARTBEAT_SECONDS)
