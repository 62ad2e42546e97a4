"""Generated tables whose grouping is known. No column's name says what it holds."""

import itertools

import numpy as np
import pandas as pd

SCHEDULES = (
    [5, 10, 15, 30, 45],
    [0.5, 1, 2, 4, 8, 12, 24],
    [1, 2, 3, 4],
    [0, 7, 28],
    [15, 30, 45, 60],
)


def _finished(table, rng):
    table = table.sample(frac=1, random_state=rng) if rng.random() < 0.5 else table
    names = {name: f"c{number}" for name, number in zip(table, rng.permutation(99), strict=False)}
    return table.rename(columns=names).assign(y=rng.normal(size=len(table))), names


def long_table(kind, rng):
    """Return a table, each row's subject, and the name of the id, if there is one."""
    count, times = rng.integers(10, 40), np.array(SCHEDULES[rng.integers(len(SCHEDULES))], float)
    subjects = pd.DataFrame(rng.normal(size=(count, rng.integers(2, 8))).round(2)).add_prefix("x")
    if kind == "few levels":
        times = np.array(SCHEDULES[rng.integers(2)], float)
        subjects = pd.DataFrame(rng.integers(0, 3, (count, 6))).add_prefix("x").drop_duplicates()
    table = subjects.reset_index(names="subject").merge(pd.DataFrame({"t": times}), how="cross")
    if kind == "vessels":
        table = table.merge(pd.DataFrame({"vessel": [1, 2, 3]}), how="cross")
    if kind in ("actual times", "two times", "changing covariates", "gaps"):
        table["t"] = (table.t * rng.lognormal(0, 0.04, len(table))).round(3)
    if kind == "two times":
        table = pd.concat([table.assign(u=table.t + 48 * dose) for dose in range(2)])
        table = table.sort_values(["subject", "u"], ignore_index=True)
    if kind == "changing covariates":
        table[["v", "w"]] = rng.normal(size=(len(table), 2))
    if kind == "gaps":
        table = table[rng.random(len(table)) > 0.15]
    truth = table.pop("subject")
    if kind == "two times" or rng.random() < 0.5:
        table["id"] = truth + 101 if rng.random() < 0.5 else "S" + truth.astype(str)
    table, names = _finished(table, rng)
    return table, truth[table.index].to_numpy(), names.get("id")


def _corners(factors):
    return np.array(list(itertools.product([-1, 1], repeat=factors)), float)


def _runs(kind, rng):
    factors = rng.integers(3, 6)
    if kind == "factorial":
        levels = [np.sort(rng.choice(40, n, False)) for n in rng.integers(2, 6, rng.integers(2, 5))]
        return np.array(list(itertools.product(*levels)), float)
    if kind == "fractional":
        base = _corners(factors)
        return np.column_stack([base, base.prod(axis=1), base[:, 0] * base[:, 1]])
    centre = np.zeros((rng.integers(1, 6), factors))
    if kind == "central composite":
        star = np.eye(factors) * rng.choice([1, 1.682])
        return np.vstack([_corners(factors), star, -star, centre])
    if kind == "Box-Behnken":
        pairs = itertools.combinations(np.eye(factors), 2)
        return np.vstack([*(_corners(2) @ np.array(pair) for pair in pairs), centre])
    if kind == "plain":  # Sorted by a category and a number, with descriptors of the category.
        label = rng.integers(0, rng.integers(5, 20), 120)
        runs = np.column_stack([label * 7.5, np.sin(label), rng.normal(size=(120, factors + 1))])
        return runs[np.lexsort((runs[:, 2], label))]
    parts = rng.integers(2, 5)
    blends = [p for p in itertools.product(range(parts + 1), repeat=factors) if sum(p) == parts]
    process = [[]] if kind == "mixture" else [[level] for level in range(rng.integers(2, 4))]
    return np.array(
        [[*np.divide(blend, parts), *setting] for blend in blends for setting in process]
    )


def design(kind, rng):
    """Return a table with or without replicates, and its number of distinct runs."""
    runs = _runs(kind, rng) + 0.0
    table = pd.DataFrame(np.tile(runs, (rng.integers(1 + (len(runs) < 5), 4), 1)))
    return _finished(table, rng)[0], len(np.unique(runs, axis=0))


