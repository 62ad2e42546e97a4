"""Time reading and preparing tables against pandas and SciPy, and memory as files grow."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io.arff import loadarff

from benchmarks.timing import arguments, cpu_seconds, header, row, wall_seconds
from consift.data.preparation.prepare import prepare
from consift.preview import preview
from consift.reading.sources import read_table
from consift.spec.given import parse_spec

MEGABYTES = 50
SHAPES = ((40, 13), (658, 171), (6580, 171))
WIDE, LONG = (40, 20_000), 320_000

_PEAK_MEMORY = """
import re, sys
from pathlib import Path
from benchmarks import reading
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1000
reading.read_table(b"a,b\\n1,2\\n")
before = peak()
getattr(reading, sys.argv[1])(sys.argv[2])
print(peak() - before)
"""


def peak_megabytes(work: Callable, path: Path) -> float:
    """Return what `work(path)` adds to the peak memory of a new process. This needs Linux."""
    return float(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, work.__name__, path]))


def compare(
    name: str, ours: Callable, theirs: Callable, *more: str, clock: Callable = cpu_seconds
) -> None:
    """Print the least time of each side in milliseconds, and their ratio."""
    mine, peer = (1000 * min(clock(work)[0] for _ in range(3)) for work in (ours, theirs))
    row(name, f"{mine:.1f}", f"{peer:.1f}", f"{mine / peer:.2f}", *more)


def measurements(rows: int, columns: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(50, 10, (rows, columns)).round(3)
    return pd.DataFrame(values).add_prefix("x")


def formulations(rows: int) -> pd.DataFrame:
    """Ids, categories, counts and measurements with blanks."""
    rng = np.random.default_rng(1)
    table = measurements(rows, 30).mask(rng.random((rows, 30)) < 0.05)
    counts = pd.DataFrame(rng.integers(0, 20, (rows, 20))).add_prefix("n")
    grades = {f"grade{i}": rng.choice(["HPMC K4M", "lactose", "PVP, K30"], rows) for i in range(4)}
    return table.join(counts).assign(sample=[f"S{i}" for i in range(rows)], **grades)


def write_csv(path: Path, table: pd.DataFrame, megabytes: int, title: str = "", **options) -> Path:
    """Repeat the rows until the file has the size."""
    header, body = table.to_csv(index=False, **options).encode().split(b"\n", 1)
    body = (body * (megabytes * 10**6 // len(body) + 1))[: megabytes * 10**6]
    path.write_bytes(title.encode() + header + b"\n" + body[: body.rindex(b"\n") + 1])
    return path


def large_files(folder: Path) -> None:
    header(f"{MEGABYTES} MB CSV", "read_table, CPU ms", "pandas.read_csv", "Ratio", "Target")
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
        compare(name, partial(read_table, path), peer, "2 or less")


def memory(folder: Path) -> None:
    header("File, MB", "Peak memory, MB", "Ratio", "Target")
    for megabytes in (25, 50, 100, 200):
        path = write_csv(folder / "table.csv", measurements(5000, 100), megabytes)
        peak = peak_megabytes(read_table, path)
        row(megabytes, f"{peak:.0f}", f"{peak / megabytes:.1f}", "level")


def small_files(folder: Path) -> None:
    """By the wall clock, which also counts the process that opens a workbook."""
    header("File", "read_table, ms", "Peer", "Ratio", "The peer is")
    peers = {
        "csv": ("pandas.read_csv", pd.read_csv),
        "xlsx": ("pandas.read_excel with calamine", partial(pd.read_excel, engine="calamine")),
        "arff": ("scipy.io.arff.loadarff", loadarff),
    }
    for rows, columns in SHAPES:
        table = measurements(rows, columns)
        table.to_csv(folder / "table.csv", index=False)
        table.to_excel(folder / "table.xlsx", index=False, engine="xlsxwriter")
        attributes = "".join(f"@attribute {name} numeric\n" for name in table)
        data = table.to_csv(index=False, header=False)
        (folder / "table.arff").write_text(f"@relation r\n{attributes}@data\n{data}")
        for kind, (name, peer) in peers.items():
            path = folder / f"table.{kind}"
            pd.testing.assert_frame_equal(read_table(path), table)
            sides = partial(read_table, path), partial(peer, path)
            compare(f"{rows:,} x {columns}, {kind}", *sides, name, clock=wall_seconds)


def prepared(path: Path) -> None:
    prepare(path, parse_spec({"targets": -1}), most_cells=10**9)


def encoded_by_pandas(path: Path) -> None:
    table = pd.read_csv(path)
    for part in (table.iloc[:, :-1], table.iloc[:, -1:]):
        pd.get_dummies(part).to_numpy(float)


def from_file_to_matrix(folder: Path) -> None:
    header("CSV", "prepare, CPU ms", "read_csv and get_dummies", "Ratio", "Peak MB", "pandas' MB")
    rng = np.random.default_rng(2)
    lots, classes = (rng.integers(count, size=LONG).astype(str) for count in (299, 100))
    long = measurements(LONG, 1).assign(lot=np.char.add("L", lots), y=np.char.add("c", classes))
    tables = {f"{r:,} x {c:,}": measurements(r, c) for r, c in (*SHAPES, WIDE, (LONG, 20))}
    tables[f"{LONG:,} rows, 299 categories, 100 classes"] = long
    for name, table in tables.items():
        table.to_csv(path := folder / "table.csv", index=False)
        sides = prepared, encoded_by_pandas
        peaks = [f"{peak_megabytes(side, path):.0f}" for side in sides]
        compare(name, *(partial(side, path) for side in sides), *peaks)


def widened_by_pandas(long: pd.DataFrame) -> pd.DataFrame:
    curves = long.drop(columns=["t", "y"]).groupby("id")
    assert curves.nunique().max(axis=None) == 1
    return curves.first().join(long.pivot_table("y", "id", "t"))


def preparation(data: Path | None) -> None:
    header("DataFrame", "CPU ms", "pandas", "Ratio", "pandas does")
    last = parse_spec({"targets": -1})
    curve = parse_spec({"targets": "y", "curve": {"id": "id", "time": "t", "at": [1, 3]}})
    for rows, columns in SHAPES:
        table, shape = measurements(rows, columns), f"{rows:,} x {columns}"
        long = table.copy().reset_index(names="id").merge(pd.Series([1, 2, 4], name="t"), "cross")
        long["y"] = long.x0 * long.t + long.x1
        compare(f"prepare, {shape}", partial(prepare, table, last), table.duplicated, "duplicated")
        sides = partial(prepare, long, curve), partial(widened_by_pandas, long)
        compare(f"prepare with `curve`, {shape} x 3 times", *sides, "groupby and pivot_table")
        sides = partial(preview, table, {"targets": -1}), table.describe
        compare(f"preview, {shape}", *sides, "describe")
    jobs = {"20,000 x 2,000": (measurements(20_000, 2000), last)}
    if data:
        job = {"targets": "Q_perc", "group": "Formulation_no", "keep": "Time_Days"}
        jobs["plga"] = read_table(data / "plga/PLGA_300in_SR_BAZA.txt"), parse_spec(job)
    for name, (table, spec) in jobs.items():
        compare(f"prepare, {name}", partial(prepare, table, spec), table.duplicated, "duplicated")


def main() -> None:
    data = arguments(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        large_files(Path(folder))
        if sys.platform == "linux":
            memory(Path(folder))
            from_file_to_matrix(Path(folder))
        small_files(Path(folder))
    preparation(data)


if __name__ == "__main__":
    main()
