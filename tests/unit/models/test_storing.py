"""A saved result predicts from its stored arrays, whatever becomes of the code that fits."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

import consift
from consift.models import boosting, forests
from consift.models.refitting import Learner, Training
from consift.simulation import small_table

TABLE = small_table().assign(grade=list("ab") * 20).mask(np.eye(40, 7, dtype=bool))
TABLE["speed"] = np.select([TABLE.q30 > 80, TABLE.q30 > 65], ["quick", "usual"], "slow")
NUMBERS = {"targets": ["q15", "q30"], "ignore": ["q60", "speed"]}
CLASSES = {"targets": "speed", "ignore": ["q15", "q30", "q60"]}
FOR_BOTH = [
    *("linear", "polynomial", "pls", "ridge", "gaussian_process"),
    {"name": "mlp", "params": {"max_iter": 20}},
    {"name": "boosting", "params": {"max_iter": 5}},
]
FOR_NUMBERS = ["svr", {"name": "svr", "params": {"kernel": "rbf"}}, "response_surface"]


def compare(model, spec):
    return consift.compare(
        TABLE, 1, models=model, links="previous", resampling={"folds": 2}, **spec
    )


@pytest.mark.parametrize(
    ("model", "spec"),
    [(model, spec) for model in FOR_BOTH for spec in (NUMBERS, CLASSES)]
    + [(model, NUMBERS) for model in FOR_NUMBERS],
    ids=str,
)
def test_a_saved_result_needs_no_fit(model, spec, monkeypatch):
    result = compare(model, spec)
    refitted = consift.Result.from_bytes(result.to_bytes())
    refitted.fitted[:] = [None]
    wanted = refitted.predict(TABLE)
    monkeypatch.setattr(Learner, "fit", None)
    assert consift.Result.from_bytes(result.to_bytes()).predict(TABLE).equals(wanted)


def test_a_forest_that_would_predict_differently_says_so(monkeypatch):
    saved = compare("extra_trees", NUMBERS).to_bytes()
    monkeypatch.setattr(forests.EXTRA_TREES, "bootstrap", True)
    with pytest.raises(consift.JobError, match="no longer predicts"):
        consift.Result.from_bytes(saved).predict(TABLE)


def test_boosted_trees_predict_what_scikit_learns_do():
    random = np.random.default_rng(0)
    x, new = random.normal(size=(2, 80, 4))
    y, params = x[:, 0] * x[:, 1] + x[:, 2], {"max_iter": 10}
    given, settings = Training(x, y[:, None], params, 3, np.arange(80)), boosting._DEFAULTS | params
    theirs = HistGradientBoostingRegressor(random_state=3, **settings).fit(x, y)
    ours = boosting.BOOSTING.fit_regressor(given)
    np.testing.assert_allclose(ours.predict(new)[:, 0], theirs.predict(new))
    for labels in (y > 0).astype(int), np.digitize(y, [-1, 1]):
        theirs = HistGradientBoostingClassifier(random_state=3, **settings).fit(x, labels)
        ours = boosting.BOOSTING.fit_classifier(given._replace(y=labels))
        np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new))


@pytest.mark.parametrize("model", [None, "extra_trees", LinearRegression()], ids=str)
def test_a_result_and_a_selector_pickle_after_use(model):
    table = small_table()
    x = table[["binder", "force", "humidity"]]
    selector = consift.ConsensusSelector(model).fit(x, table.q30)
    wanted = [selector.result_.predict(x) for _ in range(2)][-1]
    assert repr(selector.result_.with_features("binder"))
    again = pickle.loads(pickle.dumps(selector))
    assert again.result_.predict(x).equals(wanted)
    np.testing.assert_array_equal(again.transform(x), selector.transform(x))


def test_the_result_of_a_long_table_pickles():
    long = pd.DataFrame(product(range(12), [1, 2, 4]), columns=["id", "t"])
    long = long.assign(a=long.id % 6, y=long.t * (1 + long.id % 6) + long.id / 50)
    result = consift.select(long, 1, targets="y", curve={"id": "id", "time": "t"}, outer_folds=0)
    again = pickle.loads(pickle.dumps(result))
    assert again.predict(long).equals(result.predict(long))
