"""Runs study code: answers its requests from the cache, and packs the rest into tasks."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from consift.data.subsets import Subset
from consift.evaluation.steps import Request, Steps
from consift.evaluation.tasks import Answer, Outcome, Setup, Task
from consift.models.base import Candidate

TASK_SECONDS = 0.25
"""A message costs a millisecond or two, so this much work per task makes that under 1%."""

_SHORTEST_SECONDS = 0.02
_UNMEASURED_SUBSETS = 4
_MOST_SUBSETS = 2000
_FEWEST_STEPS_FROM_BASE = 64  # these share one factorisation, which is most of their cost


@dataclass(eq=False)
class _Strand:
    """One generator, and what it is waiting for."""

    steps: Steps[Any]
    parent: "_Strand | None" = None
    place: int = 0
    missing: int = 0
    returned: list[Any] = field(default_factory=list)
    request: Request | None = None


@dataclass(eq=False)
class _Ledger:
    """All that is known or wanted under one setup."""

    setup: Setup
    known: dict[Candidate, Outcome] = field(default_factory=dict)
    waiting: dict[Candidate, list[_Strand]] = field(default_factory=dict)
    unsent: dict[Subset, list[Candidate]] = field(default_factory=dict)
    """By subset, as its tree counts travel together: a small forest is a prefix of a large one."""
    evaluated: set[Subset] = field(default_factory=set)
    seconds_per_tree: float | None = None


class Scheduler:
    """Does no I/O and keeps no time: call `take` for work and `deliver` with its answer.

    What the steps return does not depend on how work is batched or in which order it comes back.
    """

    def __init__(self, steps: Steps[Any]) -> None:
        self.done = False
        self.returned: Any = None
        self.candidates = 0
        """Subsets evaluated. One that was raced, or scored at several tree counts, counts once."""
        self.cache_hits = 0
        self.cpu_seconds = 0.0
        self._ledgers: dict[str, _Ledger] = {}
        self._backlog: dict[str, _Ledger] = {}
        self._seconds_per_tree: dict[tuple[str, ...], float] = {}
        self._ready: deque[tuple[_Strand, Any]] = deque([(_Strand(steps), None)])

    @property
    def unsent(self) -> int:
        """How many subsets wait to be taken."""
        return sum(len(ledger.unsent) for ledger in self._backlog.values())

    def advance(self) -> None:
        """Run the steps as far as known outcomes allow. `take` does this too."""
        while self._ready:
            self._resume(*self._ready.popleft())

    def take(self, idle_slots: int = 1, seconds: float = TASK_SECONDS) -> Task | None:
        """Return about `seconds` of work, or None if all that can be done now is under way.

        Tasks get smaller when there is too little work to fill `idle_slots`. With `seconds` 0
        each subset travels alone.
        """
        self.advance()
        if not self._backlog:
            return None
        key, ledger = next(iter(self._backlog.items()))
        candidates = []
        for _ in range(self._batch_size(ledger, idle_slots, seconds)):
            candidates += ledger.unsent.pop(next(iter(ledger.unsent)))
        if not ledger.unsent:
            del self._backlog[key]
        return Task(ledger.setup, tuple(candidates))

    def deliver(self, task: Task, answer: Answer) -> int:
        """Record an answer and return how many candidates it added.

        The task may be part of one that was taken, a repeat, or from an earlier life of this
        study: delivering a journal before the first `take` is all that recovery needs.
        """
        ledger = self._ledger(task.setup)
        before = len(ledger.evaluated)
        fresh = False
        for candidate, outcome in zip(task.candidates, answer.outcomes, strict=True):
            if candidate in ledger.known:
                continue
            fresh = True
            ledger.known[candidate] = outcome
            ledger.evaluated.add(candidate.subset)
            for strand in ledger.waiting.pop(candidate, ()):
                strand.missing -= 1
                if not strand.missing:
                    self._answer(strand, ledger)
        if fresh:
            self.cpu_seconds += answer.cpu_seconds
            ledger.seconds_per_tree = answer.seconds / _trees_to_grow(task.candidates)
            self._seconds_per_tree[_kind(task.setup)] = ledger.seconds_per_tree
        added = len(ledger.evaluated) - before
        self.candidates += added
        return added

    def expected_seconds(self, task: Task) -> float | None:
        """Judge a task by the last one like it, or return None if there was none."""
        measured = self._ledger(task.setup).seconds_per_tree
        per_tree = measured or self._seconds_per_tree.get(_kind(task.setup))
        return per_tree * _trees_to_grow(task.candidates) if per_tree else None

    def _ledger(self, setup: Setup) -> _Ledger:
        return self._ledgers.get(setup.key) or self._ledgers.setdefault(setup.key, _Ledger(setup))

    def _resume(self, strand: _Strand, value: Any) -> None:
        try:
            wanted = strand.steps.send(value)
        except StopIteration as stop:
            self._finish(strand, stop.value)
            return
        if isinstance(wanted, Request):
            self._request(strand, wanted)
            return
        strand.missing, strand.returned = len(wanted), [None] * len(wanted)
        self._ready += [(_Strand(steps, strand, at), None) for at, steps in enumerate(wanted)]
        if not wanted:
            self._ready.append((strand, []))

    def _finish(self, strand: _Strand, value: Any) -> None:
        parent = strand.parent
        if parent is None:
            self.done, self.returned = True, value
            return
        parent.returned[strand.place] = value
        parent.missing -= 1
        if not parent.missing:
            self._ready.append((parent, parent.returned))

    def _request(self, strand: _Strand, request: Request) -> None:
        ledger = self._ledger(request.setup)
        strand.request, strand.missing = request, 0
        for candidate in request.candidates:
            if candidate in ledger.known:
                self.cache_hits += 1
                continue
            strand.missing += 1
            if candidate in ledger.waiting:
                self.cache_hits += 1
                ledger.waiting[candidate].append(strand)
            else:
                ledger.waiting[candidate] = [strand]
                ledger.unsent.setdefault(candidate.subset, []).append(candidate)
        if ledger.unsent:
            self._backlog[request.setup.key] = ledger
        if not strand.missing:
            self._answer(strand, ledger)

    def _answer(self, strand: _Strand, ledger: _Ledger) -> None:
        assert strand.request is not None
        self._ready.append((strand, [ledger.known[c] for c in strand.request.candidates]))

    def _batch_size(self, ledger: _Ledger, idle_slots: int, seconds: float) -> int:
        available = len(ledger.unsent)
        each = self.expected_seconds(Task(ledger.setup, tuple(next(iter(ledger.unsent.values())))))
        fewest = _FEWEST_STEPS_FROM_BASE if "base" in ledger.setup.options else 1
        if not seconds or not each:
            return min(available, max(fewest, _UNMEASURED_SUBSETS) if seconds else 1)
        if idle_slots > len(self._backlog):
            fair_share = each * self.unsent / idle_slots
            seconds = min(seconds, max(fair_share, _SHORTEST_SECONDS))
        # Even parts: a small remainder would share too few nodes to be quick.
        parts = max(round(each * available / seconds), -(-available // _MOST_SUBSETS))
        return min(available, max(fewest, -(-available // parts)))


def _kind(setup: Setup) -> tuple[str, ...]:
    """Setups of one kind cost about the same."""
    return setup.model.label, setup.output, setup.split.kind


def _trees_to_grow(candidates: Sequence[Candidate]) -> int:
    largest: dict[Subset, int] = {}
    for subset, trees in candidates:
        if trees > largest.get(subset, 0):
            largest[subset] = trees
    return sum(largest.values())
