"""Each running job's study has a process, so that its time and memory can be taken back at once."""

import logging
import threading
from functools import cache
from queue import SimpleQueue

from consift.child_process import all_waiting, from_parent, lower_priority, memory, to_parent
from consift.processes import Child, Pool
from consift.service.store import Store
from consift.service.store.database import Location
from consift_services.coordinator.study_protocol import Ended, Hear, Stop, Tell, ToStudy
from consift_services.coordinator.study_runner import SAVE_SECONDS, StudyRunner
from consift_services.logs import set_up_logging

_STOP_SECONDS = 0.5  # A study that has not stopped by then is killed.
_MOST_IDLE = 2
_MOST_KEPT_BYTES = 400 << 20

_open_store = cache(Store)


class StudyProcesses:
    """A process serves one small job after another, which saves each the imports of its models."""

    def __init__(self, store: Store, max_job_mb: float) -> None:
        level = logging.getLogger(__name__).getEffectiveLevel()
        self._settings = store.database.location, store.database.term, level
        self._pool = Pool(_MOST_IDLE, max_job_mb * 1e6)
        self.close = self._pool.close

    def start(self, job_id: str, is_small: bool, hear: Hear) -> Tell:
        """Neither this nor what it returns ever waits. `hear` is called in a thread."""
        commands: SimpleQueue[ToStudy | None] = SimpleQueue()
        overdue = threading.Event()

        def tell(command: ToStudy) -> None:
            commands.put(command)
            if isinstance(command, Stop):
                threading.Timer(_STOP_SECONDS, overdue.set).start()

        def forward(child: Child) -> None:
            for command in iter(commands.get, None):
                child.send(command)

        def attend() -> None:
            try:
                with self._pool.lend() as child:
                    child.kill_when(overdue.is_set)
                    child.start(_run_study, job_id, is_small, *self._settings)
                    (forwarding := threading.Thread(target=forward, args=[child])).start()
                    while not isinstance(news := child.receive(), bool):
                        hear(news)
                    commands.put(None)
                    forwarding.join()
                    if not news:
                        child.kill()
                hear(Ended())
            except Exception as error:
                commands.put(None)
                hear(Ended(str(error)))

        threading.Thread(target=attend, name="study", daemon=True).start()
        return tell


def _run_study(job_id: str, is_small: bool, location: Location, term: int | None, log: int) -> bool:
    """Return whether the process can serve another job. Only its end returns all its memory."""
    set_up_logging(log)
    if not is_small:
        lower_priority()
    store = _open_store(location, False, term)
    runner = StudyRunner(store, job_id, to_parent)
    runner.turn([])
    while not runner.ended:
        runner.turn(all_waiting(from_parent, SAVE_SECONDS))
    store.database.close()
    return is_small and not runner.stopped and memory() < _MOST_KEPT_BYTES
