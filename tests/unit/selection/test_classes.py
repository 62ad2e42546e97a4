"""Class targets: their metrics, recall and effects."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score

import consift
from consift.metrics import METRICS
from consift.metrics.base import Scored


@given(st.integers(0, 999), st.integers(2, 4), st.booleans())
def test_the_ranking_metrics_are_scikit_learns(seed, n_classes, second_is_positive):
    random = np.random.default_rng(seed)
    actual = np.eye(n_classes)[random.permutation(30) % n_classes]
    chances = random.dirichlet(np.ones(n_classes), 30).round(1)
    positive = int(second_is_positive) if n_classes == 2 else None
    scored = Scored(actual.T, chances.T[None], actual.T, (slice(0, n_classes),), None, (positive,))
    shown = slice(None) if positive is None else positive
    for name, peer in ("roc_auc", roc_auc_score), ("average_precision", average_precision_score):
        assert METRICS[name].score(scored) == pytest.approx(
            peer(actual[:, shown], chances[:, shown])
        )


@pytest.mark.parametrize(("positive", "direction"), [(None, "rises"), ("0", "falls")])
def test_effects_speak_of_the_positive_class_and_each_class_has_its_recall(
    normal_table, positive, direction
):
    table, fresh = (
        normal_table(150, 3, seed).eval("y = 1 * (x0 + 0.5 * x2 > 1.2)").drop(columns="x2")
        for seed in (0, 1)
    )
    spec = {"metric": "roc_auc", "final_model": "linear", "outer_folds": 2, "positive": positive}
    result = consift.select(table, 1, targets="y", **spec)
    assert (result.effects[0]["class"], result.effects[0]["direction"]) == (
        positive or "1",
        direction,
    )
    assert result.estimate["selected"]["mean"] > 0.9
    assert result.estimate["no_features"]["mean"] == 0.5
    recall = result.estimate["selected"]["recall"]["y"]
    assert recall["0"] > recall["1"] > 0.3
    wanted = recall_score(fresh.y.astype(str), result.predict(fresh).y, average=None)
    assert list(result.score(fresh)["errors"]["recall"]["y"].values()) == pytest.approx(wanted)


def test_classes_that_part_cleanly_have_effects():
    wine = load_wine(as_frame=True)
    table = wine.data.assign(y=wine.target_names[wine.target])
    result = consift.select(table, 1, targets="y", final_model="linear", outer_folds=0)
    moves = {(e["feature"], e["class"]): e["direction"] for e in result.effects}
    assert moves["proline", "class_0"] == moves["color_intensity", "class_2"] == "rises"
    assert moves["color_intensity", "class_1"] == moves["proline", "class_1"] == "falls"
