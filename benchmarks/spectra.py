"""The job's own preprocessing of spectra, beside the best by hand and beside preprocessed PLS.

The error is the RMSE over the target's SD, on five folds by group. The choice was tuned on corn,
tecator and seeds below 70.
"""

import warnings
from dataclasses import replace
from functools import partial

from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from threadpoolctl import threadpool_limits

import consift
from benchmarks import generators
from benchmarks.quality import error_of, our_error
from benchmarks.tables import PUBLIC
from benchmarks.timing import arguments, cpu_seconds, header, row
from consift.data.preparation.prepare import prepare
from consift.spec.given import parse_spec


def snv(x):
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True)


def derivative(x, order):
    return savgol_filter(x, 11, 2, order)


BY_HAND = {
    "none": lambda x: x,
    "SNV": snv,
    "first derivative": partial(derivative, order=1),
    "second derivative": partial(derivative, order=2),
    "SNV, first derivative": lambda x: derivative(snv(x), 1),
}


def pls(dataset, train, test):
    """The training rows choose the preprocessing and the number of components."""
    searches = []
    for preprocess in BY_HAND.values():
        x, grid = preprocess(dataset.x), {"n_components": [2, 4, 6, 9, 12, 16, 20]}
        search = GridSearchCV(PLSRegression(scale=False), grid, cv=GroupKFold(4))
        search.fit(x[train], dataset.y[train], groups=dataset.groups[train])
        searches.append((search.best_score_, search.predict(x[test])))
    return max(searches, key=lambda search: search[0])[1]


def tables(folder):
    for name, wanted in {"corn": ["Protein", "Oil"], "tecator": ["fat"]}.items():
        path, spec = PUBLIC[name]
        for target in wanted if folder else ():
            others = [each for each in spec["targets"] if each != target]
            yield f"{name}, {target}", folder / path, {"targets": target, "ignore": others}
    for seed, scatter in (71, 0.05), (72, 0.2):
        table, spec = generators.spectra(seed, 100, 200, scatter)
        first, second = spec["targets"]
        yield f"simulated, scatter {scatter}", table, {"targets": first, "ignore": second}


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    header(
        "Table", "Consift", "Best by hand", "Ratio", "Preprocessed PLS", "Ratio", "Time over raw"
    )
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name, table, given in tables(folder):
            dataset, spec = prepare(table, parse_spec(given))
            raw = spec.model_copy(update={"preprocess": False})
            by_hand = {
                how: our_error(replace(dataset, x=preprocess(dataset.x)), raw)[0]
                for how, preprocess in BY_HAND.items()
            }
            how, ours = min(by_hand, key=by_hand.get), our_error(dataset, spec)[0]
            peer = error_of(dataset, partial(pls, dataset))
            with_it, without = (
                cpu_seconds(partial(consift.select, table, 1, **given, preprocess=each))[0]
                for each in ("auto", False)
            )
            ratios = (f"{ours / other:.2f}" for other in (by_hand[how], peer))
            cells = f"{by_hand[how]:.3f} {how}", next(ratios), f"{peer:.3f}", next(ratios)
            row(name, f"{ours:.3f}", *cells, f"{with_it / without:.2f}")


if __name__ == "__main__":
    main()