def rounded_measurements(rng):
    """Return independent rows whose values repeat, as ages and scores do, and how many differ."""
    shape = rng.choice([50, 300, 1500]), rng.choice([2, 2, 3, 6])
    values = rng.normal(50, rng.choice([3, 10], shape[1]), shape).round()
    table = _finished(pd.DataFrame(values), rng)[0]
    table = table.sort_values(list(table)[:2]) if rng.random() < 0.5 else table
    return table, len(np.unique(values, axis=0))


LONG = (
    "nominal",
    "actual times",
    "two times",
    "changing covariates",
    "gaps",
    "vessels",
    "few levels",
)
DESIGNS = (
    *("factorial", "fractional", "central composite", "Box-Behnken", "mixture"),
    *("mixture by process", "plain"),
)


def scans(kind, rng):
    """Return repeated scans of samples, each row's sample, and the spec's keys."""
    count, width = rng.integers(15, 60), rng.integers(6, 40)
    repeats = rng.integers(1, 5, count) if kind == "uneven" else rng.integers(2, 7)
    truth = rng.permutation(np.repeat(np.arange(count), repeats))
    samples, noise = rng.normal(size=(count, width)), 0.5 if kind == "noisy, with an id" else 0.05
    if kind == "spectra":
        samples = samples[:, :6] @ rng.normal(size=(6, 200)).cumsum(axis=1) / 8
    values = samples[truth] + rng.normal(0, noise, (len(truth), samples.shape[1]))
    table = pd.DataFrame(np.exp(2 * values) if kind == "skewed" else values).add_prefix("x")
    table = table.mask(rng.random(table.shape) < (0.01 if kind == "blanks" else 0))
    table["y"] = rng.normal(size=count)[truth]
    if kind == "noisy, with an id":
        return table.assign(vial=[f"V{sample}" for sample in truth]), truth, {"ignore": "vial"}
    return table, truth, {}


def _crossed(**levels):
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


def study(kind, rng):
    """Return a long table under its usual names, each row's subject, and the spec's keys."""
    count, keys = rng.integers(12, 40), {}
    table = _crossed(unit=range(count), time=SCHEDULES[rng.integers(2)])
    truth = table.pop("unit").to_numpy()
    if kind == "design by time":
        runs = _runs(rng.choice(["central composite", "Box-Behnken", "mixture"]), rng)
        runs = pd.DataFrame(np.unique(runs, axis=0)).add_prefix("x").reset_index(names="unit")
        table = runs.merge(pd.DataFrame({"Time (min)": [15, 30, 45, 60]}), how="cross")
        truth = table.pop("unit").to_numpy()
    elif kind == "drugs by recipe":
        drugs = rng.normal(size=(6, 3))[truth % 6]
        table[["logP", "mass", "pKa"]], table["polymer"] = drugs, truth // 6 * 5.0
    elif kind == "one covariate":
        table["weight"] = rng.normal(70, 10, count)[truth]
    else:
        table["Patient"] = rng.permutation(900)[:count][truth]
        table["arm"], table["sex"] = np.array(list("abc"))[truth % 3], truth % 2
        if kind == "visits":
            labs = rng.normal(size=(count, 8))[truth] + rng.normal(size=(len(table), 8))
            table[[f"lab{at}" for at in range(8)]] = labs
        keys = {"ignore" if kind == "ignored id" else "group": "Patient"} if "id" in kind else {}
    kept = rng.random(len(table)) > (0 if kind == "design by time" else 0.1)
    return table.assign(y=rng.normal(size=len(table)))[kept], truth[kept], keys


def crossed_factors(rng):
    """Return a factorial in which one factor has many levels, as an id has."""
    count = rng.integers(8, 25)
    name, levels = [
        ("pH", range(1, count + 1)),
        ("temperature", np.sort(rng.choice(90, count, replace=False))),
        ("Polymer ID", [f"P{at}" for at in range(count)]),
        ("solvent", [chr(65 + at) * 3 for at in range(count)]),
        ("day", range(1, count + 1)),
    ][rng.integers(5)]
    others = [{"conc": [1, 2, 5, 10, 20]}, {"Time": [10, 20, 30]}, {"a": [0, 1], "b": [3, 4, 6]}]
    table = _crossed(**{name: levels}, **others[rng.integers(3)])
    return table.assign(y=rng.normal(size=len(table)))


SCANS = ("plain", "uneven", "spectra", "skewed", "blanks", "noisy, with an id")
STUDIES = (
    *("design by time", "drugs by recipe", "one covariate"),
    *("visits", "ignored id", "stated id"),
)
