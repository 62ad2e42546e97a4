"""Runs study code: answers its requests from the cache, and packs the rest into tasks."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from cachetools import LRUCache

from consift.models.base import Candidate
from consift.study.outcome_cache import Key, OutcomeCache, key_of, size_of
from consift.study.steps import Request, Steps
from consift.study.tasks import Answer, Setup, Task

TASK_SECONDS = 0.25
"""A message costs a millisecond or two, so this much work in each makes that under 1%."""

_SHORTEST_SECONDS = 0.02
_MOST_SUBSETS = 2000
_FEWEST_STEPS_FROM_BASE = 64  # these share one factorisation, which is most of their cost
_SAMPLED_REQUESTS = 32
_MOST_COSTS = 10_000
# To carry and store, so that long answers to quick tasks go a few at a time.
_SECONDS_PER_VALUE = 1e-6
# With this many subsets unsent no more study code runs, so a large job's runs take turns in memory.
_ENOUGH_UNSENT = 20_000


@dataclass(eq=False, slots=True)
class _Coroutine:
    """One generator, and what it is waiting for."""

    steps: Steps[Any]
    parent: "_Coroutine | None" = None
    place: int = 0
    candidates: Sequence[Candidate] = ()
    received: list[Any] | None = None
    """An outcome for each candidate, or what each child returned."""
    missing: int = 0


@dataclass(eq=False, slots=True)
class _Unsent:
    """What is left to send of one request. Its subsets are alike, so no task mixes two requests."""

    setup: Setup
    kind: Hashable
    budgets: dict[Key, list[int]] = field(default_factory=dict)
    """By subset, with those that later requests added: a small forest is a part of a large one."""


@dataclass(eq=False, slots=True)
class _Wanted:
    """What is wanted under one setup. It points to candidates, as a wide table's are large."""

    waiting: dict[tuple[Key, int], list[tuple[_Coroutine, int]]] = field(default_factory=dict)
    unsent: dict[Key, _Unsent] = field(default_factory=dict)


