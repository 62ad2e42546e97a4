"""Do designs meet their goal and constraints, are their chances right, and how quick are they?

    python -m benchmarks.design --tables 40 --peer PYTHON_WITH_BAYBE

Each table has 90 simulated tablets with 15 columns, and its own true dissolution model. A reference
is the true curve of a recipe that meets the constraints, so it is reachable. Seeds below 2000
were used for tuning.
"""

import json
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.honesty import chance_header, is_similar, job, show_chances
from benchmarks.timing import arguments, cpu_seconds, header, row

HOURS = np.array([1, 2, 4, 6, 8, 12])
TARGETS = [f"q{hours}" for hours in HOURS]
PARTS = ["hpmc", "wax", "peo", "lactose", "mcc"]
RANGES = {"dose": (20, 80), "force": (5, 25), "size": (80, 400), "lubricant": (0.3, 2)}
RANGES |= {"humidity": (20, 60), "speed": (10, 50), "water": (1, 4)}
GRADES = ["K4M", "K15M", "K100M"]
REQUESTS = {
    "free": {},
    "constrained": {
        "bounds": {"wax": [0, 15], "grade": GRADES[:2], "force": [8, 20]},
        "fixed": {"dose": 50},
        "total": [
            {"columns": PARTS, "sum": 100},
            {"columns": PARTS[:3], "at_most": 2},
        ],
    },
}


def recipes(rows: int, random: np.random.Generator) -> pd.DataFrame:
    shares = random.gamma([2, 1.2, 1.2, 3, 3], size=(rows, 5))
    shares[:, :3] *= random.random((rows, 3)) < [0.85, 0.6, 0.6]
    table = pd.DataFrame(100 * shares / shares.sum(axis=1, keepdims=True), columns=PARTS).round(1)
    table["mcc"] = (100 - table[PARTS[:4]].sum(axis=1)).round(1)
    for name, ends in RANGES.items():
        table[name] = random.uniform(*ends, rows).round(0 if name == "dose" else 2)
    return table.assign(
        grade=random.choice(GRADES, rows),
        coated=random.integers(2, size=rows),
        minutes_mixed=random.integers(2, 12, rows),
    )


class Truth:
    """Weibull curves. The polymers saturate, the grade acts through HPMC, and four columns idle."""

    def __init__(self, random: np.random.Generator) -> None:
        self.sizes = random.uniform(0.5, 1.5, 9)
        self.batch_error = random.uniform(0.05, 0.2)

    def curves(self, t: pd.DataFrame, random: np.random.Generator | None = None) -> np.ndarray:
        grade = t["grade"].map(dict(zip(GRADES, (0.7, 1, 1.3), strict=True))).to_numpy(float)
        terms = [
            1.3 * grade * -np.expm1(-t["hpmc"] / 25),
            t["wax"] / 45,
            0.8 * -np.expm1(-t["peo"] / 20),
            -t["lactose"] / 120,
            0.5 * np.log(t["force"] / 14),
            (t["size"] - 240) / 900,
            0.25 * t["coated"],
            (t["dose"] - 50) * (t["lubricant"] - 1) / 150,
        ]
        log_time = 0.65 + np.column_stack(terms) @ self.sizes[:8]
        shape = np.exp(self.sizes[8] * (0.2 * t["coated"] - t["wax"] / 100)).to_numpy()
        if random:
            log_time += random.normal(0, self.batch_error, len(t))
        curves = -100 * np.expm1(-((HOURS / np.exp(log_time)[:, None]) ** shape[:, None]))
        return curves + random.normal(0, 1.5, curves.shape) if random else curves


