"""The tables of the quality benchmark. The default recipe was tuned on one half only."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sklearn import datasets

from benchmarks import generators as made
from benchmarks.generators import Table
from benchmarks.tables import PUBLIC
from consift.simulation import dissolution_table


class Entry(NamedTuple):
    name: str
    load: Callable[[], Table]
    real: bool
    set_aside: bool


def _from_scikit_learn(name: str, rows: int | None = None, **spec: object) -> Table:
    return getattr(datasets, f"load_{name}")(as_frame=True).frame[:rows], {"targets": -1, **spec}


def _from_statsmodels(name: str, **spec: object) -> Table:
    import statsmodels.api as sm

    table = getattr(sm.datasets, name).load_pandas().data.reset_index(drop=True)
    if name == "star98":
        table = table.assign(above=table.NABOVE / (table.NABOVE + table.NBELOW))
    return table, spec


def _dissolution(seed: int, rows: int, noise: float) -> Table:
    table, truth = dissolution_table(rows, seed, noise)
    return table, truth["spec"]


_CLASSES = {"task": "classification"}
_TUNED_ON = {"sopf", "plga", "airline", "corn", "batches", "warfarin"}
_SHIPPED = {
    "diabetes": (False, partial(_from_scikit_learn, "diabetes")),
    "breast cancer": (False, partial(_from_scikit_learn, "breast_cancer", **_CLASSES)),
    "star98": (
        False,
        partial(_from_statsmodels, "star98", targets="above", ignore=["NABOVE", "NBELOW"]),
    ),
    "state crime": (False, partial(_from_statsmodels, "statecrime", targets="murder")),
    "wine": (True, partial(_from_scikit_learn, "wine", **_CLASSES)),
    "digits": (True, partial(_from_scikit_learn, "digits", 500, **_CLASSES)),
    "election": (True, partial(_from_statsmodels, "anes96", targets="PID", ignore="vote")),
    "scotland": (True, partial(_from_statsmodels, "scotland", targets="YES")),
    "grunfeld": (True, partial(_from_statsmodels, "grunfeld", targets="invest", group="firm")),
}
# By kind: the table that was tuned on, and the one that was set aside.
_SIMULATED = {
    "spectra": (partial(made.spectra, 1, 90, 300, 0.05), partial(made.spectra, 11, 150, 200, 0.15)),
    "design": (
        partial(made.central_composite, 2, 5, 3, 0.2),
        partial(made.central_composite, 12, 6, 4, 0.3),
    ),
    "mixture": (partial(made.mixture, 3, 60, 6, 6), partial(made.mixture, 13, 120, 8, 12)),
    "wide": (partial(made.sparse, 4, 100, 600, 5, 0.3), partial(made.sparse, 14, 70, 1000, 3, 0.3)),
    "weak": (partial(made.sparse, 5, 200, 100, 12, 1.2), partial(made.sparse, 15, 120, 40, 8, 1.0)),
    "steps": (partial(made.thresholds, 6, 400, 30), partial(made.thresholds, 16, 250, 50)),
    "grouped": (partial(made.grouped, 7, 60, 6, 30), partial(made.grouped, 17, 40, 10, 20)),
    "classes": (partial(made.classes, 8, 300, 40, 2), partial(made.classes, 18, 400, 30, 3)),
    "dissolution": (None, partial(_dissolution, 19, 300, 1.5)),
}


def entries(folder: Path | None) -> list[Entry]:
    """`folder` holds the public tables. Without it, there are just the others."""
    found = [
        Entry(name, lambda p=folder / path, s=spec: (p, s), name != "sopf", name not in _TUNED_ON)
        for name, (path, spec) in PUBLIC.items()
        if folder and (folder / path).exists()
    ]
    found += [Entry(name, load, True, aside) for name, (aside, load) in _SHIPPED.items()]
    return found + [
        Entry(f"{kind} {1 + aside}", load, False, bool(aside))
        for kind, pair in _SIMULATED.items()
        for aside, load in enumerate(pair)
        if load
    ]