class Scheduler:
    """Does no I/O and keeps no time: call `take` for work and `deliver` with its answer.

    What the steps return does not depend on how work is batched or in which order it comes back.
    """

    def __init__(self, steps: Steps[Any]) -> None:
        self.done = False
        self.returned: Any = None
        self.candidates = 0
        """Subsets evaluated. One that was raced, or scored at several budgets, counts once."""
        self.unsent = 0
        """How many subsets wait to be taken."""
        self.cache_hits = 0
        self.cpu_seconds = 0.0
        self._cache = OutcomeCache()
        self._wanted: dict[str, _Wanted] = {}
        self._backlog: dict[_Unsent, None] = {}  # an ordered set
        self._seconds_per_budget: LRUCache[Hashable, float] = LRUCache(_MOST_COSTS)
        # A stack, so that runs that have begun end before others begin.
        self._ready = [_Coroutine(steps)]

    def advance(self) -> None:
        """Run the steps until they wait, or there is enough work. `take` does this too."""
        while self._ready and self.unsent < _ENOUGH_UNSENT:
            self._resume(self._ready.pop())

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
            unsent = next(iter(self._backlog))
            each = self._seconds_each(unsent)
            if each is None:
                return (tasks, total) if tasks else ([self._take(share)], seconds)
            cost = each * self._batch_size(unsent, share)
            if tasks and total + cost / 2 >= share:
                break
            tasks.append(self._take(share))
            total += cost
        return tasks, total

    def deliver(self, task: Task, answer: Answer) -> int:
        """Record an answer and return how many candidates it added.

        The task may be part of one that was taken, a repeat, or from an earlier life of this
        study: delivering a journal in its order is all that recovery needs.
        """
        setup = task.setup.key
        keys = [(key_of(subset), budget) for subset, budget in task.candidates]
        found = dict(zip(keys, answer.outcomes, strict=True))
        while self._ready and not self._has_asked(setup, *keys[0]):
            self._resume(self._ready.pop())
        awaited = False
        if wanted := self._wanted.get(setup):
            for key in keys:
                for coroutine, place in wanted.waiting.pop(key, ()):
                    self._receive(coroutine, place, found[key])
                    awaited = True
                self._drop_answered(wanted, *key)
            if not wanted.waiting:
                del self._wanted[setup]
        carrying = _SECONDS_PER_VALUE * size_of(answer.outcomes[0]) * len(keys)
        per_budget = max(answer.seconds, carrying) / _total_budget(keys)
        kind = _kind(task.setup, task.candidates[0])
        self._seconds_per_budget[kind] = self._seconds_per_budget[setup, kind] = per_budget
        added = self._cache.add(setup, found)
        self.candidates += added
        self.cpu_seconds += answer.cpu_seconds if awaited or added else 0.0
        return added

    def unseen(self, task: Task) -> int:
        """Return how many candidates the answer to a task would add."""
        return self._cache.unseen(task.setup.key, {key_of(c.subset) for c in task.candidates})

    def _has_asked(self, setup: str, subset: Key, budget: int) -> bool:
        is_awaited = setup in self._wanted and (subset, budget) in self._wanted[setup].waiting
        return is_awaited or self._cache.get(setup, subset, budget) is not None

    def _drop_answered(self, wanted: _Wanted, subset: Key, budget: int) -> None:
        """A journal answers what was never taken."""
        if (unsent := wanted.unsent.get(subset)) and budget in unsent.budgets[subset]:
            unsent.budgets[subset].remove(budget)
            if not unsent.budgets[subset]:
                self._pop_budgets(wanted, subset)

    def _pop_budgets(self, wanted: _Wanted, subset: Key) -> list[int]:
        unsent = wanted.unsent.pop(subset)
        self.unsent -= 1
        if len(unsent.budgets) == 1:
            del self._backlog[unsent]
        return unsent.budgets.pop(subset)

    def _resume(self, coroutine: _Coroutine) -> None:
        received, coroutine.received, coroutine.candidates = coroutine.received, None, ()
        try:
            wanted = coroutine.steps.send(received)
        except StopIteration as stop:
            if coroutine.parent is None:
                self.done, self.returned = True, stop.value
            else:
                self._receive(coroutine.parent, coroutine.place, stop.value)
            return
        coroutine.missing = len(wanted.candidates if isinstance(wanted, Request) else wanted)
        coroutine.received = [None] * coroutine.missing
        if not coroutine.missing:
            self._ready.append(coroutine)
        elif isinstance(wanted, Request):
            self._request(coroutine, *wanted)
        else:
            children = [_Coroutine(steps, coroutine, at) for at, steps in enumerate(wanted)]
            self._ready += reversed(children)

    def _receive(self, coroutine: _Coroutine, place: int, value: Any) -> None:
        assert coroutine.received is not None
        coroutine.received[place] = value
        coroutine.missing -= 1
        if not coroutine.missing:
            self._ready.append(coroutine)

    def _request(self, asking: _Coroutine, setup: Setup, candidates: Sequence[Candidate]) -> None:
        asking.candidates = candidates
        wanted = self._wanted.get(setup.key) or _Wanted()
        unsent = _Unsent(setup, _kind(setup, candidates[0]))
        for place, (subset, budget) in enumerate(candidates):
            key = key_of(subset)
            if (outcome := self._cache.get(setup.key, key, budget)) is not None:
                self.cache_hits += 1
                self._receive(asking, place, outcome)
            elif others := wanted.waiting.get((key, budget)):
                self.cache_hits += 1
                others.append((asking, place))
            else:
                wanted.waiting[key, budget] = [(asking, place)]
                wanted.unsent.setdefault(key, unsent).budgets.setdefault(key, []).append(budget)
        if wanted.waiting:
            self._wanted[setup.key] = wanted
        if unsent.budgets:
            self.unsent += len(unsent.budgets)
            self._backlog[unsent] = None

    def _share(self, places: int, seconds: float, under_way: float) -> float:
        """Return the seconds of work for one place: no more than leaves some for the others."""
        sample = list(islice(self._backlog, _SAMPLED_REQUESTS))
        work = sum((self._seconds_each(each) or seconds) * len(each.budgets) for each in sample)
        work *= len(self._backlog) / max(len(sample), 1)
        return min(seconds, max((work + under_way) / places, _SHORTEST_SECONDS))

    def _batch_size(self, unsent: _Unsent, seconds: float) -> int:
        available, each = len(unsent.budgets), self._seconds_each(unsent)
        fewest = _FEWEST_STEPS_FROM_BASE if unsent.setup.base is not None else 1
        if not seconds or not each:
            return min(available, fewest if seconds else 1)
        # Even parts: a small remainder would share too few nodes to be quick.
        parts = max(round(each * available / seconds), -(-available // _MOST_SUBSETS))
        return min(available, max(fewest, -(-available // parts)))

    def _take(self, seconds: float) -> Task:
        unsent = next(iter(self._backlog))
        wanted, candidates = self._wanted[unsent.setup.key], []
        for subset in list(islice(unsent.budgets, self._batch_size(unsent, seconds))):
            for budget in self._pop_budgets(wanted, subset):
                coroutine, place = wanted.waiting[subset, budget][0]
                candidates.append(coroutine.candidates[place])
        return Task(unsent.setup, tuple(candidates))

    def _seconds_each(self, unsent: _Unsent) -> float | None:
        """Judge the next subset by the last one like it, or return None if there was none."""
        known = self._seconds_per_budget
        per_budget = known.get((unsent.setup.key, unsent.kind)) or known.get(unsent.kind)
        return per_budget and per_budget * max(1, *next(iter(unsent.budgets.values())))


def _kind(setup: Setup, candidate: Candidate) -> Hashable:
    """Candidates of one kind cost about the same. Their sizes are within a factor of four.

    The empty subset is a kind of its own, as no model is fitted for it.
    """
    size = (candidate.subset.bit_count().bit_length() + 1) // 2
    output = type(setup.output).__name__
    return setup.model.label, output, setup.split.kind, setup.base is None, size


def _total_budget(candidates: list[tuple[Key, int]]) -> int:
    largest: dict[Key, int] = {}
    for subset, budget in candidates:
        largest[subset] = max(largest.get(subset, 1), budget)
    return sum(largest.values())