def meets(table: pd.DataFrame, seen: pd.DataFrame, request: dict) -> pd.Series:
    bounds = {name: [seen[name].min(), seen[name].max()] for name in seen.select_dtypes("number")}
    bounds |= {"grade": GRADES} | request.get("bounds", {})
    bounds |= {name: [value, value] for name, value in request.get("fixed", {}).items()}
    met = (table[PARTS].sum(axis=1) - 100).abs() < 1e-9
    for name, values in bounds.items():
        met &= table[name].isin(values) if name == "grade" else table[name].between(*values)
    met &= (table[["dose", "coated", "minutes_mixed"]] % 1 == 0).all(axis=1)
    return met & ((table[PARTS[:3]] != 0).sum(axis=1) <= (2 if request else 3))


def references(truth: Truth, seen: pd.DataFrame, request: dict, random) -> np.ndarray:
    table = recipes(2000, random).assign(**request.get("fixed", {}))
    curves = truth.curves(table[meets(table, seen, request)])
    return curves[curves[:, 1] <= 85][:3].round(1)  # the rule needs three points


def by_peer(python: str, table: pd.DataFrame, reference: np.ndarray) -> tuple[float, pd.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder, "problem.json")
        given = {"rows": table.to_dict("list"), "parts": PARTS}
        given["reference"] = dict(zip(TARGETS, reference.tolist(), strict=True))
        problem.write_text(json.dumps(given))
        script = Path(__file__).with_name("peer_design.py")
        answer = json.loads(subprocess.check_output([python, script, problem]).splitlines()[-1])
    return answer["seconds"], pd.DataFrame(answer["rows"])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tables", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="a folder for the jobs, to design again")
    parser.add_argument("--peer", help="a Python that has BayBE")
    parser.add_argument("--peer-tables", type=int, default=10)
    given = parser.parse_args()
    outcomes, stated, raced = [], [], []
    for seed in range(given.first_seed, given.first_seed + given.tables):
        random = np.random.default_rng([seed, 90])
        truth, seen = Truth(random), recipes(90, random)
        table = seen.join(pd.DataFrame(truth.curves(seen, random).round(1), columns=TARGETS))
        result = job(table, {"targets": TARGETS, "metric": "f2"}, given.keep, f"design-{seed}.zip")
        for name, request in REQUESTS.items():
            for at, reference in enumerate(references(truth, seen, request, random)):
                with warnings.catch_warnings(action="ignore"):
                    seconds, designs = cpu_seconds(lambda: result.design(reference, **request))  # noqa: B023
                similar = is_similar(reference, truth.curves(designs))
                met = meets(designs, seen, request).all()
                reached = designs.attrs["within_reach"]
                outcomes.append((name, similar[0], similar.mean(), met, reached, seconds))
                made = designs.loc[designs.index.repeat(50)]
                observed = is_similar(reference, truth.curves(made, random)).reshape(-1, 50).mean(1)
                stated.append(pd.DataFrame({"chance": designs["chance"], "observed": observed}))
                if given.peer and not (request or at) and len(raced) < given.peer_tables:
                    theirs, rows = by_peer(given.peer, table, reference)
                    success = is_similar(reference, truth.curves(rows))[0]
                    raced.append((seconds, theirs, similar[0], success))

    header(
        *("Request", "References", "First truly similar", "All ten", "Constraints met"),
        *("Called within reach", "CPU s, median", "Most"),
    )
    for name, values in pd.DataFrame(outcomes).groupby(0, sort=False):
        shares = map("{:.1%}".format, values[[1, 2, 3, 4]].mean())
        row(name, len(values), *shares, f"{values[5].median():.2f}", f"{values[5].max():.2f}")
    chance_header("First designs")
    every = pd.concat(stated)
    show_chances("designs", every, every.loc[[0]])
    if raced:
        ours, theirs, *successes = np.transpose(raced)
        header("On the same problems", "CPU s, median", "First truly similar")
        for name, seconds, values in zip(
            ("Consift", "BayBE"), (ours, theirs), successes, strict=True
        ):
            row(name, f"{np.median(seconds):.2f}", f"{values.sum():.0f} of {len(values)}")


if __name__ == "__main__":
    main()
