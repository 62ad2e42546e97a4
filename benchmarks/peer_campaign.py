"""BayBE's default campaign on a pool of benchmarks/studies.py, in a Python of its own.

The arguments are the pool's file and the first runs' positions. It prints JSON.
"""

import json
import sys
import time

import botorch.optim  # noqa: F401  (so that its import is not timed)
import pandas as pd
from baybe import Campaign, active_settings
from baybe.searchspace import SubspaceDiscrete
from baybe.targets import NumericalTarget

if __name__ == "__main__":
    pool, made = pd.read_csv(sys.argv[1]), list(map(int, sys.argv[2:]))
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
    print(json.dumps({"seconds": time.process_time() - started, "made": made}))
