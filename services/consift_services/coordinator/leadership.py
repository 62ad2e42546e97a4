"""A coordinator stands by until it holds the store's lease, and leads until it loses it."""

import logging
import secrets
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from consift.service.broker import Broker
from consift.service.store import Store
from consift.service.store.activity import LEASE_SECONDS
from consift.service.store.store_errors import Deposed, StoreError
from consift_services.coordinator.loop import Coordinator, Settings
from consift_services.coordinator.study_processes import StudyProcesses
from consift_services.executors.executor import Executor

log = logging.getLogger(__name__)

_CLAIM_SECONDS = 0.5
# It stops acting this much sooner than a standby may take over.
_MARGIN_SECONDS = 1.0


class Leadership:
    """Without a `broker`, the coordinator that leads has a local pool of `slots`."""

    def __init__(
        self, store: Store, broker: Broker | None, slots: int | None, settings: Settings
    ) -> None:
        self._store, self._broker, self._slots, self._settings = store, broker, slots, settings
        self._inbox: SimpleQueue[Any] = SimpleQueue()
        self._claimed_at = 0.0
        self._service = secrets.token_hex(8)
        self.settled = threading.Event()
        """Set once it leads or stands by, so that a fault in its settings is known by then."""

    def wake(self) -> None:
        self._inbox.put(None)

    def run(self, stop: threading.Event) -> None:
        """SQLite allows one coordinator only, which needs no lease."""
        if isinstance(self._store.database.location, Path):
            self._lead(self._store, stop)
        while term := self._stand_by(stop):
            fenced = Store(self._store.database.location, False, term)
            try:
                with closing(fenced.database):
                    self._lead(fenced, stop)
            except Deposed:
                log.warning("Another coordinator has taken over")

    def _stand_by(self, stop: threading.Event) -> int | None:
        announced = False
        while not stop.is_set():
            self._claimed_at = time.monotonic()
            with suppress(StoreError):
                self._service = self._store.activity.store_id()
                if term := self._store.activity.claim_lease():
                    log.info("This coordinator leads, in term %d", term)
                    return term
            if not announced:
                log.info("Standing by, in case the coordinator that leads should stop")
                announced = True
            self._settings.show_life()
            self.settled.set()
            stop.wait(_CLAIM_SECONDS)
        return None

    def _lead(self, store: Store, stop: threading.Event) -> None:
        self._inbox = SimpleQueue()
        with (
            closing(self._start_executor(store)) as executor,
            closing(StudyProcesses(store, self._settings.max_job_mb)) as studies,
        ):
            self.settled.set()
            Coordinator(store, executor, studies.start, self._inbox, self._settings).run(stop)

    def _start_executor(self, store: Store) -> Executor:
        if self._broker is None:
            from consift_services.executors.local_pool import LocalExecutor

            return LocalExecutor(self._slots, self._inbox.put)
        from consift_services.executors.celery_queue import CeleryExecutor

        def surely_leads() -> bool:
            age = time.monotonic() - max(self._claimed_at, store.activity.saved_at)
            return store.database.term is None or age < LEASE_SECONDS - _MARGIN_SECONDS

        return CeleryExecutor(self._broker, self._inbox.put, self._service, surely_leads)
