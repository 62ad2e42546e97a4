"""Whole searches against scikit-learn on a table of the first paper's size.

Our side is the CPU time of `consift.select(..., n_jobs=1)`, all overhead included. scikit-learn's
side is estimated by fitting and predicting a random sample of the very candidates of that job.
"""

import random
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from unittest import mock

import mlxtend.feature_selection
import numpy as np
import pandas as pd
import sklearn.feature_selection
from sklearn.metrics import make_scorer

import consift
from benchmarks.peer_models import PEER_FORESTS, scikit_learn_seconds
from benchmarks.tables import PUBLIC
from benchmarks.timing import arguments, cpu_seconds, header, row, wall_seconds
from consift.data.splits import folds
from consift.data.subsets import subset_of
from consift.metrics import f2
from consift.models.base import Candidate
from consift.models.kernels import warm_up
from consift.service import local_run
from consift.simulation import dissolution_table
from consift.study.evaluation import evaluate
from consift.study.splitting import inner_splits
from consift.study.tasks import Task

OURS = {"bagging": consift.BaggedTrees, "extra_trees": consift.ExtraTrees}
SEARCH_ONLY = {"outer_folds": 0, "resampling": {"repeats": 3}}


class Table(NamedTuple):
    frame: pd.DataFrame
    spec: dict

    def select(self, n_jobs: int = 1, **spec: object) -> consift.Result:
        return consift.select(self.frame, n_jobs, **self.spec | spec)


@contextmanager
def recorded_tasks() -> Iterator[list[Task]]:
    tasks = []

    def record(dataset, task):
        tasks.append(task)
        return evaluate(dataset, task)

    with mock.patch.object(local_run, "evaluate", record):
        yield tasks


def measure_job(name: str, target: str, table: Table, sample: int = 40, **spec: object) -> list:
    with recorded_tasks() as tasks:
        ours, result = cpu_seconds(partial(table.select, **spec))
    # scikit-learn fits each candidate once at full size: no racing, and one baseline forest.
    sizes = {method["model"]["trees"] for method in result["spec"]["methods"]}
    fits = {
        (task.setup.key, subset, trees if trees in sizes else 100): task.setup
        for task in tasks
        for subset, trees in task.candidates
        if task.setup.split.kind != "whole"  # the final fit has no rows to predict
        if subset and (trees in sizes or task.setup.output is None)
    }
    drawn = random.Random(0).sample(sorted(fits), sample)
    each = [scikit_learn_seconds(result.dataset, fits[k], Candidate(*k[1:])) for k in drawn]
    theirs, error = np.mean(each), np.std(each) / np.sqrt(sample) / np.mean(each)
    ratio = f"{theirs * len(fits) / ours:.0f}x ± {error:.0%}"
    times = (f"{ours:.1f}", f"{1e3 * ours / len(fits):.2f}", f"{1e3 * theirs:.0f}")
    row(name, f"{len(fits):,}", *times, ratio, target)
    return tasks


def one_forest(table: Table) -> None:
    header("One forest, fit and predict", "Features", "Ours, ms", "scikit-learn, ms", "Ratio (15x)")
    y = table.frame[table.spec["targets"]].to_numpy()
    x = table.frame.drop(columns=["product", *table.spec["targets"]]).to_numpy(float)
    useful = np.argsort(-consift.BaggedTrees(random_state=0).fit(x, y).feature_importances_)

    def median_ms(forest: type, columns: np.ndarray) -> float:
        def work() -> None:
            forest(100, random_state=0).fit(columns[:460], y[:460]).predict(columns[460:])

        return 1e3 * np.median([cpu_seconds(work)[0] for _ in range(5)])

    for model, peer in PEER_FORESTS.items():
        for size in (11, 168):
            ours, theirs = (median_ms(f, x[:, useful[:size]]) for f in (OURS[model], peer))
            row(model, size, f"{ours:.1f}", f"{theirs:.0f}", f"{theirs / ours:.0f}x")


def searches(table: Table, paper_repeats: int) -> None:
    header("Job", "Fits", "Ours, s", "Ours, ms each", "scikit-learn, ms each", "Ratio", "Target")
    for model in PEER_FORESTS:
        forward = SEARCH_ONLY | {"methods": [_forward(model)]}
        measure_job(f"Forward, {model}", "60x", table, 80, racing=False, **forward)
        measure_job(f"Forward, {model}, racing", "100x", table, racing=True, **forward)
        genetic = {"search": "genetic", "model": model, "generations": 15}
        measure_job(f"GA, {model}", "30x", table, 15, methods=[genetic], **SEARCH_ONLY)
    if paper_repeats:
        splits = {"repeats": paper_repeats}
        name = f"`paper` preset, {paper_repeats} of 10 splits"
        measure_job(name, "120x", table, 300, preset="paper", resampling=splits)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\nPeak memory of this process, which is coordinator and worker in one: {peak:.0f} MB")


