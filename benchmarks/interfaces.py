"""Every feature through Python, the command line and HTTP, on three sizes of table.

Each figure stands beside a peer's, or beside the least that the work could take.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

import consift
from benchmarks.tables import SIZES, sized_table
from benchmarks.timing import arguments, header, row, wall_seconds
from consift.execution.cores import cores_for
from consift.forest import warm_up
from consift.jobs.preview import preview
from consift.models import MODELS
from consift.report import html_report
from tests.integration.stack import CONSIFT, Server, Stack

SHORT_SEARCHES = [
    {"search": "forward", "max_features": 2},
    {"search": "genetic", "population": 10, "generations": 3},
    {"search": "importance"},
    {"search": "elimination"},
]
SLOW_ON_MANY_ROWS = ("polynomial", "mlp")  # such a job takes many minutes


def seconds(work: Callable[[], object] | None) -> str:
    """The best of three for quick work, so that first-call imports do not count."""
    if work is None:
        return ""
    times = [wall_seconds(work)[0]]
    times += [wall_seconds(work)[0] for _ in range(2 if times[0] < 3 else 0)]
    return f"{min(times):.3f}" if min(times) < 1 else f"{min(times):.1f}"


def command(*words: object, env: dict | None = None) -> Callable[[], object]:
    return partial(
        subprocess.run, [*CONSIFT, *map(str, words)], check=True, capture_output=True, env=env
    )


def job_file(table: Path, job: dict) -> Path:
    path = table.with_suffix(".json")
    path.write_text(json.dumps(job))
    return path


def three_ways(path: Path, job: dict, server: Server) -> tuple[Callable, Callable, Callable]:
    return (
        partial(consift.select, path, **job),
        command("run", path, "--job", job_file(path, job)),
        lambda: server.client.submit(path, **job).result(),
    )


def features(size: str, rows: int, folder: Path, server: Server) -> None:
    table, spec = sized_table(rows)
    path, out, client = folder / "table.csv", folder / f"out{rows}", server.client
    table.to_csv(path, index=False)
    x, y = table.drop(columns=spec["targets"]), table[spec["targets"]]

    def line(feature: str, python, shell, http, bound: str = "", least=None) -> None:
        row(feature, size, *map(seconds, (python, shell, http)), bound, seconds(least))

    def upload() -> str:
        files = {"table": path.read_bytes()}
        return client.request("POST", "/v1/datasets", files=files).json()["id"]

    read_csv = partial(pd.read_csv, path)
    line("Read", partial(consift.read_table, path), None, upload, "`read_csv`", read_csv)
    inspect = partial(client.request, "POST", f"/v1/datasets/{upload()}/preview", json=spec)
    shell = command("inspect", path, "--job", job_file(path, spec))
    line("Inspect", partial(preview, path, spec), shell, inspect, "`read_csv`", read_csv)

    select = spec | {"outer_folds": 0}
    one_fit = partial(ExtraTreesRegressor().fit, x, y)
    line("Select, no estimate", *three_ways(path, select, server), "One forest fit", one_fit)
    compare = spec | {"kind": "compare", "models": "linear", "links": "none", "resampling": "kfold"}
    plain = lambda: cross_val_predict(LinearRegression(), read_csv()[x.columns], y, cv=KFold(5))  # noqa: E731
    line("Compare, linear", *three_ways(path, compare, server), "`cross_val_predict`", plain)

    job = client.submit(path, **spec | {"methods": ["importance"], "outer_folds": 2})
    result = job.result()
    result.save(out)
    used = x[result["selected"] or x.columns]
    refit = lambda: ExtraTreesRegressor().fit(used, y).predict(read_csv()[used.columns])  # noqa: E731
    files = {"table": path.read_bytes()}
    http = partial(client.request, "POST", f"/v1/jobs/{job.id}/predict", files=files)
    line(
        "Predict all rows",
        partial(result.predict, path),
        command("predict", out, path),
        http,
        "Forest refit",
        refit,
    )

    def get(address: str) -> Callable[[], object]:
        return partial(client.request, "GET", address)

    line("Report", partial(html_report, result), None, get(f"/v1/jobs/{job.id}/report"))
    line("Workbook", None, None, get(f"/v1/jobs/{job.id}/result?format=xlsx"))
    line("Result page", None, None, get(f"/views/jobs/{job.id}/result"))
    line("Poll", None, None, get(f"/v1/jobs/{job.id}"), "`/healthz`", get("/healthz"))


def models(size: str, rows: int, folder: Path, server: Server) -> None:
    """One job per model, with every search cut short. The bound is its fits, spread evenly."""
    table, spec = sized_table(rows)
    path = folder / "table.csv"
    table.to_csv(path, index=False)
    for model in MODELS:
        if rows > 1000 and model in SLOW_ON_MANY_ROWS:
            continue
        searches = [*SHORT_SEARCHES, *([{"search": "backward"}] if rows < 100 else [])]
        quick = {"name": model, "params": {"max_iter": 10} if model == "mlp" else {}}
        methods = [search | {"model": quick} for search in searches]
        job = spec | {"methods": methods, "resampling": {"repeats": 2}, "outer_folds": 0}
        times = [seconds(way) for way in three_ways(path, job, server)]
        newest = server.client.request("GET", "/v1/jobs").json()["items"][0]["id"]
        cost = server.client.request("GET", f"/v1/jobs/{newest}/result").json()["cost"]
        row(model, size, *times, f"{cost['cpu_seconds'] / cores_for(None):.2f}")


def start_up(folder: Path, env: dict) -> None:
    table, spec = sized_table(40)
    table.to_csv(folder / "tiny.csv", index=False)
    job = ("run", folder / "tiny.csv", "--targets", ",".join(spec["targets"]))
    header("Start-up", "Seconds", "Target")
    row("`python -c pass`", seconds(partial(subprocess.run, [sys.executable, "-c", "pass"])), "")
    row("`consift --help`", seconds(command("--help")), 0.5)
    row("`consift run`, the default job on 40 rows", seconds(command(*job)), 5)
    uncompiled = env | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    row("The same, with the first compilation", seconds(command(*job, env=uncompiled)), 30)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", default=["start", "features", "models"])
    parts = parser.parse_args().only
    warm_up()
    with tempfile.TemporaryDirectory() as name, Stack(name) as stack:
        if "start" in parts:
            start_up(stack.folder, stack.env)
        server = stack.server()
        if "features" in parts:
            header("Seconds", "Table", "Python", "Command", "HTTP", "Beside", "Its seconds")
            for size, rows in SIZES.items():
                features(size, rows, stack.folder, server)
        if "models" in parts:
            header("Seconds", "Table", "Python", "Command", "HTTP", "Its fits, over the cores")
            for size, rows in SIZES.items():
                models(size, rows, stack.folder, server)


if __name__ == "__main__":
    main()
