"""Telling a bad message from a bad worker.

After a crash, a worker gets only a probe: a task that is known to be sound. If it does that, the
crash counts against the message. If not, it counts against the worker, which gets no work
until it passes a later probe.
"""

from dataclasses import dataclass, field

from consift_services.coordinator.failures import Failure

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30.0
# A worker may pass the probe and still fail a job's every task, as when it lacks that job's model.
_MOST_STRIKES = 5


@dataclass
class Probation:
    probe_due: float | None = None
    """None while the worker is trusted."""
    ticket: str | None = None
    """Of the probe that is under way."""
    sent_at: float = 0.0
    fault: str | None = None
    """Why the worker gets no work, if it is the one to blame."""
    _undecided: list[Failure] = field(default_factory=list)
    """Crashes that wait for the probe's verdict."""
    _pause: float = _FIRST_PAUSE_SECONDS
    _strikes: int = 0
    _last_cause: str = ""

    def is_due(self, now: float) -> bool:
        return self.ticket is None and self.probe_due is not None and self.probe_due <= now

    def crashed(self, failure: Failure, now: float) -> None:
        self._last_cause = failure.cause
        if self.fault:
            failure.excuse()
            return
        self._undecided.append(failure)
        self.probe_due = now

    def passed(self) -> None:
        undecided, self._undecided = self._undecided, []
        self.probe_due = self.ticket = self.fault = None
        self._pause = _FIRST_PAUSE_SECONDS
        for failure in undecided:
            failure.blame()

    def failed(self, cause: str, now: float) -> None:
        self.excuse()
        self.probe_due, self.ticket, self.fault = now + self._pause, None, cause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)

    def excuse(self) -> None:
        while self._undecided:
            self._undecided.pop().excuse()

    def answered(self) -> None:
        self._strikes = 0

    def outdone(self, now: float) -> None:
        """Another worker has answered what crashed on this one."""
        self._strikes += 1
        if self._strikes >= _MOST_STRIKES and not self.fault:
            self._pause = _LONGEST_PAUSE_SECONDS
            self.failed(self._last_cause, now)
