"""Runs study code: answers its requests from the cache, and packs the rest into tasks."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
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
_SAMPLED_QUEUES = 32
_FEWEST_STEPS_FROM_BASE = 64  # these share one factorisation, which is most of their cost


@dataclass(eq=False)
class _Coroutine:
    """One generator, and what it is waiting for."""

    steps: Steps[Any]
    parent: "_Coroutine | None" = None
    place: int = 0
    missing: int = 0
    returned: list[Any] = field(default_factory=list)
    request: Request | None = None


@dataclass(eq=False)
class _Queue:
    """All that is known or wanted under one setup."""

    setup: Setup
    known: dict[Candidate, Outcome] = field(default_factory=dict)
    waiting: dict[Candidate, list[_Coroutine]] = field(default_factory=dict)
    unsent: dict[Subset, list[Candidate]] = field(default_factory=dict)
    """By subset, as its budgets travel together: a small forest is a prefix of a large one."""
    evaluated: set[Subset] = field(default_factory=set)
    seconds_per_budget: float | None = None


class Scheduler:
    """Does no I/O and keeps no time: call `take` for work and `deliver` with its answer.

    What the steps return does not depend on how work is batched or in which order it comes back.
    """

    def __init__(self, steps: Steps[Any]) -> None:
        self.done = False
        self.returned: Any = None
        self.candidates = 0
        """Subsets evaluated. One that was raced, or scored at several budgets, counts once."""
        self.cache_hits = 0
        self.cpu_seconds = 0.0
        self._queues: dict[str, _Queue] = {}
        self._backlog: dict[str, _Queue] = {}
        self._seconds_per_budget: dict[tuple[str, ...], float] = {}
        self._ready: deque[tuple[_Coroutine, Any]] = deque([(_Coroutine(steps), None)])

    @property
    def unsent(self) -> int:
        """How many subsets wait to be taken."""
        return sum(len(queue.unsent) for queue in self._backlog.values())

    def advance(self) -> None:
        """Run the steps as far as known outcomes allow. `take` does this too."""
        while self._ready:
            self._resume(*self._ready.popleft())

    def take(self, places: int = 1, seconds: float = TASK_SECONDS) -> Task | None:
        """Return about `seconds` of work, or None if all that can be done now is under way.

        Tasks get smaller when there is too little work to fill `places`. With `seconds` 0 each
        subset travels alone.
        """
        self.advance()
        return self._take(self._share(places, seconds, 0.0)) if self._backlog else None

    def pack(self, places: int, seconds: float, under_way: float = 0.0) -> tuple[list[Task], float]:
        """Like `take`, but fill the time with several tasks if need be, and say how long they take.

        `under_way` is the seconds of work that other places hold. A task of unknown cost goes
        alone, and counts as `seconds`.
        """
        self.advance()
        share, tasks, total = self._share(places, seconds, under_way), list[Task](), 0.0
        while self._backlog:
            queue = next(iter(self._backlog.values()))
            each = self._seconds_each(queue)
            if each is None:
                return (tasks, total) if tasks else ([self._take(share)], seconds)
            cost = each * self._batch_size(queue, share)
            if tasks and total + cost / 2 >= share:
                break
            tasks.append(self._take(share))
            total += cost
        return tasks, total

    def deliver(self, task: Task, answer: Answer) -> int:
        """Record an answer and return how many candidates it added.

        The task may be part of one that was taken, a repeat, or from an earlier life of this
        study: delivering a journal before the first `take` is all that recovery needs.
        """
        queue = self._queue(task.setup)
        before = len(queue.evaluated)
        fresh = False
        for candidate, outcome in zip(task.candidates, answer.outcomes, strict=True):
            if candidate in queue.known:
                continue
            fresh = True
            queue.known[candidate] = outcome
            queue.evaluated.add(candidate.subset)
            for coroutine in queue.waiting.pop(candidate, ()):
                coroutine.missing -= 1
                if not coroutine.missing:
                    self._answer(coroutine, queue)
        if fresh:
            self.cpu_seconds += answer.cpu_seconds
            queue.seconds_per_budget = answer.seconds / _total_budget(task.candidates)
            self._seconds_per_budget[_kind(task.setup)] = queue.seconds_per_budget
        added = len(queue.evaluated) - before
        self.candidates += added
        return added

    def _queue(self, setup: Setup) -> _Queue:
        return self._queues.get(setup.key) or self._queues.setdefault(setup.key, _Queue(setup))

    def _resume(self, coroutine: _Coroutine, value: Any) -> None:
        try:
            wanted = coroutine.steps.send(value)
        except StopIteration as stop:
            self._finish(coroutine, stop.value)
            return
        if isinstance(wanted, Request):
            self._request(coroutine, wanted)
            return
        coroutine.missing, coroutine.returned = len(wanted), [None] * len(wanted)
        self._ready += [(_Coroutine(steps, coroutine, at), None) for at, steps in enumerate(wanted)]
        if not wanted:
            self._ready.append((coroutine, []))

    def _finish(self, coroutine: _Coroutine, value: Any) -> None:
        parent = coroutine.parent
        if parent is None:
            self.done, self.returned = True, value
            return
        parent.returned[coroutine.place] = value
        parent.missing -= 1
        if not parent.missing:
            self._ready.append((parent, parent.returned))

    def _request(self, coroutine: _Coroutine, request: Request) -> None:
        queue = self._queue(request.setup)
        coroutine.request, coroutine.missing = request, 0
        for candidate in request.candidates:
            if candidate in queue.known:
                self.cache_hits += 1
                continue
            coroutine.missing += 1
            if candidate in queue.waiting:
                self.cache_hits += 1
                queue.waiting[candidate].append(coroutine)
            else:
                queue.waiting[candidate] = [coroutine]
                queue.unsent.setdefault(candidate.subset, []).append(candidate)
        if queue.unsent:
            self._backlog[request.setup.key] = queue
        if not coroutine.missing:
            self._answer(coroutine, queue)

    def _answer(self, coroutine: _Coroutine, queue: _Queue) -> None:
        assert coroutine.request is not None
        self._ready.append((coroutine, [queue.known[c] for c in coroutine.request.candidates]))

    def _share(self, places: int, seconds: float, under_way: float) -> float:
        """Return the seconds of work for one place: no more than leaves some for the others."""
        sample = list(islice(self._backlog.values(), _SAMPLED_QUEUES))
        work = sum((self._seconds_each(q) or seconds) * len(q.unsent) for q in sample)
        work *= len(self._backlog) / max(len(sample), 1)
        return min(seconds, max((work + under_way) / places, _SHORTEST_SECONDS))

    def _batch_size(self, queue: _Queue, seconds: float) -> int:
        available, each = len(queue.unsent), self._seconds_each(queue)
        fewest = _FEWEST_STEPS_FROM_BASE if "base" in queue.setup.options else 1
        if not seconds or not each:
            return min(available, max(fewest, _UNMEASURED_SUBSETS) if seconds else 1)
        # Even parts: a small remainder would share too few nodes to be quick.
        parts = max(round(each * available / seconds), -(-available // _MOST_SUBSETS))
        return min(available, max(fewest, -(-available // parts)))

    def _take(self, seconds: float) -> Task:
        key, queue = next(iter(self._backlog.items()))
        subsets = list(islice(queue.unsent, self._batch_size(queue, seconds)))
        candidates = tuple(c for subset in subsets for c in queue.unsent.pop(subset))
        if not queue.unsent:
            del self._backlog[key]
        return Task(queue.setup, candidates)

    def _seconds_each(self, queue: _Queue) -> float | None:
        """Judge the next subset by the last one like it, or return None if there was none."""
        per_budget = queue.seconds_per_budget or self._seconds_per_budget.get(_kind(queue.setup))
        return per_budget and per_budget * _total_budget(next(iter(queue.unsent.values())))


def _kind(setup: Setup) -> tuple[str, ...]:
    """Setups of one kind cost about the same."""
    return setup.model.label, setup.output, setup.split.kind


def _total_budget(candidates: Sequence[Candidate]) -> int:
    largest: dict[Subset, int] = {}
    for subset, budget in candidates:
        if budget > largest.get(subset, 0):
            largest[subset] = budget
    return sum(largest.values())
