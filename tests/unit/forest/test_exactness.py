"""A candidate's outcome is the same to the bit alone, in any batch, and in any column order."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consift.data.preparation.prepare import prepare
from consift.data.splits import Split
from consift.data.subsets import from_mask
from consift.models.base import Candidate
from consift.models.forest.fold_arrays import SortedTable, encode_targets
from consift.models.forest.growing import Forest, Grower, predict_all_columns, salts_for
from consift.models.forest.structures import WAVE_ROWS
from consift.models.spec import ModelSpec
from consift.spec.given import parse_spec
from consift.study.evaluation import evaluate
from consift.study.tasks import Setup, Task


def mixed_table(random, n_rows, n_features, n_targets, blanks):
    kinds = [
        lambda: random.normal(size=n_rows),
        lambda: random.integers(2, size=n_rows),
        lambda: random.integers(9, size=n_rows),
        lambda: 1e9 + random.integers(50, size=n_rows),
        lambda: random.choice(["a", "b", "c"], n_rows),
        lambda: np.where(random.random(n_rows) < 0.8, 0, random.random(n_rows)),
    ]
    table = pd.DataFrame({f"x{at}": kinds[at % 6]() for at in range(n_features)})
    targets = [f"y{at}" for at in range(n_targets)]
    for target in targets:
        table[target] = (50 + 10 * table["x0"] + 5 * random.normal(size=n_rows)).round()
    if blanks:
        holes = random.random(table.shape) < 0.1
        holes[:8] = False
        table = table.mask(holes)
    return table, targets


def candidates_like_a_search(random, n_features):
    base = from_mask(random.random(n_features) < random.random())
    steps = [base ^ 1 << feature for feature in range(n_features)]
    population = [from_mask(random.random(n_features) < 0.5) for _ in range(20)]
    return tuple(Candidate(subset, int(random.choice([3, 12]))) for subset in steps + population)


def outcomes(table, targets, setup, candidates):
    dataset, _ = prepare(table, parse_spec({"targets": targets, "group": False}))
    candidates = [c._replace(subset=c.subset & dataset.everything) for c in candidates]
    return lambda picks: (
        evaluate(dataset, Task(setup, tuple(candidates[at] for at in picks))).outcomes
    )


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10_000),
    n_rows=st.sampled_from([12, 60, 170]),
    n_features=st.sampled_from([2, 7, 17, 70]),
    n_targets=st.sampled_from([1, 3, 5]),
    blanks=st.booleans(),
    model=st.sampled_from(["bagging", "extra_trees"]),
    node_share=st.sampled_from([1, 0.3]),
    metric=st.sampled_from(["f2", "arrmse", "mae"]),
    split=st.sampled_from([Split("holdout", 0.3, 1), Split("kfold", 3, 2)]),
)
def test_a_score_does_not_depend_on_its_batch_or_the_order_of_columns(
    seed, n_rows, n_features, n_targets, blanks, model, node_share, metric, split
):
    random = np.random.default_rng(seed)
    table, targets = mixed_table(random, n_rows, n_features, n_targets, blanks)
    setup = Setup(split, ModelSpec(name=model, node_share=node_share), metric, seed)
    candidates = candidates_like_a_search(random, n_features)
    score = outcomes(table, targets, setup, candidates)
    together = score(range(len(candidates)))
    assert all(isinstance(outcome, float) for outcome in together)

    picks = random.permutation(len(candidates))[: len(candidates) // 2]
    assert [score([at])[0] for at in picks[:5]] == [together[at] for at in picks[:5]]
    shuffled = outcomes(table[random.permutation(table.columns)], targets, setup, candidates)
    assert shuffled(picks) == [together[at] for at in picks]


@pytest.mark.parametrize("model", ["bagging", "extra_trees"])
def test_nodes_too_large_for_a_wave_grow_as_shared_ones_do(model):
    random = np.random.default_rng(0)
    table, targets = mixed_table(random, 5 * WAVE_ROWS, 3, 2, blanks=False)
    x, y = table.drop(columns=targets).to_numpy(float), table[targets].to_numpy()
    train, held_out = np.split(np.arange(len(x)), [4 * WAVE_ROWS])
    columns = SortedTable(x, salts_for(["a", "b", "c"])).fold(np.arange(3), train, held_out)
    grower = Grower(columns, encode_targets(y[train], False), Forest(model == "bagging"))
    # Two equal subsets share every node, so none of theirs is grown in a wave.
    alone, shared = (
        grower.predict(np.ones((n, 3), bool), np.arange(n), np.full(n, 3))[0] for n in (1, 2)
    )
    assert np.ptp(alone) > 10
    np.testing.assert_array_equal(alone, shared)


@pytest.mark.parametrize("bagging", [True, False])
def test_many_classes_summed_from_the_right_give_the_same_bits(bagging):
    random = np.random.default_rng(0)
    level = random.integers(40, size=500)
    x = np.column_stack([np.eye(40)[level], random.normal(size=(500, 2))])
    y = np.eye(11)[(level + (x[:, -1] > 0) + (random.random(500) < 0.2)) % 11]
    table = SortedTable(x, salts_for([str(at) for at in range(42)]))
    columns = table.fold(np.arange(42), np.arange(400), np.arange(400, 500))
    quick = encode_targets(y[:400], False)
    plain = quick._replace(quads=quick.quads._replace(are_many_classes=False))
    assert quick.quads.are_many_classes
    growers = (Grower(columns, targets, Forest(bagging)) for targets in (quick, plain))
    np.testing.assert_array_equal(*(predict_all_columns(grower, 42, 5) for grower in growers))


def scores_of_both_forests():
    random = np.random.default_rng(0)
    table, targets = mixed_table(random, 200, 20, 4, blanks=True)
    candidates = candidates_like_a_search(random, 20)
    return [
        outcomes(table, targets, setup, candidates)(range(len(candidates)))
        for name, metric in [("bagging", "f2"), ("extra_trees", "arrmse")]
        for setup in [Setup(Split("holdout", 0.3), ModelSpec(name=name), metric, 0)]
    ]


def test_a_plainer_cpu_gives_the_same_bits(tmp_path):
    extensions = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "NPY_DISABLE_CPU_FEATURES": " ".join(extensions),
    }
    other = subprocess.run(
        [sys.executable, __file__], env=os.environ | plain, capture_output=True, check=True
    )
    assert json.loads(other.stdout) == scores_of_both_forests()
    assert other.stderr.count(b"Compiling the forest engine") == 1


if __name__ == "__main__":
    print(json.dumps(scores_of_both_forests()))
