"""Model comparison against a plain scikit-learn loop, and linear forward search against mlxtend.

python -m benchmarks.learners [--data DIR]
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

import consift
from benchmarks.timing import cpu_seconds
from consift.result import Result
from consift.spec import parse_spec
from consift.splits import folds
from consift.study.procedure import inner_splits

MODELS = ["linear", "polynomial", "svr", {"name": "mlp", "params": {"random_state": 0}}, "pls"]
STEPS = 5


def scaled(*steps: Any) -> Any:
    pipeline = make_pipeline(StandardScaler(), *steps)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler(), check_inverse=False)


PEERS = {
    "linear": LinearRegression(),
    "polynomial": make_pipeline(
        StandardScaler(), PolynomialFeatures(include_bias=False), LinearRegression()
    ),
    "svr": scaled(SVR(kernel="linear")),
    "mlp": scaled(MLPRegressor(random_state=0)),
    "pls": PLSRegression(),
}


def plain_loop(result: Result) -> dict[tuple[str, str, bool], float]:
    """Return the mean RMSE of each row. One fit serves both modes, as a careful user's would."""
    x, y, targets = result.dataset.x, result.dataset.y, result.dataset.targets
    errors = {}
    for row in result.rows:
        if row["previous"] == "measured":
            continue
        modes = [False] if row["link"] == "none" else [False, True]
        predicted = np.zeros((len(modes), *y.shape))
        for train, test in LeaveOneOut().split(x):
            for at, target in enumerate(targets):
                sees = [targets.index(name) for name in row["sees"][target]]
                model = clone(PEERS[row["model"]])
                model.fit(np.hstack([x[train], y[train][:, sees]]), y[train, at])
                earlier = [(y if measured else predicted[0])[test][:, sees] for measured in modes]
                new = np.vstack([np.hstack([x[test], values]) for values in earlier])
                predicted[:, test[0], at] = model.predict(new)
        for measured, values in zip(modes, predicted, strict=True):
            rmse = np.sqrt(np.mean((values - y) ** 2, axis=0)).mean()
            errors[row["model"], row["link"], measured] = rmse
    return errors


def comparison(name: str, table: pd.DataFrame, models: list[Any]) -> str:
    targets = [column for column in table if column.startswith("c_")]
    spec = {"targets": targets, "group": False, "models": models}
    ours, result = cpu_seconds(lambda: consift.compare(table, n_jobs=1, **spec))
    theirs, errors = cpu_seconds(lambda: plain_loop(result))
    gap = max(
        abs(
            row["rmse"]["mean"] / errors[row["model"], row["link"], row["previous"] == "measured"]
            - 1
        )
        for row in result.rows
    )
    work = f"Leave-one-out comparison, {name}, {len(models)} learners"
    return line(work, "scikit-learn loop", theirs, ours, 2, f"RMSE within {gap:.0e}")


def forward(name: str, table: pd.DataFrame, targets: list[str]) -> str:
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
        cv=[tuple(fold) for fold in folds(dataset, inner_splits(parse_spec(spec))[0])],
    )
    theirs, _ = cpu_seconds(lambda: peer.fit(dataset.x, dataset.y))
    chosen = {dataset.columns[column].source for column in peer.k_feature_idx_}
    same = len(chosen & set(result.runs[0]["selected"]))
    work = f"Forward search with `linear` to {STEPS} features, {name}"
    return line(work, "mlxtend", theirs, ours, 20, f"{same} of {STEPS} features")


def line(work: str, peer: str, theirs: float, ours: float, target: int, agreement: str) -> str:
    cells = [work, peer, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}x", f"{target}x"]
    return f"| {' | '.join(cells)} | {agreement} |"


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="A folder with pk/ and airline/")
    data = parser.parse_args().data
    warnings.simplefilter("ignore")
    consift.compare(simulated_curves(6, 2), n_jobs=1, targets=["c_0", "c_1"])  # imports
    without_mlp = [model for model in MODELS if isinstance(model, str)]
    print("| Work | Peer | Peer, CPU s | Consift, CPU s | Ratio | Target | Agreement |")
    print("|---|---|---|---|---|---|---|")
    if data:
        warfarin = consift.read_table(data / "pk/warfarin_wide.csv")
        warfarin["sex"] = warfarin["sex"] == "male"
        print(comparison("warfarin", warfarin.astype(float), MODELS), flush=True)
    print(comparison("simulated, 18 x 3, 9 times", simulated_curves(18, 9), MODELS), flush=True)
    print(comparison("simulated, 120 x 3, 3 times", simulated_curves(120, 3), without_mlp))
    if data:
        airline = consift.read_table(data / "airline/atp1d.arff")
        print(forward("airline", airline, list(airline.columns[-6:])), flush=True)
    for rows, columns in ((60, 40), (5000, 100)):
        table = simulated_wide(rows, columns)
        print(forward(f"simulated, {rows} x {columns}", table, ["y0", "y1", "y2"]), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
