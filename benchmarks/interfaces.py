"""Each feature through Python, the command line and HTTP, on three sizes of table.

    python -m benchmarks.interfaces --rows 40 658 --only predict design

Times are by the clock, on one core. The peer is scikit-learn's ExtraTreesRegressor with 100 trees.
A command's time includes starting Python, and fitting the saved result's model.
"""

import json
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

import consift
from benchmarks.tables import SIZES, sized_table
from benchmarks.timing import arguments, header, row, wall_seconds
from consift.export import save_tables
from consift.models.kernels import warm_up
from consift.report import html_report
from tests.integration.stack import CONSIFT, Stack

NEW_ROWS = 10_000
# Quick work is repeated, and its best time counts, so that imports and other programs do not.
MOST_REPEATS, SECONDS_OF_REPEATS = 30, 2.0

Work = Callable[[], object]


class Feature(NamedTuple):
    name: str
    python: Work | None = None
    command: Work | None = None
    http: Work | None = None
    peer: Work | None = None


def timed(work: Work | None) -> str:
    if work is None:
        return ""
    times = [wall_seconds(work)[0]]
    while len(times) < MOST_REPEATS and sum(times) < SECONDS_OF_REPEATS:
        times.append(wall_seconds(work)[0])
    best = min(times)
    return f"{best:.1f} s" if best >= 1 else f"{1000 * best:.{int(best < 0.01)}f} ms"


def command(*words: object, env: dict | None = None) -> Work:
    return partial(
        subprocess.run, [*CONSIFT, *map(str, words)], check=True, capture_output=True, env=env
    )


def new_rows(table: pd.DataFrame, targets: list[str]) -> pd.DataFrame:
    """Rows like the table's: drawn from it, with a tenth of the features' cells exchanged."""
    random = np.random.default_rng(0)
    rows, others = (table.sample(NEW_ROWS, replace=True, random_state=random) for _ in range(2))
    exchanged = (random.random(rows.shape) < 0.1) & ~table.columns.isin(targets)
    return rows.reset_index(drop=True).mask(exchanged, others.reset_index(drop=True))


