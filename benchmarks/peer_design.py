"""BayBE on one problem of benchmarks/design.py, in a Python of its own. It prints JSON.

It gets the same rows, ranges and total, and is asked for the one recipe with the best predicted f2
(`PosteriorMean`): its default would explore, and a batch of ten would take ten times as long.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from baybe import Campaign, active_settings
from baybe.constraints import ContinuousLinearConstraint
from baybe.parameters import CategoricalParameter, NumericalContinuousParameter
from baybe.recommenders import BotorchRecommender
from baybe.searchspace import SearchSpace
from baybe.targets import NumericalTarget


def recommend(rows: pd.DataFrame, parts: list[str], reference: pd.Series) -> pd.DataFrame:
    squares = np.square(rows[reference.index] - reference).mean(axis=1)
    rows = rows.drop(columns=reference.index).astype({"coated": str})
    parameters = [
        CategoricalParameter(name, sorted(set(values)))
        if name in {"grade", "coated"}
        else NumericalContinuousParameter(name, (values.min(), values.max()))
        for name, values in rows.items()
    ]
    total = ContinuousLinearConstraint(parts, "=", rhs=100.0)
    campaign = Campaign(
        SearchSpace.from_product(parameters, [total]),
        NumericalTarget("f2").to_objective(),
        BotorchRecommender(acquisition_function="PosteriorMean"),
    )
    campaign.add_measurements(rows.assign(f2=100 - 25 * np.log10(1 + squares)))
    return campaign.recommend(1).astype({"coated": int})


if __name__ == "__main__":
    import botorch.optim  # noqa: F401  (so that its import is not timed)

    problem = json.loads(Path(sys.argv[1]).read_text())
    active_settings.random_seed = 0
    started = time.process_time()
    recipe = recommend(
        pd.DataFrame(problem["rows"]), problem["parts"], pd.Series(problem["reference"])
    )
    print(json.dumps({"seconds": time.process_time() - started, "rows": recipe.to_dict("list")}))
