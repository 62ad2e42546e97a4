"""How well the default job predicts beside five peers, and how seldom it takes noise for signal.

The error is the RMSE of the job's own predictions over the target's SD, averaged over targets, on
five folds by group. For classes it is that of the indicators.
"""

import hashlib
import json
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

import consift
from benchmarks import generators, peer_predictors, suite
from benchmarks.tables import only_rows
from benchmarks.timing import arguments, cpu_seconds, header, row
from consift.data.curves.possible_values import as_delivered
from consift.data.dataset import Column, Dataset, Feature
from consift.data.preparation.prepare import prepare
from consift.job import Study
from consift.models.kernels import warm_up
from consift.prediction.final_model import final_subset, fitted_model
from consift.service.local_run import run_study
from consift.simulation import dissolution_table
from consift.spec.given import parse_spec

NOISE_COLUMNS = 10


def default_job(dataset, spec):
    study = Study(dataset, spec.model_copy(update={"outer_folds": 0}))
    run_study(study, 1, progress=False, checkpoint=None)
    return study.result()


def outer_folds(dataset):
    return GroupKFold(5, shuffle=True, random_state=0).split(dataset.y, groups=dataset.groups)


def error_of(dataset, predict) -> float:
    predicted = np.empty_like(dataset.y)
    for train, test in outer_folds(dataset):
        predicted[test] = predict(train, test)
    rmse = np.sqrt(np.nanmean((predicted - dataset.y) ** 2, axis=0))
    return float(np.mean(rmse / np.nanstd(dataset.y, axis=0)))


def peer_errors(dataset, cache: Path | None) -> dict[str, float]:
    content = b"".join(
        np.ascontiguousarray(a).tobytes() for a in (dataset.x, dataset.y, dataset.groups)
    )
    path = cache and cache / f"{hashlib.sha256(content).hexdigest()[:16]}.json"
    if path and path.exists():
        return json.loads(path.read_text())
    errors = {
        name: error_of(dataset, partial(peer_predictors.predict, peer, dataset))
        for name, peer in peer_predictors.PEERS.items()
    }
    if path:
        path.write_text(json.dumps(errors))
    return errors


def our_error(dataset, spec) -> tuple[float, float]:
    """Return the error, and the mean number of features."""
    sizes = []

    def predict(train, test):
        result = default_job(only_rows(dataset, train), spec)
        sizes.append(len(result.selected))
        found = fitted_model(result).predict(
            dataset.x[test][:, dataset.columns_of(final_subset(result))]
        )
        return as_delivered(dataset, spec, train, found)

    return error_of(dataset, predict), float(np.mean(sizes))


def with_noise(dataset: Dataset, seed: int) -> Dataset:
    """Half the columns are normal and half uniform. In a table with groups, two vary by group."""
    random, first = np.random.default_rng(seed), len(dataset.columns)
    shape = len(dataset.y), NOISE_COLUMNS // 2
    noise = np.hstack([random.normal(size=shape), random.random(shape)])
    noise[:, [0, -1]] = noise[dataset.groups][:, [0, -1]]
    names = [f"~noise {at}" for at in range(NOISE_COLUMNS)]
    return replace(
        dataset,
        x=np.hstack([dataset.x, noise]),
        columns=dataset.columns + tuple(map(Column, names)),
        features=dataset.features + tuple(Feature(n, (first + at,)) for at, n in enumerate(names)),
    )


def _jobs(options):
    for entry in suite.entries(options.data):
        if (
            "set-aside" if entry.set_aside else "real" if entry.real else "simulated"
        ) in options.tables_of:
            table, spec = entry.load()
            yield entry, *prepare(table, parse_spec(spec))


def against_peers(options) -> None:
    header("Table", "Consift", "Best peer", "Ratio", "Features", "Ratio with a quarter")
    found = []
    for entry, dataset, spec in _jobs(options):
        peer, least = min(peer_errors(dataset, options.cache).items(), key=lambda pair: pair[1])
        error, size = our_error(dataset, spec)
        n_features = len(dataset.features)
        quarter = np.nan
        if entry.real and n_features >= 15:
            limited = spec.model_copy(update={"max_features": round(n_features / 4)})
            quarter = our_error(dataset, limited)[0] / least
        share = max(size, 1) / n_features
        found.append((entry.set_aside, entry.real, error / least, share, quarter))
        cells = f"{least:.3f} {peer}", f"{error / least:.2f}", f"{size:.0f} of {n_features}"
        row(entry.name, f"{error:.3f}", *cells, f"{quarter:.2f}")
    table = pd.DataFrame(found, columns=["aside", "real", "ratio", "share", "quarter"])
    header("Tables", "Count", "Ratio", "Worst", "Share of features", "Ratio with a quarter")
    parts = {"All": table, "Real": table[table.real]}
    for (aside, real), part in table.groupby(["aside", "real"]):
        parts[f"{'Set aside' if aside else 'Tuned on'}, {'real' if real else 'simulated'}"] = part
    for name, part in parts.items():
        ratio, share, quarter = np.exp(np.log(part[["ratio", "share", "quarter"]]).mean())
        row(
            name,
            len(part),
            f"{ratio:.3f}",
            f"{part.ratio.max():.2f}",
            f"{share:.0%}",
            f"{quarter:.2f}",
        )


