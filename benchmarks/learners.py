"""Model comparison against a plain scikit-learn loop, and linear forward search against mlxtend."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import consift
from benchmarks.peer_models import PEER_LEARNERS
from benchmarks.tables import sized_table
from benchmarks.timing import arguments, cpu_seconds, header, row
from consift.data.splits import folds
from consift.models.solvers.gaussian_process import GaussianProcess
from consift.result import Result
from consift.simulation import dissolution_table
from consift.study.splitting import inner_splits

MLP = {"name": "mlp", "params": {"random_state": 0}}
MODELS = ["linear", "polynomial", "svr", MLP, {"name": "pls", "params": {"n_components": 2}}]
STEPS = 5


def plain_loop(result: Result) -> dict[tuple[str, str, bool], float]:
    """Return the mean RMSE of each row. One fit serves both modes, as a careful user's would."""
    x, y, targets = result.dataset.x, result.dataset.y, result.dataset.targets
    rows, fold_of, _ = result.held_out
    errors = {}
    for entry in result.rows:
        if entry["previous"] == "measured":
            continue
        modes = [False] if entry["link"] == "none" else [False, True]
        predicted = np.zeros((len(modes), *y.shape))
        for fold in np.unique(fold_of):
            train, test = np.sort(rows[fold_of != fold]), rows[fold_of == fold]
            for at, target in enumerate(targets):
                sees = [targets.index(name) for name in entry["sees"][target]]
                model = clone(PEER_LEARNERS[entry["model"]])
                model.fit(np.hstack([x[train], y[train][:, sees]]), y[train, at])
                earlier = [(y if measured else predicted[0])[test][:, sees] for measured in modes]
                new = np.vstack([np.hstack([x[test], values]) for values in earlier])
                predicted[:, test, at] = model.predict(new).reshape(len(modes), -1)
        for measured, values in zip(modes, predicted, strict=True):
            rmse = np.sqrt(np.mean((values - y) ** 2, axis=0)).mean()
            errors[entry["model"], entry["link"], measured] = rmse
    return errors


def comparison(name: str, table: pd.DataFrame, models: list[Any], **spec: Any) -> None:
    curve = [column for column in table if column.startswith("c_")]
    spec = {"targets": curve, "group": False, "models": models} | spec
    ours, result = cpu_seconds(lambda: consift.compare(table, n_jobs=1, **spec))
    theirs, errors = cpu_seconds(lambda: plain_loop(result))
    gap = max(
        abs(
            entry["rmse"]["mean"]
            / errors[entry["model"], entry["link"], entry["previous"] == "measured"]
            - 1
        )
        for entry in result.rows
    )
    line(f"Compare, {name}", theirs, ours, f"RMSE within {gap:.0e}")


def forward(name: str, table: pd.DataFrame, targets: list[str]) -> None:
    """Consift's side is the whole job, with its threshold sweep and profiles."""
    method = {"search": "forward", "model": "linear", "max_features": STEPS}
    spec = {"targets": targets, "methods": [method], "metric": "mae", "outer_folds": 0}
    spec["resampling"] = {"folds": 5}
    ours, result = cpu_seconds(lambda: consift.select(table, n_jobs=1, **spec))
    dataset = result.dataset
    peer = SequentialFeatureSelector(
        LinearRegression(),
        k_features=STEPS,
        scoring="neg_mean_absolute_error",
        cv=[tuple(fold) for fold in folds(dataset, inner_splits(result.resolved)[0])],
    )
    theirs, _ = cpu_seconds(lambda: peer.fit(dataset.x, dataset.y))
    chosen = {dataset.columns[column].source for column in peer.k_feature_idx_}
    same = len(chosen & set(result.runs[0]["selected"]))
    line(f"Forward, {name}", theirs, ours, f"{same} of {STEPS} features")


def process() -> None:
    """scikit-learn's process has the same Matérn kernel, with a length scale per feature."""
    table, truth = dissolution_table(658, seed=402)
    columns = truth["planted"] + truth["times"] + truth["families"]["coating"][:2]
    x, y = (scale(table[names].to_numpy(float)) for names in (columns, truth["targets"]))
    kernel = ConstantKernel() * Matern(np.full(15, 5.0), nu=2.5) + WhiteKernel(0.1)
    fits = (
        partial(GaussianProcess, groups=np.arange(460), seed=0),
        GaussianProcessRegressor(kernel).fit,
    )
    (ours, mine), (theirs, peer) = (
        cpu_seconds(lambda fit=fit: fit(x[:460], y[:460]).predict(x[460:])) for fit in fits
    )
    errors = [f"{np.sqrt(np.mean((fitted - y[460:]) ** 2)):.3f}" for fitted in (mine, peer)]
    line("Gaussian process, 460 x 15 (10x)", theirs, ours, "RMSE {} against {}".format(*errors))


def line(work: str, theirs: float, ours: float, agreement: str) -> None:
    row(work, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}x", agreement)


def simulated_curves(rows: int, times: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    doses = rng.uniform(1, 5, (rows, 3))
    level = (5 + doses @ [3, 2, 1]) * rng.lognormal(0, 0.15, rows)
    curves = np.outer(level, 0.8 ** np.arange(times)) * rng.lognormal(0, 0.05, (rows, times))
    return pd.DataFrame(doses).add_prefix("herb_").join(pd.DataFrame(curves).add_prefix("c_"))


def simulated_wide(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    y = x[:, :8] @ rng.normal(size=(8, 3)) + rng.normal(size=(rows, 3))
    return pd.DataFrame(x).add_prefix("x").join(pd.DataFrame(y).add_prefix("y"))


def main() -> None:
    data = arguments(__doc__).parse_args().data
    warnings.simplefilter("ignore")
    consift.compare(simulated_curves(6, 2), n_jobs=1, targets=["c_0", "c_1"])  # imports
    header("Against a scikit-learn loop (2x)", "Loop, s", "Ours, s", "Ratio", "Agreement")
    process()
    if data:
        warfarin = consift.read_table(data / "pk/warfarin_wide.csv")
        warfarin["sex"] = warfarin["sex"] == "male"
        comparison("warfarin, five learners", warfarin.astype(float), MODELS)
    comparison("18 x 3, 9 times, five learners", simulated_curves(18, 9), MODELS)
    without_mlp = [model for model in MODELS if model != MLP]
    comparison("120 x 3, 3 times, all but `mlp`", simulated_curves(120, 3), without_mlp)
    table, spec = sized_table(658)
    spec |= {"links": "previous"}  # with one contender there is no choice to repeat inside folds
    for name, model in zip(PEER_LEARNERS, MODELS, strict=True):
        comparison(f"658 x 168, 3 folds, `{name}`", table, [model], resampling={"folds": 3}, **spec)

    header("`linear` against mlxtend", "mlxtend, s", "Ours, s", "Ratio", "Agreement")
    if data:
        airline = consift.read_table(data / "airline/atp1d.arff")
        forward("airline (20x)", airline, list(airline.columns[-6:]))
    for rows, columns in ((60, 40), (5000, 100)):
        forward(f"{rows:,} x {columns}", simulated_wide(rows, columns), ["y0", "y1", "y2"])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
