"""A coordinator stands by until it holds the store's lease, and leads until it loses it."""

import logging
import secrets
import threading
import time
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import Any

from consift.service.broker import Broker
from consift.service.store import Store
from consift.service.store.lease import LEASE_SECONDS
from consift.service.store.store_errors import Deposed, StoreError
from consift_services.coordinator.loop import STORE_CHANGED, Coordinator, Settings
from consift_services.coordinator.study_processes import StudyProcesses
from consift_services.executors.executor import Executor

log = logging.getLogger(__name__)

_CLAIM_SECONDS = 0.5
# It stops acting this much sooner than a standby may take over.
_MARGIN_SECONDS = 1.0


class Leadership:
    """Without a `broker`, the coordinator that leads has a local pool of `slots`."""

    def __init__(self, store: Store, broker: Broker | None, slots: int, settings: Settings) -> None:
        self._store, self._broker, self._slots, self._settings = store, broker, slots, settings
        self._inbox: SimpleQueue[Any] | None = None
        self._renewed_at = 0.0
        self._service = secrets.token_hex(8)
        self.settled = threading.Event()
        """Set once it leads or stands by, so that a fault in its settings is known by then."""

    def wake(self) -> None:
        if inbox := self._inbox:
            inbox.put(STORE_CHANGED)

    def run(self, stop: threading.Event) -> None:
        """SQLite allows one coordinator only, which needs no lease."""
        if not self._store.database.shared:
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
            self._renewed_at = time.monotonic()
            with suppress(StoreError):
                self._service = self._store.lease.store_id()
                if term := self._store.lease.claim():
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
        inbox: SimpleQueue[Any] = SimpleQueue()
        with (
            closing(self._start_executor(inbox)) as executor,
            closing(StudyProcesses(store, self._settings.max_job_mb)) as studies,
        ):
            coordinator = Coordinator(
                store, executor, studies.start, inbox, self._settings, self._renewed
            )
            self._inbox = inbox
            self.settled.set()
            try:
                coordinator.run(stop)
            finally:
                self._inbox = None

    def _renewed(self, asked_at: float) -> None:
        self._renewed_at = asked_at

    def _surely_leads(self) -> bool:
        is_fresh = time.monotonic() - self._renewed_at < LEASE_SECONDS - _MARGIN_SECONDS
        return is_fresh or not self._store.database.shared

    def _start_executor(self, inbox: "SimpleQueue[Any]") -> Executor:
        if self._broker is None:
            from consift_services.executors.local_pool import LocalExecutor

            return LocalExecutor(self._slots, inbox.put)
        from consift_services.executors.celery_queue import CeleryExecutor

        return CeleryExecutor(self._broker, inbox.put, self._service, self._surely_leads)
