"""Do the estimate, the intervals and the chances hold on fresh rows?

    python -m benchmarks.honesty --tables 100 --data DIR

Each simulated table is drawn together with the fresh rows that a user of it would meet, and gets
the default job. Seeds below 2000 were used for tuning.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import consift
from benchmarks.timing import arguments, header, row

MINUTES = np.array([10, 20, 30, 45])
TARGETS = [f"q{minutes}" for minutes in MINUTES]
FRESH = 300
BINS = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.001])


class Case(NamedTuple):
    table: pd.DataFrame
    fresh: pd.DataFrame
    spec: dict


def slowness(x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the log of the dissolution time. The last column is idle."""
    slopes = random.uniform(0.15, 0.45, 3) * random.choice([-1, 1], 3)
    bend, joint = random.normal(0, 0.12, 2)
    return 3.2 + x[:, :3] @ slopes + bend * (x[:, 0] ** 2 - 1) + joint * x[:, 1] * x[:, 2]


def settings(rows: int, random: np.random.Generator) -> np.ndarray:
    shape = (rows, 4)
    return random.normal(size=shape) if random.random() < 0.5 else random.uniform(-1.7, 1.7, shape)


def curves(x: np.ndarray, log_time: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    dissolved = -100 * np.expm1(-MINUTES / np.exp(log_time)[:, None])
    dissolved += random.normal(0, 1.5, dissolved.shape)
    return pd.DataFrame(np.c_[x, dissolved], columns=[*"abcd", *TARGETS]).round(2)


def plain(random: np.random.Generator) -> Case:
    rows = int(random.integers(60, 121))
    x = settings(rows + FRESH, random)
    noise = random.normal(0, random.uniform(0.1, 0.35), len(x))
    table = curves(x, slowness(x, random) + noise, random)
    return Case(table[:rows], table[rows:], {"targets": TARGETS, "metric": "rmse"})


def grouped(random: np.random.Generator) -> Case:
    """Three replicates of each formulation, which share its batch's error. Nothing names them."""
    groups = int(random.integers(30, 51))
    x = settings(groups + FRESH, random)
    log_time = slowness(x, random) + random.normal(0, random.uniform(0.1, 0.35), len(x))
    of_row = np.r_[np.arange(groups).repeat(3), groups : len(x)]
    table = curves(x[of_row], log_time[of_row] + random.normal(0, 0.04, len(of_row)), random)
    return Case(table[: 3 * groups], table[3 * groups :], {"targets": TARGETS, "metric": "rmse"})


def long(random: np.random.Generator) -> Case:
    """One row per point, with the time as a column under a name that says nothing."""
    count = int(random.integers(25, 41))
    x = settings(count + FRESH, random)
    noise = random.normal(0, random.uniform(0.1, 0.35), len(x))
    wide = curves(x, slowness(x, random) + noise, random)
    points = wide.loc[wide.index.repeat(len(MINUTES)), list("abcd")].reset_index(drop=True)
    points = points.assign(e=np.tile(MINUTES, len(x)), q=wide[TARGETS].to_numpy().ravel())
    rows = count * len(MINUTES)
    return Case(points[:rows], points[rows:], {"targets": "q", "metric": "rmse"})


def drifting(random: np.random.Generator) -> Case:
    """The process wanders, and so do two columns. Fresh rows are the next sixth as many, in each
    of many futures, since one future alone is a single draw of the drift."""
    rows = int(random.integers(80, 121))
    ahead, futures = rows // 6, 20
    past = random.normal(size=(rows, 3)).cumsum(axis=0)
    later = past[-1] + random.normal(size=(futures, ahead, 3)).cumsum(axis=1)
    walks = np.vstack([past, *later]) / np.sqrt(rows / 6)
    x = settings(len(walks), random)
    x[:, 2:] = 0.5 * x[:, 2:] + walks[:, 1:] - walks[:rows, 1:].mean(axis=0)
    drift = random.uniform(0.15, 0.35) * (walks[:, 0] - walks[:rows, 0].mean())
    table = curves(x, slowness(x, random) + drift + random.normal(0, 0.1, len(x)), random)
    days = np.r_[:rows, np.tile(np.arange(rows, rows + ahead), futures)]
    table["made"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    return Case(table[:rows], table[rows:], {"targets": TARGETS, "metric": "rmse"})


KINDS: dict[str, Callable[[np.random.Generator], Case]] = {
    kind.__name__: kind for kind in (plain, grouped, long, drifting)
}


def job(table: pd.DataFrame, spec: dict, kept: Path | None, name: str) -> consift.Result:
    if kept and (kept / name).exists():
        return consift.Result.from_bytes((kept / name).read_bytes())
    result = consift.select(table, n_jobs=1, progress=False, **spec)
    if kept:
        kept.mkdir(parents=True, exist_ok=True)
        (kept / name).write_bytes(result.to_bytes())
    return result


def fitting_estimate(result: consift.Result, later: bool) -> float:
    harder = [each for each in result.estimate["harder"] if later and each["kind"] == "time"]
    return (harder[0] if harder else result.estimate)["selected"]["mean"]


def is_similar(reference: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """The regulators' rule, written out again as an independent check."""
    past = np.fmax(measured, reference) > 85
    used = past.cumsum(axis=1) == past  # up to the first point that is past 85%
    mean_square = np.mean(np.square(measured - reference), axis=1, where=used)
    return (used.sum(axis=1) >= 3) & (50 * np.log10(100 / np.sqrt(1 + mean_square)) > 50)


def chances(
    result: consift.Result, fresh: pd.DataFrame, measured: np.ndarray, references: np.ndarray
) -> Iterator[pd.DataFrame]:
    complete = ~np.isnan(measured).any(axis=1)
    for reference in references:
        found = result.predict(fresh, reference)[["chance_similar", "similar"]][complete]
        observed = is_similar(reference, measured[complete])
        yield found.assign(chance=found["chance_similar"], observed=observed)


def show_chances(name: str, found: pd.DataFrame, last: pd.DataFrame | None = None) -> None:
    """`found` has each `chance`, and what was `observed`."""
    bins = found.groupby(np.digitize(found["chance"], BINS))
    parts = [bins.get_group(at) if at in bins.groups else found[:0] for at in range(1, len(BINS))]
    parts.append(found[found["similar"].astype(bool)] if last is None else last)
    cells = (
        f"{part['chance'].mean():.0%} / {part['observed'].mean():.0%} ({len(part)})"
        for part in parts
    )
    row(name, *(cell if len(part) else "" for cell, part in zip(cells, parts, strict=True)))


def chance_header(last: str = "Predicted as similar") -> None:
    bins = (f"{low:.0%} to {high:.0%}" for low, high in pairwise(BINS))
    header("Stated / observed (pairs)", *bins, last)


def simulated(kinds: list[str], seeds: range, kept: Path | None) -> None:
    figures, judged = {kind: [] for kind in kinds}, {kind: [] for kind in kinds}
    for seed in seeds:
        for kind in kinds:
            random = np.random.default_rng([seed, list(KINDS).index(kind)])
            table, fresh, spec = KINDS[kind](random)
            result = job(table, spec, kept, f"{kind}-{seed}.zip")
            score = result.score(fresh)
            rows = pd.DataFrame(score["rows"])
            covered = rows.filter(like="_covered").mean(axis=1)
            far = rows["outside_training"]
            unusual = rows["outside"].str.contains("combination").mean()
            estimate = fitting_estimate(result, later=kind == "drifting")
            figures[kind].append(
                (
                    estimate,
                    score["score"],
                    score["coverage"],
                    covered[far].sum(),
                    far.sum(),
                    unusual,
                )
            )
            if kind != "long":
                references = table[TARGETS].sample(2, random_state=0).to_numpy().clip(0)
                judged[kind] += chances(result, fresh, fresh[TARGETS].to_numpy(), references)
    header(
        *("Kind", "Tables", "Estimated RMSE", "On fresh rows", "Ratio", "90% intervals cover"),
        *("Of rows flagged as outside", "Flagged as a combination"),
    )
    for kind, of_kind in figures.items():
        estimate, actual, coverage, covered_far, far, unusual = np.array(of_kind, float).T
        ratio = estimate.mean() / actual.mean()
        error = (estimate - ratio * actual).std() / actual.mean() / np.sqrt(len(of_kind))
        row(
            *(kind, len(of_kind), f"{estimate.mean():.2f}", f"{actual.mean():.2f}"),
            *(f"{ratio:.3f} ± {error:.3f}", f"{coverage.mean():.1%}"),
            *(f"{covered_far.sum() / far.sum():.1%}", f"{unusual.mean():.1%}"),
        )
    chance_header()
    for kind, of_kind in judged.items():
        if of_kind:
            show_chances(kind, pd.concat(of_kind))


def batches(data: Path, kept: Path | None) -> None:
    """Žagar and Mihelič 2022, doi:10.1038/s41597-022-01203-x."""
    table = pd.read_csv(data / "batches" / "Laboratory.csv", sep=None, engine="python")
    outcomes = list(table.columns[table.columns.get_loc("dissolution_av") + 1 :])
    spec = {"targets": "dissolution_av", "ignore": outcomes, "categorical": "strength"}
    result = job(table[:800], spec | {"metric": "rmse"}, kept, "batches.zip")
    score = result.score(table[800:])
    header("Batches", "Like the table's", "Later rows", "The last 205", "90% intervals cover")
    estimates = (fitting_estimate(result, later) for later in (False, True))
    row("RMSE", *map("{:.2f}".format, (*estimates, score["score"])), f"{score['coverage']:.1%}")


def injectables(data: Path, kept: Path | None) -> None:
    """Bannigan et al., doi:10.26434/chemrxiv-2021-mxrxw-v2. Each fifth of the drug and polymer
    pairs is predicted by a job on the rest, against 20 of that job's curves as references."""
    table = consift.read_table(data / "injectables" / "Dataset_14_feat.xlsx")
    curve = {"id": "Experimental_index", "time": "Time", "at": [1, 7, 14]}
    spec = {"targets": "Release", "target_scale": 100, "curve": curve, "metric": "f2"}
    fold = pd.factorize(table["DP_Group"], sort=True)[0] % 5
    judged, covered = [], []
    for at in range(5):
        result = job(table[fold != at], spec | {"group": "DP_Group"}, kept, f"injectables-{at}.zip")
        rows = pd.DataFrame(result.score(table[fold == at])["rows"])
        known = pd.DataFrame(result.dataset.y).dropna()
        references = known[known.max(axis=1) > 2].sample(20, random_state=0).to_numpy()
        measured = rows.filter(regex="^Release.*_measured").to_numpy(float)
        judged += chances(result, table[fold == at], measured, references)
        covered.append(rows.filter(like="_covered").to_numpy(float))
    chance_header()
    show_chances("injectables", pd.concat(judged))
    print(f"\nIts 90% intervals cover {np.nanmean(np.vstack(covered)):.1%}.")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--tables", type=int, default=100, help="of each kind")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), choices=KINDS)
    parser.add_argument("--keep", type=Path, help="a folder for the jobs, to judge them again")
    given = parser.parse_args()
    if given.tables:
        simulated(given.kinds, range(given.first_seed, given.first_seed + given.tables), given.keep)
    if given.data:
        batches(given.data, given.keep)
        injectables(given.data, given.keep)
