"""Each running job's study has a process of its own.

However much time or memory a study takes, the coordinator goes on serving the others, and can
take it all back at once.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from consift.service.children import Child, ChildEnded
from consift.service.cores import give_way
from consift.service.store import Store
from consift.service.store.database import Location
from consift_services.coordinator.conversation import Died, Ended, Hear, Stop, Tell, ToStudy
from consift_services.coordinator.study_runner import SAVE_SECONDS, StudyRunner
from consift_services.logs import set_up_logging

_STOP_SECONDS = 0.5  # A study that has not stopped by then is killed.
_MOST_IDLE = 2
_MOST_KEPT_BYTES = 200 << 20

_Commands = SimpleQueue[ToStudy | None]
"""For one study, which is also known by it. None follows the last."""


class _Settings(NamedTuple):
    location: Location
    term: int | None
    most_bytes: int
    log_level: int


class _Job(NamedTuple):
    id: str
    is_small: bool


class _Finished(NamedTuple):
    """A process's last word about a job."""

    takes_another: bool
    """Not if it has grown large or was cut short, as only its end gives all its memory back; nor
    if it has lowered its priority, which it cannot raise again."""


class StudyProcesses:
    """A process serves one small job after another, which saves each the imports of its models."""

    def __init__(self, store: Store, max_job_mb: float) -> None:
        level = logging.getLogger(__name__).getEffectiveLevel()
        database = store.database
        self._settings = _Settings(database.location, database.term, int(max_job_mb * 1e6), level)
        self._idle: list[Child] = []
        self._busy: dict[_Commands, Child] = {}
        self._lock = threading.Lock()
        self._closed = False
        _in_thread(self._add_spare)

    def start(self, job_id: str, is_small: bool, hear: Hear) -> Tell:
        """Neither this nor what it returns ever waits. `hear` is called in a thread."""
        commands = _Commands()

        def tell(command: ToStudy) -> None:
            commands.put(command)
            if isinstance(command, Stop):
                _in_thread(lambda: self._kill_unless_stopped(commands))

        _in_thread(lambda: self._attend(_Job(job_id, is_small), commands, hear))
        return tell

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in (*self._idle, *self._busy.values()):
                child.kill(wait=True)

    def _attend(self, job: _Job, commands: _Commands, hear: Hear) -> None:
        """Run one study in a process, and pass on what each side says until it ends."""

        def forward() -> None:
            child.send(job)
            while (command := commands.get()) is not None:
                child.send(command)

        try:
            child = self._take()
            with self._lock:
                self._busy[commands] = child
            forwarding = _in_thread(forward)
            while not isinstance(news := child.receive(), _Finished):
                hear(news)
        except ChildEnded as ended:
            hear(Died(str(ended)))
            return
        finally:
            commands.put(None)
            with self._lock:
                unharmed = self._busy.pop(commands, None)
        hear(Ended())
        forwarding.join()
        if unharmed and news.takes_another:
            self._keep(child)

    def _take(self) -> Child:
        with self._lock:
            self._idle = [child for child in self._idle if child.is_alive()]
            child = self._idle.pop() if self._idle else None
            if not self._idle:
                _in_thread(self._add_spare)
        return child or Child(_serve, self._settings)

    def _add_spare(self) -> None:
        with suppress(ChildEnded):
            self._keep(Child(_serve, self._settings))

    def _keep(self, child: Child) -> None:
        with self._lock:
            self._idle.append(child)
            while len(self._idle) > (0 if self._closed else _MOST_IDLE):
                self._idle.pop(0).kill()

    def _kill_unless_stopped(self, commands: _Commands) -> None:
        time.sleep(_STOP_SECONDS)
        with self._lock:
            if child := self._busy.pop(commands, None):
                child.kill()


def _in_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="study", daemon=True)
    thread.start()
    return thread


def _serve(pipe: Connection, settings: _Settings) -> None:
    set_up_logging(settings.log_level)
    store = Store(settings.location, migrate=False).fenced(settings.term)
    at_first = _data_bytes()
    _limit_data(at_first + settings.most_bytes)
    goes_on = True
    while goes_on:
        while not isinstance(job := pipe.recv(), _Job):
            pass  # It was meant for the last job.
        if not job.is_small:
            give_way()
        runner = StudyRunner(store, job.id, pipe.send)
        runner.turn([])
        while not runner.ended:
            commands: list[ToStudy] = []
            while pipe.poll(0 if commands else SAVE_SECONDS):
                commands.append(pipe.recv())
            runner.turn(commands)
        was_stopped = runner.stopped
        del runner
        store.database.close()
        goes_on = (
            job.is_small and not was_stopped and 0 < _data_bytes() < at_first + _MOST_KEPT_BYTES
        )
        pipe.send(_Finished(goes_on))


def _data_bytes() -> int:
    """Return the memory that this process has taken, or 0 on a system that does not say."""
    if sys.platform != "linux":
        return 0
    return int(Path("/proc/self/status").read_text().partition("VmData:")[2].split()[0]) << 10


def _limit_data(most_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or most_bytes < soft:
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, hard))