def features(rows: int, folder: Path, client: consift.Client) -> Iterator[Feature]:
    table, spec = sized_table(rows)
    targets, saved = spec["targets"], folder / f"result-{rows}"
    x, y, many = table.drop(columns=targets), table[targets], new_rows(table, targets)
    files = {"table": table, "one": x[:1], "many": many[x.columns], "measured": many}
    paths = {name: folder / f"{name}.csv" for name in files}
    for name, content in files.items():
        content.to_csv(paths[name], index=False)
    (spec_path := folder / "spec.json").write_text(json.dumps(spec))

    # The server keeps its scores and designs, so each repeat asks for other ones.
    jobs, shifts = [], count()

    def run_on_the_server() -> None:
        jobs.append(client.submit(paths["table"], **spec, seed=len(jobs)))
        jobs[-1].wait()

    yield Feature(
        "The default job (peer: one fit)",
        partial(consift.select, paths["table"], n_jobs=1, **spec),
        command("run", paths["table"], "--job", spec_path, "--jobs", 1),
        run_on_the_server,
        partial(ExtraTreesRegressor().fit, x, y),
    )
    if not jobs:
        run_on_the_server()
    job, result = jobs[0], jobs[0].result()
    result.save(saved)
    used, reference = result.selected, y.median().round().tolist()
    forest, one = ExtraTreesRegressor().fit(x[used], y), x[:1].to_dict("records")
    as_text = ",".join(map(str, reference))

    def get(path: str, area: str = "v1") -> Work:
        return partial(client.request, "GET", f"/{area}/jobs/{job.id}/{path}")

    def post(path: str, area: str = "v1", **body: object) -> Work:
        return partial(client.request, "POST", f"/{area}/jobs/{job.id}/{path}", **body)

    def upload(path: str, name: str, **fields: str) -> Work:
        return post(path, files={"table": paths[name].read_bytes()}, data=fields)

    def by_forest(name: str) -> np.ndarray:
        return forest.predict(pd.read_csv(paths[name])[used])

    yield Feature(
        "Load, and predict one row",
        lambda: consift.Result.load(saved).predict(one),
        command("predict", saved, paths["one"]),
        peer=lambda: ExtraTreesRegressor().fit(x[used], y).predict(x[used][:1]),
    )
    yield Feature(
        "Predict one row again, all columns",
        partial(result.predict, one),
        http=post("predict", json={"rows": one}),
        peer=partial(forest.predict, x[used][:1]),
    )
    yield Feature(
        f"Predict {NEW_ROWS:,} rows of a file",
        partial(result.predict, paths["many"]),
        command("predict", saved, paths["many"], "--out", folder / "out.csv"),
        upload("predict", "many"),
        partial(by_forest, "many"),
    )
    yield Feature(
        "Predict them, with a reference",
        partial(result.predict, paths["many"], reference),
        command("predict", saved, paths["many"], "--reference", as_text, "--json"),
        upload("predict", "many", reference=as_text),
    )
    yield Feature(
        "Score them",
        partial(result.score, paths["measured"]),
        command("predict", saved, paths["measured"], "--out", folder / "out.csv"),
        upload("score", "measured"),
        lambda: root_mean_squared_error(many[targets], by_forest("measured")),
    )
    # A result keeps its last list of features, so two lists take turns.
    ranked = [feature["name"] for feature in result.features]
    lists = cycle([ranked[1:5], ranked[2:6]])
    yield Feature(
        "Predict with four other features",
        lambda: result.with_features(next(lists)).predict(one),
        command("predict", saved, paths["one"], "--features", ",".join(ranked[1:5])),
        lambda: post("predict", json={"rows": one, "features": next(lists)})(),
    )
    yield Feature(
        "Design",
        partial(result.design, reference),
        command("design", saved, "--reference", as_text),
        lambda: post("design", json={"reference": [*y.median() + next(shifts) / 100]})(),
    )
    move = {"rows": x[used][:1].to_dict("records"), "reference": reference}
    yield Feature("A move in the profiler", http=post("profiler", "views", json=move))
    yield Feature(
        "The page of effects and scores",
        partial(result.plot, "effects"),
        http=get("result", "views"),
    )
    yield Feature("Report", partial(html_report, result), http=get("report"))
    yield Feature(
        "Spreadsheets", partial(save_tables, result, saved), http=get("result?format=xlsx")
    )
    yield Feature(
        "Queue with `from_job`, and cancel", http=lambda: client.run_again(job.id, seed=1).cancel()
    )


def start_up(folder: Path, env: dict) -> Iterator[Feature]:
    table, spec = sized_table(40)
    table.to_csv(folder / "tiny.csv", index=False)
    yield Feature("Start: `consift --help`", command=command("--help"))
    job = ("run", folder / "tiny.csv", "--targets", ",".join(spec["targets"]))
    uncompiled = env | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    yield Feature("Start: the first job, which compiles", command=command(*job, env=uncompiled))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=list(SIZES.values()))
    parser.add_argument("--only", nargs="+", default=[""], help="words in a feature's name")
    given = parser.parse_args()

    def show(size: str, features: Iterator[Feature]) -> None:
        for name, *ways in features:
            if any(word.lower() in name.lower() for word in given.only):
                row(name, size, *map(timed, ways))

    warm_up()
    warnings.filterwarnings("ignore", "The goal is out of reach")
    with tempfile.TemporaryDirectory() as name, Stack(name) as stack, threadpool_limits(1):
        client = stack.server("--concurrency", 1).client
        header("Feature", "Table", "Python", "Command", "HTTP", "Peer")
        show("", start_up(stack.folder, stack.env))
        for size, rows in SIZES.items():
            if rows in given.rows:
                show(size, features(rows, stack.folder, client))


if __name__ == "__main__":
    main()