def racing(table: Table) -> None:
    """Score every step of a raced search again in full, from the same subset."""
    header("Racing", "Steps", "Same winner (90%)", "Mean loss in f2 (0.05)")
    for model in PEER_FORESTS:
        with recorded_tasks() as tasks:
            result = table.select(methods=[_forward(model)], outer_folds=0)
        dataset, losses = result.dataset, []
        number = {feature.name: at for at, feature in enumerate(dataset.features)}
        setups = {t.setup.key: t.setup for t in tasks if t.setup.output is None}
        for run, setup in zip(result["runs"], setups.values(), strict=True):
            base = 0
            for step in run["history"]:
                subsets = [base | 1 << f for f in number.values() if not base >> f & 1]
                full = Task(setup, tuple(Candidate(subset, 100) for subset in subsets))
                losses.append(max(evaluate(dataset, full).outcomes) - step["score"])
                base |= subset_of([number[step["added"]]])
        row(model, len(losses), f"{np.mean(np.equal(losses, 0)):.0%}", f"{np.mean(losses):.3f}")


def two_cores(table: Table) -> None:
    header("Job", "One core, s", "Two cores, s", "Ratio (1.8x)")
    jobs = {"Default": {}, "Forward, bagging": {"methods": [_forward("bagging")], "outer_folds": 0}}
    for name, spec in jobs.items():
        one, two = (wall_seconds(partial(table.select, cores, **spec))[0] for cores in (1, 2))
        row(name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}x")


def other_selectors(table: Table) -> None:
    header("3 steps among 40 features, extra trees", "CPU seconds", "Ratio", "Selected")
    targets = table.spec["targets"]
    x, y = table.frame.drop(columns=["product", *targets]).iloc[:, 70:110], table.frame[targets]
    short = Table(x.join(y), {"targets": targets, "metric": "f2", "outer_folds": 0})
    method = _forward("extra_trees") | {"max_features": 3}
    ours, result = cpu_seconds(lambda: short.select(methods=[method], resampling={"repeats": 1}))
    row("Consift", f"{ours:.2f}", "", ", ".join(result["runs"][0]["selected"]))
    common = {
        "estimator": PEER_FORESTS["extra_trees"](100, random_state=0),
        "scoring": make_scorer(lambda actual, predicted: f2(actual, predicted).mean()),
        "cv": [tuple(fold) for fold in folds(result.dataset, inner_splits(result.resolved)[0])],
    }
    peer = sklearn.feature_selection.SequentialFeatureSelector(n_features_to_select=3, **common)
    seconds, _ = cpu_seconds(lambda: peer.fit(x, y))
    chosen = ", ".join(sorted(peer.get_feature_names_out()))
    row("scikit-learn", f"{seconds:.1f}", f"{seconds / ours:.0f}x", chosen)
    peer = mlxtend.feature_selection.SequentialFeatureSelector(k_features=3, **common)
    seconds, _ = cpu_seconds(lambda: peer.fit(x, y))
    chosen = ", ".join(sorted(peer.k_feature_names_))
    row("mlxtend", f"{seconds:.1f}", f"{seconds / ours:.0f}x", chosen)


def _forward(model: str) -> dict:
    return {"search": "forward", "model": model, "max_features": 15}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--paper-repeats", type=int, default=10, help="0 skips the preset")
    parser.add_argument("--seed", type=int, default=801, help="of the table, without --data")
    parser.add_argument("--only", nargs="+", default=["forest", "jobs", "racing", "cores", "peers"])
    options = parser.parse_args()
    if options.data:
        path, spec = PUBLIC["sopf"]
        table = Table(pd.read_csv(options.data / path), spec)
    else:
        frame, truth = dissolution_table(seed=options.seed)
        table = Table(frame, truth["spec"])
    warm_up()
    parts = {
        "forest": one_forest,
        "jobs": partial(searches, paper_repeats=options.paper_repeats),
        "racing": racing,
        "cores": two_cores,
        "peers": other_selectors,
    }
    for name in options.only:
        parts[name](table)


if __name__ == "__main__":
    main()