def added_noise(options) -> None:
    found = []
    for seed, (entry, dataset, spec) in enumerate(_jobs(options)):
        result = default_job(with_noise(dataset, seed), spec)
        noise = [each for each in result.features if each["name"].startswith("~noise")]
        selected = sum(each["name"] in result.selected for each in noise)
        found.append((entry.set_aside, entry.real, selected, sum(n["confirmed"] for n in noise)))
    header("Set aside", "Real", "Added noise columns", "Selected", "Confirmed")
    for kind, part in pd.DataFrame(found).groupby([0, 1]):
        row(*kind, NOISE_COLUMNS * len(part), part[2].sum(), part[3].sum())


def pure_noise(options) -> None:
    def plain(random, rows, features, targets=1):
        x = random.normal(size=(rows, features))
        return generators.framed(x, random.normal(size=(rows, targets)))

    def skewed(random):
        x = np.hstack([random.lognormal(0, 1.5, (60, 15)), random.random((60, 25)) < 0.08])
        return generators.framed(x, random.lognormal(0, 1.2, 60))

    def small_and_skewed(random):
        return generators.framed(random.lognormal(0, 1, (25, 5)), random.lognormal(0, 1.2, 25))

    def classes(random):
        return generators.framed(random.normal(size=(80, 30)), random.choice(list("AAAB"), 80))

    def long(random):
        group = np.repeat(np.arange(25), 5)
        x = np.column_stack([random.normal(size=(25, 8))[group], np.tile([5, 10, 15, 30, 45], 25)])
        return generators.framed(x, random.normal(size=25)[group] + random.normal(0, 0.2, 125))

    kinds = {
        "20 x 10": partial(plain, rows=20, features=10),
        "30 x 60": partial(plain, rows=30, features=60),
        "150 x 30, 3 targets": partial(plain, rows=150, features=30, targets=3),
        "25 x 5, skewed": small_and_skewed,
        "Skewed, with rare flags": skewed,
        "Classes": classes,
        "25 curves of 5 points": long,
    }
    header(f"{options.tables} tables of pure noise", "With a selection", "p-values under 0.05")
    for name, kind in kinds.items():
        tables = (kind(np.random.default_rng([900, seed])) for seed in range(options.tables))
        results = [consift.select(table, 1, **spec, outer_folds=0) for table, spec in tables]
        small = np.mean([each["p_value"] < 0.05 for result in results for each in result.features])
        row(name, f"{np.mean([bool(result.selected) for result in results]):.1%}", f"{small:.1%}")


def planted(options) -> None:
    found = []
    for seed in range(700, 710):
        table, truth = dissolution_table(seed=seed)
        result = consift.select(table, 1, **truth["spec"], outer_folds=0)
        confirmed = {each["name"] for each in result.features if each["confirmed"]}
        others = set(result.selected) - {*truth["planted"], *truth["times"]}
        found.append((len(confirmed & set(truth["planted"])), len(others & confirmed), len(others)))
    header("10 dissolution tables", "Mean", "Least", "Most")
    names = "Planted and confirmed, of 10", "Others confirmed", "Others selected"
    for name, values in zip(names, np.transpose(found), strict=True):
        row(name, f"{values.mean():.1f}", values.min(), values.max())


def duration(options) -> None:
    def timed(name, table, spec) -> float:
        seconds, result = cpu_seconds(partial(consift.select, table, 1, **spec))
        fit = partial(ExtraTreesRegressor(100).fit, result.dataset.x, result.dataset.y.squeeze())
        fits = seconds / cpu_seconds(fit)[0]
        row(name, "{:,} x {}".format(*result.dataset.x.shape), f"{seconds:.1f}", f"{fits:.1f}")
        return fits

    header("Default job with its estimate", "Shape", "CPU seconds", "In scikit-learn fits")
    for rows in (658, 6580):
        table, truth = dissolution_table(rows, seed=711)
        timed("Simulated", table, truth["spec"])
    real = [timed(e.name, *e.load()) for e in suite.entries(None) if e.set_aside]
    row(
        "Real: geometric mean; worst", "", "", f"{np.exp(np.log(real).mean()):.1f}; {max(real):.1f}"
    )


def main() -> None:
    parts = {
        part.__name__: part for part in (against_peers, added_noise, pure_noise, planted, duration)
    }
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    kinds = ["real", "simulated", "set-aside"]
    parser.add_argument("--tables-of", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--tables", type=int, default=200, help="of each kind of pure noise")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' errors")
    options = parser.parse_args()
    warm_up()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in options.only:
            parts[name](options)


if __name__ == "__main__":
    main()
