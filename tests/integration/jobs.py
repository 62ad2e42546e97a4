"""Small tables and specs for tests of the service."""

import numpy as np
import pandas as pd

from tests.integration.stack import wait_until

QUICK = {
    "targets": ["y1", "y2"],
    "methods": [{"search": "forward", "model": {"trees": 10}}],
    "resampling": {"repeats": 2},
    "outer_folds": 2,
}


def planted_table(rows=60, features=12, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, features))).add_prefix("x").round(3)
    noise = random.normal(0, 0.1, (2, rows))
    return table.assign(y1=3 * table.x0 + noise[0], y2=2 * table.x1 + table.x0 + noise[1]).round(3)


def with_model(name, **params):
    model = {"name": name, "trees": 10, "params": params}
    return QUICK | {"methods": [{"search": "forward", "model": model}]}


def braked(seed=0):
    """Lasts about a minute of one slot while the brake is on, and a moment when it is off."""
    model = {"name": "braked", "trees": 10}
    methods = [
        {"search": "forward", "model": model},
        {"search": "genetic", "model": model, "population": 20, "generations": 6},
        {"search": "elimination", "model": model},
    ]
    return QUICK | {"methods": methods, "resampling": {"repeats": 4}, "seed": seed}


def candidates(job):
    return job.status()["progress"]["candidates"]


def wait_for_progress(job, seconds=60):
    """Return once the job has scored more than it has now."""
    before = candidates(job)
    wait_until(lambda: candidates(job) > before, seconds, "the job to move")
