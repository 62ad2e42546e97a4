"""How good the default job's selection is, and how honest its estimate.

A selector sees only the training rows of five outer folds. scikit-learn's ExtraTreesRegressor,
fitted on its choice, predicts the rest. The simulated tables' seeds were not used in tuning.
"""

import json
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GroupKFold

import consift
from benchmarks import peer_selectors as peers
from benchmarks.tables import (
    PUBLIC,
    Job,
    dissolution,
    only_rows,
    public_tables,
    synthetic,
    without_blanks,
)
from benchmarks.timing import arguments, cpu_seconds, header, row, wall_seconds
from consift.data.dataset import Dataset
from consift.forest import warm_up
from consift.metrics import METRICS, f2
from consift.simulation import dissolution_table
from consift.spec.resolved import Resolved

SIMULATED = {
    "dissolution, 658 rows": partial(dissolution, 101),
    "dissolution, 250 rows, noisy": partial(dissolution, 102, 250, 1.7),
    "additive, 250 x 80": partial(synthetic, 103, 250, 80, relevant=8),
    "correlated, 350 x 120": partial(synthetic, 104, 350, 120, correlation=0.9),
    "interactions, 500 x 40": partial(synthetic, 105, 500, 40, 2, interactions=0.7),
    "wide, 120 x 600": partial(synthetic, 106, 120, 600, 1, 5, 0.3, 0.3),
    "weak, 200 x 100": partial(synthetic, 107, 200, 100, 3, 12, 1.2, 0.5, 0.2),
    "tiny, 60 x 30": partial(synthetic, 108, 60, 30, 2, 4, 0.4, 0.3),
}


def default_job(dataset: Dataset, spec: Resolved) -> np.ndarray:
    return peers.mask_of(dataset, peers.run_study(dataset, spec)["selected"])


SELECTORS = {
    "Consift": default_job,
    "All features": peers.all_features,
    "RFECV": peers.rfecv,
    "Plain SFS": peers.plain_sfs,
    "Lasso": peers.lasso,
}


class Showing(NamedTuple):
    error: float
    masks: np.ndarray
    seconds: float

    @property
    def size(self) -> float:
        return self.masks.sum(axis=1).mean()


def show(selector, dataset: Dataset, spec: Resolved) -> Showing:
    """The error is the mean RMSE over targets, each over its spread if the metric is scale-free."""
    spread = dataset.y.std(axis=0) if METRICS[spec.metric].scale_free else 1.0
    y = dataset.y / spread
    predicted, masks, seconds = np.empty_like(y), [], []
    for train, test in GroupKFold(5, shuffle=True, random_state=0).split(y, groups=dataset.groups):
        spent, mask = cpu_seconds(partial(selector, only_rows(dataset, train), spec))
        x = dataset.x[:, mask[dataset.feature_of_column]]
        predicted[test] = y[train].mean(axis=0)
        if mask.any():
            forest = ExtraTreesRegressor(100, random_state=0).fit(x[train], np.squeeze(y[train]))
            predicted[test] = forest.predict(x[test]).reshape(len(test), -1)
        masks.append(mask)
        seconds.append(spent)
    error = np.sqrt(np.mean((predicted - y) ** 2, axis=0)).mean()
    return Showing(error, np.array(masks), np.mean(seconds))


def against_peers(folder: Path | None) -> None:
    header("Table: error (features) seconds", *SELECTORS, "Over best peer", "Our stability")
    ratios, sizes = [], []
    for name, load in (public_tables(folder) | SIMULATED).items():
        job: Job = load()
        found = {label: show(s, without_blanks(job[0]), job[1]) for label, s in SELECTORS.items()}
        ours, *others = found.values()
        ratios.append(ours.error / min(other.error for other in others))
        sizes.append((ours.size, found["RFECV"].size))
        cells = [f"{s.error:#.3g} ({s.size:.0f}) {s.seconds:.1f}" for s in found.values()]
        row(name, *cells, f"{ratios[-1] - 1:+.1%}", f"{consift.stability(ours.masks) or 0:.2f}")
    ours, theirs = np.transpose(sizes)
    print(
        f"\nOver the best peer: {_geometric_mean(ratios) - 1:+.1%} on the geometric mean (+1%), "
        f"{max(ratios) - 1:+.1%} at worst (+5%). Features over RFECV's (0.5): "
        f"{ours.sum() / theirs.sum():.2f} in total, {_geometric_mean(ours / theirs):.2f} on the "
        "geometric mean."
    )


def honesty(n_tables: int) -> None:
    """Each job sees 658 rows. 2,000 more from the same products are the fresh ones."""
    found = []
    for seed in range(200, 200 + n_tables):
        table, truth = dissolution_table(2658, seed)
        result = consift.select(table[:658], **truth["spec"])
        targets, selected = truth["targets"], set(result["selected"])
        fresh = f2(table[658:][targets], result.predict(table[658:])[targets]).mean()
        estimate = result["estimate"]["selected"]["mean"]
        found.append(
            {
                "Estimate minus f2 on fresh rows (within 0.5)": estimate - fresh,
                "f2 over all features (3)": estimate - result["estimate"]["all_features"]["mean"],
                "Planted features found (9)": len(selected & set(truth["planted"])),
                "Other features (3)": len(selected - set(truth["planted"] + truth["times"])),
            }
        )
    header(f"{n_tables} dissolution tables", "Mean", "SD", "Least", "Most")
    for name, values in pd.DataFrame(found).items():
        row(name, *(f"{value:.2f}" for value in values.agg(["mean", "std", "min", "max"])))


def noise(n_tables: int) -> None:
    header(f"{n_tables} tables of pure noise", "Mean estimate of R²", "Tables with a selection")
    for rows, features in ((30, 60), (150, 30)):
        names = [f"x{at}" for at in range(features)] + ["y"]
        draws = np.random.default_rng(300).normal(size=(n_tables, rows, features + 1))
        results = [
            consift.select(pd.DataFrame(d, columns=names), targets="y", metric="r2") for d in draws
        ]
        mean = np.mean([result["estimate"]["selected"]["mean"] for result in results])
        row(f"{rows} x {features}", f"{mean:.2f}", sum(bool(r["selected"]) for r in results))


def duration(folder: Path | None) -> None:
    table, truth = dissolution_table()
    spec, planted = truth["spec"], truth["planted"]
    if folder:
        path, spec = PUBLIC["sopf"]
        table = pd.read_csv(folder / path)
        planted = json.loads((folder / path).with_suffix(".truth.json").read_text())["relevant"]
    seconds, result = wall_seconds(partial(consift.select, table, **spec))
    fit = partial(ExtraTreesRegressor(100).fit, result.dataset.x, result.dataset.y)
    one_fit = np.median([wall_seconds(fit)[0] for _ in range(3)])
    header("Default job, 658 x 168", "Seconds", "In scikit-learn fits (45)", "Selected", "Planted")
    found = len(set(planted) & set(result["selected"]))
    row("All cores", f"{seconds:.1f}", f"{seconds / one_fit:.0f}", len(result["selected"]), found)


def _geometric_mean(values) -> float:
    return float(np.exp(np.mean(np.log(values))))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tables", type=int, default=20, help="for honesty and noise")
    parser.add_argument("--only", nargs="+", default=["peers", "honesty", "noise", "duration"])
    options = parser.parse_args()
    warm_up()
    parts = {
        "peers": partial(against_peers, options.data),
        "honesty": partial(honesty, options.tables),
        "noise": partial(noise, options.tables),
        "duration": partial(duration, options.data),
    }
    for name in options.only:
        parts[name]()


if __name__ == "__main__":
    main()
