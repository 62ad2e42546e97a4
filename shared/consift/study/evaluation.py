"""Evaluation: a pure function from a dataset and a task to outcomes."""

import time

import numpy as np

from consift.data.dataset import Dataset
from consift.study.outputs import scores
from consift.study.tasks import Answer, Outcome, Task

# Bounds the predictions held at once, so that a large batch takes no more memory than a small one.
_CELLS_AT_ONCE = 2_000_000

# glibc hands freed memory back unless it has seen a larger block freed (see M_MMAP_THRESHOLD in
# mallopt(3)). Mapping each fit's arrays afresh then takes up to twice as long as the fit.
np.empty(2**24, np.uint8)


def evaluate(dataset: Dataset, task: Task) -> Answer:
    cpu_started, started = time.thread_time(), time.perf_counter()
    compute = task.setup.output.compute if task.setup.output else scores
    step = max(1, _CELLS_AT_ONCE // dataset.y.size)
    outcomes: list[Outcome] = []
    for start in range(0, len(task.candidates), step):
        outcomes += compute(dataset, Task(task.setup, task.candidates[start : start + step]))
    return Answer(outcomes, time.thread_time() - cpu_started, time.perf_counter() - started)
