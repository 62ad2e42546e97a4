"""The tables that the benchmarks run on: public ones from a folder, and simulated ones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from consift.data.dataset import Dataset
from consift.data.preparation.prepare import prepare
from consift.simulation import dissolution_table
from consift.spec.given import parse_spec
from consift.spec.resolved import Resolved

Job = tuple[Dataset, Resolved]

SIZES = {"40 x 13": 40, "658 x 168": 658, "6,580 x 168": 6580}
PUBLIC = {
    "sopf": (
        "simulated/sopf.csv",
        {"targets": ["q_1", "q_2", "q_3"], "ignore": "product", "metric": "f2"},
    ),
    "plga": (
        "plga/PLGA_300in_SR_BAZA.txt",
        {"targets": "Q_perc", "group": "Formulation_no", "keep": "Time_Days", "metric": "rmse"},
    ),
    "injectables": (
        "injectables/Dataset_14_feat.xlsx",
        {
            "targets": "Release",
            "target_scale": 100,
            "curve": {"id": "Experimental_index", "time": "Time", "at": [1, 7, 14]},
            "group": "DP_Group",
            "metric": "f2",
        },
    ),
    "tablets": (
        "tablets/disintegration.csv",
        {
            "targets": ["HARDNESS", "FRIABILITY", "DISINTEGRATION_TIME"],
            "ignore": ["Drug content", "Water absorption ratio", "Wetting time"],
        },
    ),
    "tecator": ("tecator/meats.csv", {"targets": ["water", "fat", "protein"]}),
    "airline": ("airline/atp1d.arff", {"targets": [-6, -5, -4, -3, -2, -1]}),
    "corn": ("corn/corn.csv", {"targets": ["Moisture", "Oil", "Protein", "Starch"]}),
    "batches": (
        "batches/Laboratory.csv",
        {
            "targets": "dissolution_av",
            "ignore": [-5, -4, -3, -2, -1],
            "categorical": "strength",
            "group": "api_batch",
        },
    ),
    "warfarin": ("pk/warfarin_wide.csv", {"targets": [-6, -5, -4, -3, -2, -1]}),
    "theophylline": (
        "pk/Theoph.csv",
        {"targets": "conc", "group": "Subject", "ignore": "rownames"},
    ),
}


def public_tables(folder: Path | None) -> dict[str, Callable[[], Job]]:
    """The public tables that are in `folder`."""
    return {
        name: partial(_prepared, folder / path, spec)
        for name, (path, spec) in PUBLIC.items()
        if folder and (folder / path).exists()
    }


def sized_table(rows: int) -> tuple[pd.DataFrame, dict]:
    """A table of one of SIZES, and its spec. Nothing was tuned on this seed."""
    table, truth = dissolution_table(rows, seed=401)
    columns = truth["planted"] + truth["times"] + truth["targets"]
    table = table[columns] if rows < 100 else table.drop(columns="product")
    return table, {"targets": truth["targets"], "metric": "f2"}


def synthetic(
    seed: int,
    rows: int,
    features: int,
    targets: int = 3,
    relevant: int = 6,
    noise: float = 0.4,
    correlation: float = 0.0,
    interactions: float = 0.0,
) -> Job:
    """Normal columns, correlated in blocks of five, and targets from a few of them.

    `noise` is relative to the signal's spread. `interactions` is the share of the signal's
    variance that comes from products of two columns.
    """
    random = np.random.default_rng(seed)
    common = random.normal(size=(rows, features))[:, np.arange(features) // 5]
    x = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * random.normal(size=common.shape)
    planted = x[:, random.choice(features, min(relevant, features), replace=False)]
    strength = 0.8 ** np.arange(planted.shape[1])[:, None]
    signs = random.choice([-1, 1], (planted.shape[1], targets))
    main = np.tanh(planted) @ (strength * signs * random.uniform(0.5, 1.5, signs.shape))
    products = np.tanh(planted) * np.tanh(np.roll(planted, 1, axis=1)) @ (strength * signs)
    y = np.sqrt(1 - interactions) * main / main.std(0)
    y += np.sqrt(interactions) * products / products.std(0) + random.normal(0, noise, y.shape)
    names = [f"y{target}" for target in range(targets)]
    table = pd.DataFrame(np.hstack([x, y]), columns=[f"x{f}" for f in range(features)] + names)
    return _prepared(table, {"targets": names})


def only_rows(dataset: Dataset, rows: np.ndarray) -> Dataset:
    timeline = dataset.timeline
    return replace(
        dataset,
        x=dataset.x[rows],
        y=dataset.y[rows],
        groups=np.unique(dataset.groups[rows], return_inverse=True)[1],
        rows=tuple(dataset.rows[row] for row in rows),
        blocks={
            name: tuple(np.take(codes, rows).tolist()) for name, codes in dataset.blocks.items()
        },
        groupings={
            name: tuple(np.take(codes, rows).tolist()) for name, codes in dataset.groupings.items()
        },
        timeline=timeline and timeline._replace(ranks=tuple(timeline.ranks[row] for row in rows)),
    )


def without_blanks(dataset: Dataset) -> Dataset:
    """The rows that scikit-learn can fit."""
    complete = ~np.isnan(dataset.y).any(axis=1) & ~np.isnan(dataset.x).any(axis=1)
    return only_rows(dataset, np.flatnonzero(complete))


def _prepared(table: object, spec: dict) -> Job:
    return prepare(table, parse_spec(spec))
