"""Evaluation: a pure function from a dataset and a task to outcomes."""

import time
from collections.abc import Callable

import numpy as np

from consift.data.dataset import Dataset
from consift.inspection import effect_outputs
from consift.selection.screening import screening_output
from consift.study import final, link_predictions, outputs
from consift.study.tasks import Answer, Outcome, Output, Task

OUTPUTS: dict[Output, Callable[[Dataset, Task], list[Outcome]]] = {
    "score": outputs.scores,
    "summary": outputs.summaries,
    "predictions": outputs.predictions,
    "importances": outputs.importances,
    "screening": screening_output.screening,
    "probe": final.probes,
    "local_effects": effect_outputs.probes_and_local_effects,
    "effects": effect_outputs.curves,
    "likeness": effect_outputs.likenesses,
    "links": link_predictions.predictions_by_link,
}

# Bounds the predictions held at once, so that a large batch takes no more memory than a small one.
_CELLS_AT_ONCE = 2_000_000

# glibc hands freed memory back unless it has seen a larger block freed (see M_MMAP_THRESHOLD in
# mallopt(3)). Mapping each fit's arrays afresh then takes up to twice as long as the fit.
np.empty(2**24, np.uint8)


def evaluate(dataset: Dataset, task: Task) -> Answer:
    cpu_started, started = time.thread_time(), time.perf_counter()
    output = OUTPUTS[task.setup.output]
    step = max(1, _CELLS_AT_ONCE // dataset.y.size)
    outcomes: list[Outcome] = []
    for start in range(0, len(task.candidates), step):
        outcomes += output(dataset, Task(task.setup, task.candidates[start : start + step]))
    return Answer(outcomes, time.thread_time() - cpu_started, time.perf_counter() - started)
