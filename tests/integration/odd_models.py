"""Models that are slow, crash or hang. `Stack` installs them as any plugin would be."""

import os
import signal
import threading
import time
import traceback
from pathlib import Path

import numpy as np

from consift.data.subsets import members
from consift.errors import InputError
from consift.models.base import Importances, Model, Predictions
from consift.models.forests import EXTRA_TREES

BRAKE_SECONDS = 0.04


class Disturbed(Model):
    """Extra trees, after a disturbance."""

    def __init__(self, disturb):
        self._disturb = disturb

    def predict(self, problem, candidates):
        self._disturb(problem, candidates)
        return EXTRA_TREES.predict(problem, candidates)

    def importances(self, problem, candidate):
        return EXTRA_TREES.importances(problem, candidate)


def _brake(_, candidates):
    for _ in candidates:
        if Path(os.environ["BRAKE_FILE"]).is_file():
            time.sleep(BRAKE_SECONDS)


def _on_x3_alone(act):
    def disturb(problem, candidates):
        if any(problem.dataset.names(candidate.subset) == ["x3"] for candidate in candidates):
            act()

    return Disturbed(disturb)


def _raise():
    raise RuntimeError("the licence server is down")


class Sleeping(Model):
    """Takes `params["seconds"]` per candidate and next to no CPU.

    Its error falls with each of every 16th feature, so searches take their usual course.
    """

    def predict(self, problem, candidates):
        subsets = [candidate.subset for candidate in candidates]
        time.sleep(problem.model.params.get("seconds", 0) * len(set(subsets)))
        useful = sum(1 << at for at in range(0, len(problem.dataset.features), 16))
        errors = [
            2.0 * (useful & ~subset).bit_count()
            + 0.05 * subset.bit_count()
            + hash((subset, problem.seed)) % 100 / 1e4
            for subset in subsets
        ]
        actual = problem.dataset.y[problem.held_out].T
        return Predictions(actual + np.array(errors)[:, None, None], {})

    def importances(self, problem, candidate):
        time.sleep(problem.model.params.get("seconds", 0))
        weights = np.zeros(problem.dataset.x.shape[1])
        weights[members(candidate.subset)] = 1.0
        weights[::16] *= 10
        return Importances(weights, weights)


class SlowToCheck(Sleeping):
    """Its submission takes as long as the brake is on."""

    def check(self, model, dataset):
        _work_while_braked()


class Greedy(Sleeping):
    """Within a job's study it takes `params["megabytes"]`, then hangs or kills its process."""

    def check(self, model, dataset):
        if any(frame.name == "_begin" for frame in traceback.extract_stack()):
            taken = np.ones(model.params.get("megabytes", 0) * 1_000_000, np.uint8)
            if model.params.get("deadly"):
                os.kill(os.getpid(), signal.SIGKILL)
            while taken is not None:
                time.sleep(1)


class SlowToFit(Disturbed):
    """Its final model takes as long as the brake is on. Each fit notes its process."""

    def fit(self, problem, candidate, once=False):
        _work_while_braked()
        return EXTRA_TREES.fit(problem, candidate)


def count(result, key, slowly=False):
    """A query."""
    if slowly:
        _work_while_braked()
    if key not in result.document:
        raise InputError(f"There is no {key}.", "key")
    return len(result[key])


def _work_while_braked():
    brake = Path(os.environ["BRAKE_FILE"])
    with brake.with_name("work").open("a") as notes:
        print(os.getpid(), file=notes)
    while brake.is_file():
        time.sleep(BRAKE_SECONDS)


STUCK = Disturbed(lambda *_: _work_while_braked())
GREEDY = Greedy()
SLOW_TO_FIT = SlowToFit(lambda *_: None)
BRAKED = Disturbed(_brake)
CRASHING = _on_x3_alone(lambda: os.kill(os.getpid(), signal.SIGKILL))
HANGING = _on_x3_alone(threading.Event().wait)
RAISING = _on_x3_alone(_raise)
SLEEPING = Sleeping()
SLOW_TO_CHECK = SlowToCheck()
