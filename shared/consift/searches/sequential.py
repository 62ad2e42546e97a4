"""Forward and backward selection, one feature at a time, plain or floating (Pudil et al. 1994)."""

import math

from consift.data.subsets import Subset, has, members, size_besides
from consift.searches.base import Effort, Run, Search, improves
from consift.spec.method import Method
from consift.study.steps import Steps

# For the progress bar: the steps that a forward search takes, and those after a head start.
_USUAL_STEPS, _USUAL_ADDITIONS = 12, 5
_UNSHARED_COLUMNS_OF_A_REMOVAL = 4


class _Walk:
    """A subset that moves by one feature at a time, and the best that it found of each size."""

    def __init__(self, run: Run, start: Subset, loss: float, naive_loss: float) -> None:
        self.run, self.subset, self.loss = run, start, loss
        self.best = {self.size: (loss, start)}
        self._naive_loss = naive_loss

    @property
    def size(self) -> int:
        return size_besides(self.subset, self.run.keep)

    def options(self, adding: bool) -> list[int]:
        side = self.run.among & ~self.subset if adding else self.subset
        return members(side & ~self.run.keep)

    def gains(self, loss: float, over: float) -> bool:
        return improves(loss, over, self._naive_loss)

    def move(self, feature: int, loss: float) -> None:
        self.subset ^= 1 << feature
        self.loss = loss
        if self.size not in self.best or loss < self.best[self.size][0]:
            self.best[self.size] = loss, self.subset
        change = "added" if has(self.subset, feature) else "removed"
        self.run.note(self.subset, loss, **{change: self.run.dataset.features[feature].name})
        self.settle()

    def float_back(self, adding: bool, last_moved: int) -> Steps[None]:
        """Step the other way for as long as that beats the best known subset of that size."""
        while features := [f for f in self.options(adding) if f != last_moved]:
            feature, loss = yield from self.run.best_step(self.subset, features)
            best_known, _ = self.best.get(self.size + (1 if adding else -1), (self.loss, 0))
            if not self.gains(loss, best_known):
                return
            self.move(feature, loss)

    def settle(self) -> None:
        """Select the best subset so far that is within the limit; the smaller wins a tie."""
        run, limit = self.run, self.run.limit
        sizes = [size for size in sorted(self.best) if size <= limit] or [min(self.best)]
        run.loss, run.selected = self.best[sizes[0]]
        for size in sizes[1:]:
            if self.gains(self.best[size][0], run.loss):
                run.loss, run.selected = self.best[size]


def _start(run: Run, subset: Subset) -> Steps[_Walk]:
    loss, naive_loss = yield from run.losses([subset, 0])
    walk = _Walk(run, subset, loss, naive_loss)
    walk.settle()
    return walk


def forward(run: Run) -> Steps[None]:
    """Add the best feature until none improves the score.

    The first feature always enters: a fully grown forest on one noisy feature often does worse
    than the mean, though two or three together do far better.
    """
    walk = yield from _start(run, run.start | run.keep)
    first_size, usual_steps = walk.size, _usual_steps(run.method)
    while walk.size < run.limit:
        feature, loss = yield from run.best_step(walk.subset, walk.options(adding=True))
        if math.isinf(loss) and not walk.size:
            raise run.failed(run.failures.most_common(1)[0][0])
        if walk.subset and not walk.gains(loss, walk.loss):
            return
        walk.move(feature, loss)
        if run.method.floating and walk.size > 2:
            yield from walk.float_back(adding=False, last_moved=feature)
        run.fraction = max(walk.size - first_size, 0) / max(usual_steps, walk.size - first_size + 2)


def backward(run: Run) -> Steps[None]:
    """Remove the least useful feature until none is left, and select the best subset on the way.

    Stopping at the first loss would stop on noise, with most features still in.
    """
    walk = yield from _start(run, run.among)
    n_free = walk.size
    while walk.size:
        feature, loss = yield from run.best_step(walk.subset, walk.options(adding=False))
        walk.move(feature, loss)
        if run.method.floating and walk.size < n_free - 2:
            yield from walk.float_back(adding=True, last_moved=feature)
        run.fraction = 1 - (walk.size / n_free) ** 2


def _usual_steps(method: Method) -> int:
    return method.limit(_USUAL_STEPS if method.start == "empty" else _USUAL_ADDITIONS)


def _forward_effort(method: Method, n_free: int) -> Effort:
    return Effort(n_free * min(_usual_steps(method), n_free), 1)


def _backward_effort(method: Method, n_free: int) -> Effort:
    return Effort(n_free * n_free / (1 if method.floating else 2), _UNSHARED_COLUMNS_OF_A_REMOVAL)


FORWARD = Search(forward, _forward_effort)
BACKWARD = Search(backward, _backward_effort)
