"""Each search with each model on three sizes of table, against scikit-learn on the same candidates.

A figure is scikit-learn's CPU time per candidate over ours, with all of our overhead.
"""

import time
import warnings
from functools import cache

import numpy as np
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from threadpoolctl import threadpool_limits

from benchmarks.peer_models import PEER_FORESTS, PEER_LEARNERS
from benchmarks.tables import SIZES, sized_table
from benchmarks.timing import arguments, cpu_seconds, header, row
from consift.data.dataset import Dataset
from consift.data.preparation.prepare import prepare
from consift.data.splits import Split, folds
from consift.job import Study
from consift.spec.given import parse_spec
from consift.spec.resolved import resolve
from consift.spec.table_keys import TableKeys
from consift.study.evaluation import evaluate
from consift.study.outputs import FeatureImportances

SECONDS_PER_SEARCH = 1.0
SEARCHES = ("forward", "backward", "genetic", "importance", "elimination")
SAME_AS_PEERS = {"mlp": {"random_state": 0}, "pls": {"n_components": 2}}
SAMPLES = {40: 25, 658: 9, 6580: 3}
LIBSVM_STEPS = 100_000  # it needs minutes on the large table, so there our lead is understated


@cache
def prepared(rows: int, one_target: bool) -> tuple[Dataset, dict]:
    table, spec = sized_table(rows)
    if one_target:
        spec = {"targets": spec["targets"][0], "ignore": spec["targets"][1:], "metric": "rmse"}
    dataset, complete = prepare(table, parse_spec(spec))
    return dataset, complete.model_dump(include={"targets", "task", "metric"})


@cache
def peer_seconds(dataset: Dataset, split: Split, model: str, subset: int, ranking: bool) -> float:
    train, held_out = next(folds(dataset, split))
    x = dataset.x[:, dataset.columns_of(subset)]
    x, new, y = x[train], x[held_out], np.squeeze(dataset.y[train])
    share = 10 if model in PEER_FORESTS and len(x) > 100 else 1  # of the trees, to save time
    if model in PEER_FORESTS:
        peer = PEER_FORESTS[model](100 // share)
    else:
        peer = clone(PEER_LEARNERS[model])
    if model == "pls":
        peer.n_components = min(2, x.shape[1])
    if model == "svr" and len(x) > 1000:
        peer.regressor[-1].max_iter = LIBSVM_STEPS

    def work() -> None:
        peer.fit(x, y)
        if not ranking:
            peer.predict(new)
        elif model in ("polynomial", "mlp"):  # the others rank by what they have fitted
            permutation_importance(peer, x, y, n_repeats=1, max_samples=min(256, len(x)))

    return share * cpu_seconds(work)[0]


def against_refitting(rows: int, search: str, model: str) -> str:
    # scikit-learn fits these one target at a time, and one target makes the same comparison.
    dataset, spec = prepared(rows, one_target=model in ("svr", "mlp", "pls"))
    seeded = {"name": model, "params": SAME_AS_PEERS.get(model, {})}
    one_run = {"methods": [{"search": search, "model": seeded}], "resampling": {"repeats": 1}}
    given = parse_spec(spec | one_run | {"racing": False, "outer_folds": 0})
    study = Study(dataset, resolve(given, TableKeys.model_validate(spec), dataset.n_groups))
    test = study.take()  # the test against chance comes first, and is no part of a search
    study.deliver(test, evaluate(dataset, test))
    asked, ours = [], 0.0
    started = time.process_time()
    while ours < SECONDS_PER_SEARCH and (task := study.take()):
        if not isinstance(task.setup.output, FeatureImportances | None):  # the search is over
            break
        study.deliver(task, evaluate(dataset, task))
        ours = time.process_time() - started
        asked += [(task.setup, c.subset) for c in task.candidates if c.subset]
    # Like candidates lie side by side, so each sample stands for those around it.
    asked.sort(key=lambda one: (one[0].output is None, one[1].bit_count()))
    theirs = 0.0
    for alike in np.array_split(np.arange(len(asked)), min(SAMPLES.get(rows, 1), len(asked))):
        setup, subset = asked[alike[len(alike) // 2]]
        ranking = setup.output is not None
        theirs += len(alike) * peer_seconds(dataset, setup.split, model, subset, ranking)
    return f"{theirs / ours:.{0 if theirs > 10 * ours else 1}f}x"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", default=[*PEER_FORESTS, *PEER_LEARNERS], help="models")
    parser.add_argument("--rows", nargs="+", type=int, default=list(SIZES.values()))
    options = parser.parse_args()
    header("Model", "Table", *SEARCHES)
    for model in options.only:
        for search in SEARCHES:
            against_refitting(41, search, model)  # imports and first calls
        for size, rows in SIZES.items():
            if rows in options.rows:
                row(model, size, *(against_refitting(rows, s, model) for s in SEARCHES))


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
