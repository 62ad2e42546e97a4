"""Results of every shape that a page must cope with."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

import consift

NAMES = ["<b>x</b>", "$x$", "=1+1", "</script>", "noise"]
TARGETS = ["early", "<i>middle</i>", "late"]
_MODEL = {"trees": 10}
_SMALL = {
    "methods": [{"search": "elimination", "model": _MODEL}],
    "resampling": {"repeats": 2},
    "outer_folds": 2,
}


def _table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(size=(48, 5)), columns=NAMES)
    for at, target in enumerate(TARGETS):
        table[target] = (
            20 * at + 40 * table[NAMES[0]] + 20 * table[NAMES[1]] + random.normal(size=48)
        )
    table.loc[3, "late"] = np.nan
    return table.assign(constant=1)


def _long():
    long = _table().rename_axis("id").reset_index().melt(["id", *NAMES], TARGETS, "time", "a")
    return long.assign(time=long.time.map(TARGETS.index) * 2, b=100 - long.a).dropna()


def _classes():
    table = _table()
    return table[NAMES].assign(
        grade=pd.qcut(table.early, 3, ["<low>", "mid", "$high$"]).astype(str)
    )


def _select(table, **spec):
    return consift.select(table, n_jobs=1, **_SMALL | spec)


def _compare(table, **spec):
    spec = {"models": ["linear", "pls"], "resampling": {"folds": 3}} | spec
    return consift.compare(table, n_jobs=1, **spec)


def _drifting():
    """Random walks tell when a row was made, which says nothing of later rows."""
    random = np.random.default_rng(2)
    table = pd.DataFrame(random.normal(size=(150, 5)).cumsum(axis=0), columns=[*"abcd", "y"])
    table["wear"] = random.normal(size=150)
    made = pd.date_range("2024-01-01", periods=150)
    return table.assign(y=table.y + 3 * table.wear, made=made)


def _spectrum():
    random, axis = np.random.default_rng(0), np.arange(1000, 1400, 10)
    amounts = random.normal(size=(40, 2))
    bands = np.exp(-np.square((axis - np.array([[1100], [1300]])) / 60))
    absorbed = amounts @ bands + random.normal(0, 0.01, (40, len(axis)))
    return pd.DataFrame(absorbed, columns=[f"{nm} nm" for nm in axis]).assign(y=amounts[:, 0])


def _interacting():
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(100, 3)), columns=[*"abc"])
    y = 4 * table.a * table.b + table.c
    return table.assign(y=y, c=table.c.where(table.c < 0.8))


def _experiment():
    """A half fraction, made twice, in which a * b cannot be told from c * d."""
    runs = pd.DataFrame(list(product([-1, 1], repeat=3)) * 2, columns=[*"abc"])
    runs["d"] = runs.a * runs.b * runs.c
    signal = runs @ [4, 3, 2, 2] + 3 * runs.a * runs.b
    y = 50 + signal + np.random.default_rng(0).normal(0, 0.4, 16)
    return runs.assign(a=20 + 5 * runs.a, y=y)


_SEARCHES = [
    {"search": "forward", "model": _MODEL},
    {"search": "genetic", "model": _MODEL, "population": 6, "generations": 3},
    {"search": "importance", "model": _MODEL},
]
_CURVE = {"id": "id", "time": "time", "at": [0, 2, 4]}
_JOBS = {
    "profile": lambda: _select(
        _table(), targets=TARGETS, metric="f2", methods=_SEARCHES, families={"<a>": NAMES[:3]}
    ),
    "unrelated targets": lambda: _select(_table(), targets=TARGETS, keep="noise"),
    "no estimate": lambda: _select(
        _table(),
        targets="early",
        ignore=TARGETS[1:],
        outer_folds=0,
        methods=[{"search": "forward", "model": "linear"}],
        resampling={"repeats": 1},
    ),
    "nothing": lambda: _select(_table()[NAMES], targets="noise"),
    "nothing by default": lambda: consift.select(_table()[NAMES], n_jobs=1, targets="noise"),
    "two curves": lambda: _select(_long(), targets=["a", "b"], curve=_CURVE),
    "drifting blend": lambda: consift.select(_drifting(), n_jobs=1, targets="y", outer_folds=3),
    "spectrum": lambda: _select(
        _spectrum(), targets="y", methods=[{"search": "importance", "model": _MODEL}]
    ),
    "interaction and blanks": lambda: _select(
        _interacting(), targets="y", keep=["b", "c"], final_model="gaussian_process"
    ),
    "experiment": lambda: consift.select(_experiment(), n_jobs=1, targets="y"),
    "classes": lambda: _select(_classes(), targets="grade"),
    "comparison": lambda: _compare(_table(), targets=TARGETS),
    "comparison of curves": lambda: _compare(_long(), targets="a", ignore="b", curve=_CURVE),
    "comparison of classes": lambda: _compare(_classes(), targets="grade", models=["linear"]),
    "failed comparison": lambda: _compare(
        _table(), targets=TARGETS, models=[consift.ExtraTrees(n_estimators=-1)]
    ),
}


@pytest.fixture(scope="session")
def results():
    """Returns the result of a job by name, and runs each job once."""
    return cache(lambda name: _JOBS[name]())


@pytest.fixture(params=_JOBS)
def any_result(request, results):
    return results(request.param)
