"""How well a job uses many slots, by replaying it on a simulated clock.

python -m benchmarks.slots [--preset paper] [--rows N] [--slots N ...] [--costs FILE]

The job first runs here, and each candidate is timed. Its study is then driven as the coordinator
drives it, and each answer arrives after the measured time. The study's CPU time is measured as it
runs. It, the coordinator and each slot do one thing at a time.
"""

import gc
import heapq
import itertools
import pickle
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.timing import arguments, header, row
from consift.data.dataset import Dataset
from consift.data.preparation.prepare import prepare
from consift.job import Study
from consift.models.kernels import warm_up
from consift.service.messages import decode_answers, encode
from consift.service.progress import TimeLeft
from consift.simulation import dissolution_table
from consift.spec.given import parse_spec
from consift.study.evaluation import evaluate
from consift.study.scheduler import TASK_SECONDS
from consift.study.tasks import Answer, Task
from consift_services.coordinator.flows import PLACES_PER_SLOT

MESSAGE_SECONDS = 1 / 2800
"""Of the coordinator's CPU, as `benchmarks.cluster ceiling` measures it."""
TRAVEL_SECONDS = 0.002
SAVE_SECONDS = 0.25


@dataclass
class Measured:
    """The outcome and the cost of each candidate."""

    dataset: Dataset
    known: dict

    def answer(self, task: Task) -> Answer:
        keys = [(task.setup.key, candidate) for candidate in task.candidates]
        if any(key not in self.known for key in keys):
            answer = evaluate(self.dataset, task)
            for key, outcome in zip(keys, answer.outcomes, strict=True):
                self.known[key] = outcome, answer.cpu_seconds / len(keys)
        outcomes, costs = zip(*(self.known[key] for key in keys), strict=True)
        return Answer(list(outcomes), sum(costs), sum(costs))


class Replay(NamedTuple):
    clock: float
    slot_seconds: float
    study_seconds: float
    messages: int
    readings: list[tuple[float, float]]
    """The clock and the fraction done, as often as the service saves them."""


def replay(study: Study, measured: Measured, slots: int) -> Replay:
    places, free_at, numbers = slots * PLACES_PER_SLOT, [0.0] * slots, itertools.count()
    under_way, arrived, readings = [], [], [(0.0, 0.0)]
    now = relayed_at = busy = spent = expected = 0.0

    def timed(work, *given):
        nonlocal now, spent
        started = time.thread_time()
        result = work(*given)
        seconds = time.thread_time() - started
        now, spent = now + seconds, spent + seconds
        return result

    def deliver(tasks, text):
        for task, answer in zip(tasks, decode_answers(text), strict=True):
            study.deliver(task, answer)

    def pack():
        tasks, seconds = study.pack(places, TASK_SECONDS, expected)
        encode(tasks), sum(map(study.unseen, tasks))
        return tasks, seconds

    while True:
        for _, _, seconds, tasks, text in arrived:
            timed(deliver, tasks, text)
            expected -= seconds
        timed(study.advance)
        while len(under_way) < places:
            tasks, seconds = timed(pack)
            if not tasks:
                break
            answers = [measured.answer(task) for task in tasks]
            cost = sum(answer.seconds for answer in answers)
            relayed_at = max(relayed_at, now) + MESSAGE_SECONDS
            ends = max(heapq.heappop(free_at), relayed_at + TRAVEL_SECONDS) + cost
            heapq.heappush(free_at, ends)
            message = ends + TRAVEL_SECONDS, next(numbers), seconds, tasks, encode(answers)
            heapq.heappush(under_way, message)
            busy, expected = busy + cost, expected + seconds
        if study.done:
            return Replay(now, busy, spent, next(numbers), readings)
        now, arrived, fraction = max(now, under_way[0][0]), [], None
        while readings[-1][0] + SAVE_SECONDS <= now:
            fraction = fraction or timed(study.progress).fraction
            readings.append((readings[-1][0] + SAVE_SECONDS, fraction))
        while under_way and under_way[0][0] <= now:
            arrived.append(heapq.heappop(under_way))


def truthfulness(run: Replay) -> str:
    """Of the readings between 20% and 90% of the job's time: no time left, a true one, a false."""
    time_left, verdicts = TimeLeft(), []
    for now, fraction in run.readings:
        left = time_left.at(now, fraction)
        if 0.2 <= now / run.clock <= 0.9:
            verdicts.append(left and 0.5 <= left / (run.clock - now) <= 2)
    return ", ".join(str(verdicts.count(verdict)) for verdict in (None, True, False))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--rows", type=int, default=658)
    parser.add_argument("--slots", type=int, nargs="+", default=[1, 16, 64, 256])
    parser.add_argument("--costs", type=Path, help="keeps the measured costs for the next run")
    options = parser.parse_args()
    warm_up()
    table, truth = dissolution_table(options.rows, seed=711)
    dataset, spec = prepare(table, parse_spec(truth["spec"] | {"preset": options.preset}))
    is_kept = options.costs and options.costs.exists()
    measured = Measured(dataset, pickle.loads(options.costs.read_bytes()) if is_kept else {})
    time_left = "Time left: withheld, within a factor of two, not"
    header("Slots", "Seconds", "The study's CPU", "Messages", "Slots busy", "Speed-up", time_left)
    for slots in options.slots:
        gc.freeze()  # As in the service, a collection walks only what the study has made.
        with threadpool_limits(1):
            run = replay(Study(dataset, spec), measured, slots)
        if options.costs:
            options.costs.write_bytes(pickle.dumps(measured.known))
        speed_up = run.slot_seconds / run.clock
        times = f"{run.clock:.2f}", f"{run.study_seconds:.2f}", f"{run.messages:,}"
        row(slots, *times, f"{speed_up / slots:.0%}", f"{speed_up:.1f}", truthfulness(run))


if __name__ == "__main__":
    main()
