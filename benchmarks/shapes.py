"""The forest engine against scikit-learn on many shapes of table, on one core."""

import tracemalloc
from functools import partial

import numpy as np

from benchmarks.peer_models import PEER_FORESTS, scikit_learn_seconds
from benchmarks.tables import Job, public_tables, synthetic, without_blanks
from benchmarks.timing import arguments, cpu_seconds, header, row
from consift.data.dataset import Dataset
from consift.data.splits import Split
from consift.data.subsets import subset_of
from consift.models.base import Candidate
from consift.models.kernels import warm_up
from consift.models.spec import ModelSpec
from consift.study.evaluation import evaluate
from consift.study.tasks import Setup, Task

# rows, features, targets
SHAPES = [
    (40, 5, 1),
    (40, 2000, 3),
    (200, 5, 16),
    (658, 168, 1),
    (658, 168, 16),
    (2000, 2000, 3),
    (20_000, 5, 1),
    (20_000, 5, 16),
    (20_000, 100, 3),
]
STEPS = (1, 2, 3, 6)
MOST_ENTRANTS = 128


def setup_for(model: str, metric: str) -> Setup:
    return Setup(Split("holdout", 0.3), ModelSpec(name=model), metric, 0)


def speed_up(dataset: Dataset, setup: Setup, subsets: list[int], trees: int) -> tuple[float, int]:
    """Return scikit-learn's time per candidate over ours, and the best subset."""
    task = Task(setup, tuple(Candidate(subset, trees) for subset in subsets))
    ours, answer = cpu_seconds(lambda: evaluate(dataset, task))
    if ours < 0.05:
        ours = np.median([cpu_seconds(lambda: evaluate(dataset, task))[0] for _ in range(5)])
    # scikit-learn's time is in proportion to its trees, so a few of them stand for a large forest.
    sample = task.candidates[:: -(-len(subsets) // 5)]
    cells = len(dataset.y) * subsets[0].bit_count() * dataset.y.shape[1]
    share = 1 if cells < 20_000 else 10
    theirs = share * np.mean(
        [scikit_learn_seconds(dataset, setup, c._replace(trees=trees // share)) for c in sample]
    )
    best = np.argmax(answer.outcomes) if setup.metric == "f2" else np.argmin(answer.outcomes)
    return theirs / (ours / len(subsets)), subsets[best]


def measure(name: str, job: Job) -> None:
    dataset, spec = without_blanks(job[0]), job[1]
    n_features = len(dataset.features)
    trees = 100 if len(dataset.y) < 5000 else 20
    entrants = np.random.default_rng(0).permutation(n_features)[:MOST_ENTRANTS]
    for model in PEER_FORESTS:
        setup = setup_for(model, spec.metric)
        evaluate(dataset, Task(setup, (Candidate(1, 1),)))  # sorts the table, once per job
        base, ratios = dataset.keep, {}
        for step in range(1, min(max(STEPS), n_features - 1) + 1):
            subsets = [base | subset_of([f]) for f in entrants if not base >> int(f) & 1]
            ratios[step], base = speed_up(dataset, setup, subsets, trees)
        whole, _ = speed_up(dataset, setup, [dataset.everything], trees)
        steps = [f"{ratios[step]:.0f}x" if step in ratios else "" for step in STEPS]
        row(name, model, *steps, f"{min(ratios.values()):.0f}x", f"{whole:.0f}x")


def growth() -> None:
    header("Model, 20 features", "Rows", "ms per forest", "Over n log n", "MB", "Bytes per row")
    for model in PEER_FORESTS:
        first = None
        for rows in (2000, 5000, 10_000, 20_000):
            dataset, spec = synthetic(0, rows, 20)
            task = Task(setup_for(model, spec.metric), (Candidate(dataset.everything, 100),))
            tracemalloc.start()
            seconds, _ = cpu_seconds(partial(evaluate, dataset, task))
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            scaled = seconds / (rows * np.log(rows))
            first = first or scaled
            cells = (f"{1e3 * seconds:.0f}", f"{scaled / first:.2f}", f"{peak / 1e6:.1f}")
            row(model, rows, *cells, peak // rows)


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    warm_up()
    steps = (f"Step {step}" for step in STEPS)
    header("Rows x features x targets", "Model", *steps, "Worst step (10x)", "One forest (3x)")
    for shape in SHAPES:
        measure(" x ".join(map(str, shape)), synthetic(0, *shape))
    for name, load in public_tables(folder).items():
        measure(name, load())
    growth()


if __name__ == "__main__":
    main()
