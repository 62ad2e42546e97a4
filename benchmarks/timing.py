"""What the engine's benchmarks share: clocks, tables, and scikit-learn's side of a candidate."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from consift.dataset import Dataset
from consift.models.layout import columns_of
from consift.splits import folds
from consift.tasks import Candidate, Setup

T = TypeVar("T")

PEER_FORESTS = {"bagging": RandomForestRegressor, "extra_trees": ExtraTreesRegressor}


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    return parser


def cpu_seconds(work: Callable[[], T]) -> tuple[float, T]:
    started = time.process_time()
    found = work()
    return time.process_time() - started, found


def wall_seconds(work: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    found = work()
    return time.perf_counter() - started, found


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def scikit_learn_seconds(dataset: Dataset, setup: Setup, candidate: Candidate) -> float:
    """The CPU time of fitting and predicting one candidate, with its arrays already made."""
    x, y = (
        dataset.x[:, columns_of(dataset, candidate.subset)].astype(np.float32),
        np.squeeze(dataset.y),
    )
    peer = PEER_FORESTS[setup.model.name]
    forest = peer(candidate.trees, max_features=setup.model.node_share, random_state=0)
    seconds = 0.0
    for train, held_out in folds(dataset, setup.split):
        arrays = x[train], y[train], x[held_out]
        seconds += cpu_seconds(lambda a=arrays: forest.fit(a[0], a[1]).predict(a[2]))[0]
    return seconds
