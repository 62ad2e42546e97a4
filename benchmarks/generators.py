"""Simulated tables of the kinds that users bring. Each returns the table and its spec."""

from itertools import combinations, product

import numpy as np
import pandas as pd

Table = tuple[pd.DataFrame, dict]


def framed(x: np.ndarray, y: np.ndarray, **spec: object) -> Table:
    y = y.reshape(len(x), -1)
    table = pd.DataFrame(x).rename(columns="x{:04d}".format)
    targets = pd.DataFrame(y).rename(columns=lambda at: "abcdefghijklmnopqrstuvwxyz"[at] * 2)
    return table.join(targets), {"targets": list(targets), **spec}


def noisy(signal: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    return signal + share * signal.std(axis=0) * random.normal(size=signal.shape)


def spectra(seed: int, rows: int, channels: int, scatter: float) -> Table:
    """Five overlapping compounds, with a baseline and multiplicative scatter. Two are targets."""
    random, axis = np.random.default_rng(seed), np.linspace(0, 1, channels)
    centres, widths = random.random((5, 4, 1)), random.uniform(0.02, 0.1, (5, 4, 1))
    pure = (random.random((5, 4, 1)) * np.exp(-(((axis - centres) / widths) ** 2))).sum(axis=1)
    amounts = random.dirichlet([8, 5, 3, 2, 2], rows)
    x = amounts @ pure * random.lognormal(0, scatter, (rows, 1))
    x += random.normal(0, 0.1, (rows, 2)) @ [np.ones(channels), axis]
    return framed(x + random.normal(0, 0.004, x.shape), noisy(amounts[:, 2:4], 0.05, random))


def _quadratic(x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    pairs = [x[:, a] * x[:, b] for a, b in combinations(range(x.shape[1]), 2)]
    terms = np.column_stack([x, x**2, *pairs])
    sizes = random.normal(size=terms.shape[1]) * 0.6 * (random.random(terms.shape[1]) < 0.5)
    sizes[: x.shape[1]] = random.uniform(0.5, 1.5, x.shape[1])
    return terms @ sizes


def central_composite(seed: int, factors: int, active: int, noise: float) -> Table:
    random = np.random.default_rng(seed)
    corners = np.array(list(product([-1.0, 1.0], repeat=factors)))
    corners = corners[corners.prod(axis=1) > 0] if factors > 4 else corners
    x = np.vstack([corners, 1.7 * np.eye(factors), -1.7 * np.eye(factors), np.zeros((4, factors))])
    return framed(x, noisy(_quadratic(x[:, :active], random), noise, random))


def mixture(seed: int, rows: int, parts: int, settings: int) -> Table:
    """Parts that sum to 100 by Scheffé's model, beside settings of which the first matters."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.full(parts, 1.5), rows)
    process = random.uniform(-1, 1, (rows, settings))
    y = shares[:, :4] @ random.normal(0, 10, (4, 2)) + 0.8 * process[:, :1]
    y += (shares[:, :2] * shares[:, 1:3]) @ random.normal(0, 40, (2, 2))
    return framed(np.hstack([(100 * shares).round(1), process]), noisy(y, 0.2, random))


def sparse(
    seed: int, rows: int, features: int, relevant: int, noise: float, correlation: float = 0.3
) -> Table:
    """Columns that are correlated in blocks of five, and a target that bends with a few."""
    random = np.random.default_rng(seed)
    common = random.normal(size=(rows, features))[:, np.arange(features) // 5]
    x = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * random.normal(size=common.shape)
    planted = x[:, random.choice(features, relevant, replace=False)]
    sizes = random.choice([-1, 1], relevant) * 0.88 ** np.arange(relevant)
    return framed(x, noisy(np.tanh(0.8 * planted) @ sizes, noise, random))


def thresholds(seed: int, rows: int, features: int) -> Table:
    """Steps and their products, which suit trees."""
    random = np.random.default_rng(seed)
    x = random.lognormal(0, 0.7, (rows, features))
    x[:, 3] = random.random(rows) < 0.3
    high = x > np.quantile(x, random.uniform(0.3, 0.7, features), axis=0).diagonal()
    y = 2.0 * high[:, 0] * high[:, 1] + high[:, 2] * (1 - 2 * x[:, 3]) + 0.7 * np.log(x[:, 4])
    return framed(x, noisy(y, 0.3, random))


def grouped(seed: int, groups: int, size: int, features: int) -> Table:
    """Half of the columns are constant within a group, and each group has an error of its own."""
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups), random.integers(size // 2 + 1, 3 * size // 2, groups))
    x = random.normal(size=(len(group), features))
    x[:, ::2] = x[np.searchsorted(group, group), ::2]
    y = x[:, 0] + np.sin(1.5 * x[:, 2]) + 0.7 * x[:, 1] + 0.4 * x[:, 3] * x[:, 0]
    y += random.normal(0, 0.5, groups)[group]
    table, spec = framed(x, noisy(y, 0.2, random), group="formulation")
    return table.assign(formulation=group), spec


def classes(seed: int, rows: int, features: int, n_classes: int) -> Table:
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features))
    terms = np.column_stack([x[:, :4], x[:, 0] * x[:, 1], np.abs(x[:, 4])])
    merits = terms @ random.normal(0, 1.5, (6, n_classes)) + random.gumbel(size=(rows, n_classes))
    return framed(x, np.array(list("ABCDEF"))[merits.argmax(axis=1)])
