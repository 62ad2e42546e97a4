"""How busy a default job keeps many slots, by replaying it on a simulated clock.

The job first runs here, and each candidate is timed. Its study is then driven as the coordinator
drives it, and each answer arrives after the measured time. The study's own time, and that of
passing on its messages, hold up every slot that waits for them.
"""

import heapq
import itertools
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.timing import arguments, header, row
from consift.data.dataset import Dataset
from consift.data.preparation.prepare import prepare
from consift.job import Study
from consift.models.forest import warm_up
from consift.simulation import dissolution_table
from consift.spec.given import parse_spec
from consift.study.evaluation import evaluate
from consift.study.scheduler import TASK_SECONDS
from consift.study.tasks import Answer, Task
from consift_services.coordinator.dispatcher import PLACES_PER_SLOT

MESSAGE_SECONDS = 1 / 1700
"""Of the coordinator's CPU, as `benchmarks.cluster ceiling` measures it."""
TRAVEL_SECONDS = 0.002


@dataclass
class Measured:
    """The outcome and the cost of each candidate."""

    dataset: Dataset
    known: dict = field(default_factory=dict)

    def answer(self, task: Task) -> Answer:
        keys = [(task.setup.key, candidate) for candidate in task.candidates]
        if any(key not in self.known for key in keys):
            found = evaluate(self.dataset, task)
            for key, outcome in zip(keys, found.outcomes, strict=True):
                self.known[key] = outcome, found.cpu_seconds / len(keys)
        outcomes, costs = zip(*(self.known[key] for key in keys), strict=True)
        return Answer(list(outcomes), sum(costs), sum(costs))


class Times(NamedTuple):
    clock: float
    slots: float
    coordinator: float


def replay(study: Study, measured: Measured, slots: int) -> Times:
    places, free_at, numbers = slots * PLACES_PER_SLOT, [0.0] * slots, itertools.count()
    under_way, answered, now, busy, own = [], [], 0.0, 0.0, 0.0
    while True:
        started, packed = time.thread_time(), []
        for task, answer in answered:
            study.deliver(task, answer)
        expected = sum(seconds for _, _, seconds, _ in under_way)
        while len(under_way) + len(packed) < places:
            tasks, seconds = study.pack(places, TASK_SECONDS, expected)
            if not tasks:
                break
            packed.append((tasks, seconds))
            expected += seconds
        spent = time.thread_time() - started
        now, own = now + spent, own + spent + len(packed) * MESSAGE_SECONDS
        for tasks, seconds in packed:
            answers = [(task, measured.answer(task)) for task in tasks]
            cost = sum(answer.seconds for _, answer in answers)
            now, busy = now + MESSAGE_SECONDS, busy + cost
            ends = max(heapq.heappop(free_at), now + TRAVEL_SECONDS) + cost
            heapq.heappush(free_at, ends)
            heapq.heappush(under_way, (ends + TRAVEL_SECONDS, next(numbers), seconds, answers))
        if study.done:
            return Times(now, busy, own)
        arrives, _, _, answered = heapq.heappop(under_way)
        now = max(now, arrives)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[658, 6580])
    options = parser.parse_args()
    warm_up()
    header("Rows", "Slots", "Seconds", "Of those, the study and its messages", "Slots busy (80%)")
    for rows in options.rows:
        table, truth = dissolution_table(rows, seed=711)
        dataset, spec = prepare(table, parse_spec(truth["spec"]))
        measured = Measured(dataset)
        for slots in (1, 4, 8, 16, 64, 1000):
            study = Study(dataset, spec)
            with threadpool_limits(1):
                times = replay(study, measured, slots)
            seconds = f"{times.clock:.2f}", f"{times.coordinator:.2f}"
            row(f"{rows:,}", slots, *seconds, f"{times.slots / slots / times.clock:.0%}")


if __name__ == "__main__":
    main()
