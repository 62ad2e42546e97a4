"""A simulated tablet-dissolution table whose relevant columns are known.

It has the shape of the private table of Salazar-Jiménez et al. (doi:10.5220/0006141800520058):
168 features in families, mostly shared by the batches of one product, and three sampling times.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints

_N_PRODUCTS = 60
_TIMES = ["time_1", "time_2", "time_3"]
_TARGETS = ["dissolved_1", "dissolved_2", "dissolved_3"]
_SCHEDULES = np.array([[5, 10, 20], [5, 15, 30], [10, 15, 30], [10, 30, 45], [15, 30, 45]])


class _Family(NamedTuple):
    flags: int
    amounts: int
    varied: float
    """The share of batches that depart from their product's usual value."""
    planted: dict[int, float]
    """By column number: what one standard deviation adds to the log of the dissolution time."""


_FAMILIES = {
    "excipient": _Family(72, 16, 0.4, {5: 0.22, 31: -0.2, 74: -0.34, 83: 0.24}),
    "process": _Family(3, 9, 0.75, {4: 0.33, 9: -0.2}),
    "tablet": _Family(4, 11, 0.5, {7: 0.22}),
    "drug": _Family(0, 21, 0.0, {12: 0.32}),
    "coating": _Family(2, 11, 0.3, {6: 0.2}),
    "assay": _Family(9, 7, 0.15, {13: -0.23}),
}


def dissolution_table(
    rows: int = 658, seed: int = 0, noise: float = 1.0
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the table, and the truth: `targets`, `planted`, `times`, `families` and a `spec`.

    Each batch dissolves along a Weibull curve. `noise` scales batch and assay error.

    >>> table, truth = dissolution_table(rows=100, seed=1)
    >>> table.shape, len(truth["planted"])
    ((100, 172), 10)
    """
    random = np.random.default_rng(seed)
    product = random.integers(_N_PRODUCTS, size=rows)
    columns: dict[str, Any] = {"product": [f"product {number:02d}" for number in product]}
    families: dict[str, list[str]] = {}
    effects: dict[str, Floats] = {}
    for family_name, family in _FAMILIES.items():
        families[family_name] = []
        for number in range(family.flags + family.amounts):
            name = f"{family_name}_{number:02d}"
            families[family_name].append(name)
            values = columns[name] = _column(random, family, number, product)
            if number in family.planted:
                effects[name] = (
                    family.planted[number] * (values - values.mean()) / (values.std() or 1)
                )

    pressure, binder = effects["process_04"], effects["excipient_74"]
    log_time = 2.4 + sum(effects.values()) - 1.2 * pressure * binder
    log_time += random.normal(0, 0.14 * noise, rows)
    shape = np.exp(-0.7 * effects["process_09"])
    times = _SCHEDULES[random.integers(len(_SCHEDULES), size=_N_PRODUCTS)][product]
    dissolved = -100 * np.expm1(-((times.T / np.exp(log_time)) ** shape))
    dissolved += random.normal(0, 2 * noise, dissolved.shape)
    columns |= dict(zip(_TIMES, times.T, strict=True))
    columns |= dict(zip(_TARGETS, dissolved.clip(0, 105).round(1), strict=True))

    families["time"] = list(_TIMES)
    spec = {"targets": list(_TARGETS), "ignore": ["product"], "metric": "f2", "families": families}
    truth = {"targets": list(_TARGETS), "planted": list(effects), "times": list(_TIMES)}
    return pd.DataFrame(columns), truth | {"families": families, "spec": spec}


def small_table(rows: int = 40, seed: int = 0) -> pd.DataFrame:
    """Return a few tablets to try things on. `binder` and `force` matter, and `humidity` does not.

    `q15`, `q30` and `q60` are the percent dissolved after so many minutes.

    >>> list(small_table())
    ['binder', 'force', 'humidity', 'q15', 'q30', 'q60']
    """
    random = np.random.default_rng(seed)
    ranges = {"binder": (1, 9), "force": (5, 25), "humidity": (20, 60)}
    table = pd.DataFrame({name: random.uniform(*ends, rows) for name, ends in ranges.items()})
    time_constant = np.exp(1.9 + 0.15 * table.binder + 0.03 * table.force)
    for minutes in (15, 30, 60):
        table[f"q{minutes}"] = -100 * np.expm1(-minutes / time_constant) + random.normal(0, 1, rows)
    return table.round(1)


def _column(random: np.random.Generator, family: _Family, number: int, product: Ints) -> Floats:
    size = _N_PRODUCTS + len(product)
    drawn: Any
    if number < family.flags:
        prevalence = 0.45 if number in family.planted else random.uniform(0.04, 0.3)
        drawn = (random.random(size) < prevalence).astype(int)
    else:
        drawn = random.gamma(7, 1.2, size).round(1)
    varied = random.random(len(product)) < family.varied
    return np.asarray(np.where(varied, drawn[_N_PRODUCTS:], drawn[product]))
