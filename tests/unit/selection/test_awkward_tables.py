"""Whatever table is accepted, the default job ends with an answer that can be shown and used."""

import json
import warnings

import numpy as np
import pandas as pd
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import consift
from consift.report import html_report


def awkward_job(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([5, 6, 8, 12, 25]))
    table = pd.DataFrame(
        {
            "amount": random.normal(size=rows) * 10.0 ** random.choice([-9, 0, 9]),
            "flag": np.arange(rows) < random.choice([1, rows // 2]),
            "grade": random.choice(["fine", "coarse", "raw"], rows),
            "gappy": np.where(random.random(rows) < 0.6, np.nan, random.normal(size=rows)),
        }
    )
    y = table.amount / table.amount.std() + random.choice([0, 0.3, 5]) * random.normal(size=rows)
    kind = random.choice(["number", "classes", "gaps", "wild"])
    table["y"] = np.where(y > y.quantile(0.7), "high", "low") if kind == "classes" else y
    spec = {"targets": ["y"], "outer_folds": int(random.choice([0, 2]))}
    if kind == "gaps":
        table["z"] = y.where(np.arange(rows) < 2 + random.integers(rows))
        spec["targets"].append("z")
    if kind == "wild":
        table.loc[0, "y"] = 1e12
    extras = [{}, {}, {"keep": "flag"}, {"order": True}, {"group": "grade"}]
    return table, spec | extras[random.integers(len(extras))]


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_the_default_job_ends_with_an_answer(seed):
    table, spec = awkward_job(seed)
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            result = consift.select(table, 1, **spec)
        except consift.InputError:
            assume(False)
        assert json.dumps(result.to_dict(), allow_nan=False)
        assert sum(each["score"] for each in result.features) > 0.999
        assert result.predict(table).y.notna().all()
        assert repr(result)
        assert html_report(result)
