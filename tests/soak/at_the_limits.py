"""The default job on the largest tables that a server takes by default, one of each shape.

Each takes many minutes. Run with `-s` to see their times and memory.
"""

import time
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import consift
from consift_api.context import Settings
from tests.integration.stack import peak_bytes

MOST_BYTES_OF_A_PROCESS = 4e9
CELLS_PER_OUTPUT = 10


def numbers(rows, columns):
    random = np.random.default_rng(0)
    # Few distinct values keep the file under the limit for uploads.
    x = random.normal(size=(rows, columns)).round(2 if columns > 2 else 6)
    table = pd.DataFrame(x).add_prefix("x")
    return table.assign(y=2 * x[:, 0] + np.sign(x[:, 1]) + random.normal(0, 0.3, rows))


def classes(rows, columns):
    random = np.random.default_rng(0)
    level, x = random.integers(columns - 1, size=rows), random.normal(size=rows)
    label = (level // 3 + (x > 0)) % 100
    return pd.DataFrame({"x0": [f"k{n}" for n in level], "x1": x, "y": [f"c{n}" for n in label]})


@pytest.mark.parametrize(
    ("make", "columns", "outputs"),
    [(numbers, 168, 1), (numbers, 20_000, 1), (numbers, 3, 1), (classes, 300, 100)],
    ids=["long", "wide", "longest", "classes"],
)
def test_the_largest_table_runs_and_a_larger_one_is_refused(
    stack, tmp_path, make, columns, outputs
):
    rows = Settings.max_cells // (columns + CELLS_PER_OUTPUT * outputs)
    server = stack.server("--concurrency", 2)
    table, path = make(rows + 1, columns), tmp_path / "table.parquet"
    table.to_parquet(path)
    with pytest.raises(consift.InputError, match="cells"):
        server.client.submit(path, targets="y")
    table[:rows].to_parquet(path)

    started, most_bytes = time.monotonic(), 0
    job = server.client.submit(path, targets="y")
    while job.status()["status"] in ("queued", "running"):
        for process in server.family():
            with suppress(OSError, TypeError):  # it has ended
                most_bytes = max(most_bytes, peak_bytes(process.pid))
        time.sleep(1)
    result, seconds = job.result(), time.monotonic() - started
    print(f"\n{rows:,} x {columns:,}: {seconds:.0f} s, {most_bytes / 1e9:.1f} GB in one process")
    assert {"x0", "x1"} <= set(result.selected)
    assert result["estimate"]["beats_mean"]
    assert most_bytes < MOST_BYTES_OF_A_PROCESS
