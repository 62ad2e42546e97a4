"""Time `read_table` against `pandas.read_csv`, its memory as files grow, and `prepare`."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from consift.spec import parse_spec
from consift.tables.preparation import prepare
from consift.tables.reading import read_table

MEGABYTES = 50

_PEAK_MEMORY = """
import re, sys
from pathlib import Path
from consift.tables.reading import read_table
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1000
read_table(b"a,b\\n1,2\\n")
before = peak()
read_table(sys.argv[1])
print(peak() - before)
"""


def cpu_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def measurements(rows: int, columns: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(50, 10, (rows, columns)).round(3)
    return pd.DataFrame(values).add_prefix("x")


def formulations(rows: int) -> pd.DataFrame:
    """Ids, categories, counts and measurements with blanks."""
    rng = np.random.default_rng(1)
    table = measurements(rows, 30).mask(rng.random((rows, 30)) < 0.05)
    counts = pd.DataFrame(rng.integers(0, 20, (rows, 20))).add_prefix("n")
    grades = {f"grade{i}": rng.choice(["HPMC K4M", "lactose", "PVP, K30"], rows) for i in range(4)}
    return table.join(counts).assign(sample=[f"S{row}" for row in range(rows)], **grades)


def write_csv(path: Path, table: pd.DataFrame, megabytes: int, title: str = "", **options) -> Path:
    """Repeat the rows until the file has the size."""
    header, body = table.to_csv(index=False, **options).encode().split(b"\n", 1)
    body = (body * (megabytes * 10**6 // len(body) + 1))[: megabytes * 10**6]
    path.write_bytes(title.encode() + header + b"\n" + body[: body.rindex(b"\n") + 1])
    return path


def reading_rows(folder: Path) -> Iterator[str]:
    european = {"sep": ";", "decimal": ","}
    cases = [
        ("100 numeric columns", measurements(5000, 100), "", {}),
        ("10 numeric columns", measurements(50_000, 10), "", {}),
        ("2,000 numeric columns", measurements(300, 2000), "", {}),
        ("ids, categories, counts and blanks", formulations(40_000), "", {}),
        ("a title, semicolons and decimal commas", measurements(5000, 100), "Trial\n", european),
    ]
    for name, table, title, options in cases:
        path = write_csv(folder / "table.csv", table, MEGABYTES, title, **options)
        peer = partial(pd.read_csv, path, skiprows=title.count("\n"), **options)
        pd.testing.assert_frame_equal(read_table(path), peer())
        ours, theirs = cpu_seconds(partial(read_table, path)), cpu_seconds(peer)
        yield f"| {name} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.2f} | 2 or less |"


def memory_rows(folder: Path) -> Iterator[str]:
    for megabytes in (25, 50, 100, 200):
        path = write_csv(folder / "table.csv", measurements(5000, 100), megabytes)
        peak = float(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, path]))
        yield f"| {megabytes} | {peak:.0f} | {peak / megabytes:.1f} | level |"


def preparation_rows(data: Path | None) -> Iterator[str]:
    shapes = ((40, 10), (658, 168), (6580, 168), (20_000, 2000))
    jobs = [(f"{r:,} x {c:,}, DataFrame", measurements(r, c), {"targets": -1}) for r, c in shapes]
    if data:
        job = {"targets": "Q_perc", "group": "Formulation_no", "keep": "Time_Days"}
        jobs.append(("plga, DataFrame", read_table(data / "plga/PLGA_300in_SR_BAZA.txt"), job))
    for name, table, job in jobs:
        ours = cpu_seconds(partial(prepare, table, parse_spec(job)), 3)
        theirs = cpu_seconds(table.duplicated, 3)
        yield f"| {name} | {ours:.4f} | {theirs:.4f} | {ours / theirs:.1f} |"


def show(heading: str, rows: Iterator[str]) -> None:
    print(heading, "|---" * (heading.count("|") - 1) + "|", *rows, "", sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="A folder of public tables.")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        heading = f"| {MEGABYTES} MB CSV | read_table, CPU s | pandas.read_csv | Ratio | Target |"
        show(heading, reading_rows(Path(folder)))
        if sys.platform == "linux":
            show("| File, MB | Peak memory, MB | Ratio | Target |", memory_rows(Path(folder)))
    heading = "| Table | prepare, CPU s | One of its steps in pandas (`duplicated`) | Ratio |"
    show(heading, preparation_rows(data))


if __name__ == "__main__":
    main()
