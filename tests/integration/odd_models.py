"""Models that are slow, crash or hang. `Stack` installs them as any plugin would be."""

import os
import signal
import threading
import time
from pathlib import Path

import numpy as np

from consift.data.subsets import members
from consift.models.base import Importances, Model, Predictions
from consift.models.forests import EXTRA_TREES

BRAKE_SECONDS = 0.02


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
        while Path(os.environ["BRAKE_FILE"]).is_file():
            time.sleep(BRAKE_SECONDS)


BRAKED = Disturbed(_brake)
CRASHING = _on_x3_alone(lambda: os.kill(os.getpid(), signal.SIGKILL))
HANGING = _on_x3_alone(threading.Event().wait)
RAISING = _on_x3_alone(_raise)
SLEEPING = Sleeping()
SLOW_TO_CHECK = SlowToCheck()
