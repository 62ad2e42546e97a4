"""BayBE's default campaign on a pool of benchmarks/studies.py, in a Python of its own.

The arguments are the pool's file and each campaign's first rows, as JSON. It prints JSON.
"""

import json
import sys
import time

import botorch.optim  # noqa: F401  (so that its import is not timed)
import pandas as pd
from baybe import Campaign, active_settings
from baybe.searchspace import SubspaceDiscrete
from baybe.targets import NumericalTarget


def timed_campaign(pool: pd.DataFrame, made: list[int]) -> tuple[float, list[int]]:
    active_settings.random_seed, started = 0, time.process_time()
    campaign = Campaign(
        SubspaceDiscrete.from_dataframe(pool.iloc[:, :-1]).to_searchspace(),
        NumericalTarget(pool.columns[-1]).to_objective(),
        allow_recommending_already_measured=False,
    )
    campaign.add_measurements(pool.loc[made])
    for _ in range(6):
        batch = campaign.recommend(4).index.tolist()
        campaign.add_measurements(pool.loc[batch])
        made += batch
    return time.process_time() - started, made


if __name__ == "__main__":
    pool = pd.read_csv(sys.argv[1])
    print(json.dumps([timed_campaign(pool, made) for made in json.loads(sys.argv[2])]))
