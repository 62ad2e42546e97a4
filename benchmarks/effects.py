"""Effects against simulations whose truth is known, and the time that they add to a job.

The method was tuned with `--seed 0` on the first four designs. Report another seed.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from threadpoolctl import threadpool_limits

import consift
from benchmarks.timing import arguments, header, row
from consift.data.preparation.prepare import prepare
from consift.inspection.effect_outputs import EffectCurves, MemberEffects, SimilarFeatures
from consift.job import Study
from consift.selection import select_job
from consift.simulation import dissolution_table, small_table
from consift.spec.given import parse_spec
from consift.study.evaluation import evaluate
from consift.study.final import fit_final

STRONG = 1.0
"""A strong effect moves the target by at least this many of its standard deviations."""
SHAPES = {
    "line": lambda u: u,
    "saturating": lambda u: 1 - np.exp(-3 * u),
    "convex": lambda u: u**2,
    "sigmoid": lambda u: expit(10 * (u - 0.5)),
    "peak": lambda u: 1 - 4 * (u - 0.5) ** 2,
}


@dataclass
class Simulated:
    table: pd.DataFrame
    truth: Callable[[pd.DataFrame], np.ndarray]
    """The mean of `y`, or for classes the chance of "yes"."""
    pairs: list[set[str]] | None = field(default_factory=list)
    """The true interactions. None where a curved link makes all features interact."""
    spec: dict = field(default_factory=dict)
    population: pd.DataFrame | None = None
    """Many more rows, where a feature's effect depends on the other columns."""


def columns(random, rows: int, count: int, correlation: float = 0.0) -> pd.DataFrame:
    """Uniform columns. Neighbours are correlated."""
    z = random.normal(size=(rows, count))
    for at in range(1, count):
        z[:, at] = correlation * z[:, at - 1] + np.sqrt(1 - correlation**2) * z[:, at]
    return pd.DataFrame(ndtr(z)).add_prefix("x")


def curves(random, names: list[str]) -> Callable[[pd.DataFrame], np.ndarray]:
    shapes = random.choice(list(SHAPES), len(names))
    sizes = random.choice([-1, 1], len(names)) * random.uniform(1, 4, len(names))
    terms = list(zip(names, shapes, sizes, strict=True))
    return lambda x: np.asarray(sum(size * SHAPES[shape](x[name]) for name, shape, size in terms))


def measured(random, x: pd.DataFrame, truth, noise=0.5, **rest) -> Simulated:
    return Simulated(x.assign(y=truth(x) + noise * random.normal(size=len(x))), truth, **rest)


def small(random) -> Simulated:
    return measured(random, columns(random, 45, 8), curves(random, ["x0", "x1", "x2"]), 0.4)


def correlated(random) -> Simulated:
    return measured(random, columns(random, 120, 12, 0.8), curves(random, ["x0", "x1", "x3", "x7"]))


def interacting(random) -> Simulated:
    added = curves(random, ["x0", "x1", "x2", "x3"])

    def truth(x):
        return added(x) + 8 * (x.x0.to_numpy() - 0.5) * (x.x2.to_numpy() - 0.5)

    x, population = columns(random, 120, 10), columns(random, 20_000, 10)
    return measured(random, x, truth, pairs=[{"x0", "x2"}], population=population)


def surface(random) -> Simulated:
    """A central composite design of 30 runs."""
    corners = list(product([-1, 1], repeat=4))
    runs = np.vstack([corners, 2 * np.eye(4), -2 * np.eye(4), np.zeros((6, 4))])
    x, added = pd.DataFrame(runs / 4 + 0.5).add_prefix("x"), curves(random, ["x0", "x1", "x2"])

    def truth(x):
        return added(x) + 8 * (x.x0.to_numpy() - 0.5) * (x.x2.to_numpy() - 0.5)

    return measured(random, x, truth, 0.2, pairs=[{"x0", "x2"}])


def mixed(random) -> Simulated:
    """A category, a flag, a skewed column, a blank that means something, and uneven noise."""
    x, added = columns(random, 130, 8, 0.4), curves(random, ["x0", "x1"])
    x["grade"] = random.choice(list("ABCD"), len(x), p=[0.4, 0.3, 0.2, 0.1])
    x["coated"] = (x.x0 + random.normal(0, 0.4, len(x)) > 0.6).astype(int)
    x["size"] = random.lognormal(2, 0.7, len(x))
    x["x1"] = x.x1.where(random.random(len(x)) > 0.15)
    grades = dict(zip("ABCD", random.permutation([0, 0.7, 1.2, 2.5]), strict=True))

    def truth(x):
        plain = x.grade.map(grades) - 1.5 * x.coated + np.log(x["size"])
        return added(x.fillna({"x1": 0.0})) + plain.to_numpy(float)

    return measured(random, x, truth, 0.25 + 0.6 * x.x2)


def grouped(random) -> Simulated:
    """Forty formulations, each measured four times, which err together."""
    batch = np.repeat(np.arange(40), 4)
    x = columns(random, 40, 8, 0.3).iloc[batch].reset_index(drop=True)
    x["x2"] = random.random(len(x))
    found = measured(random, x, curves(random, ["x0", "x1", "x2"]), 0.3, spec={"group": "batch"})
    found.table["y"] += random.normal(0, 0.35, 40)[batch]
    found.table["batch"] = batch
    return found


def classes(random) -> Simulated:
    x, added = columns(random, 200, 8, 0.3), curves(random, ["x0", "x1", "x4"])
    middle = np.median(added(x))

    def truth(x):
        return expit(2 * (added(x) - middle))

    y = np.where(random.random(len(x)) < truth(x), "yes", "no")
    population = columns(random, 20_000, 8, 0.3)
    return Simulated(x.assign(y=y), truth, None, {"positive": "yes"}, population)


def forest(random) -> Simulated:
    """A recipe that predicts with a forest alone, which flattens what it learns."""
    x, truth = columns(random, 200, 10, 0.6), curves(random, ["x0", "x1", "x4", "x7"])
    return measured(random, x, truth, spec={"methods": ["elimination"]})


DESIGNS = [small, correlated, interacting, surface, mixed, grouped, classes, forest]


def true_curve(case: Simulated, effect: dict) -> np.ndarray:
    """The accumulated local effects of the true function, with the mean of the stated curve."""
    name, grid = effect["column"], effect["grid"]
    x = (case.table if case.population is None else case.population).dropna(subset=name)
    at = np.array([case.truth(x.assign(**{name: value})) for value in grid])
    if effect["kind"] == "category":
        curve, nearest = at.mean(axis=1), x[name].map(grid.index).to_numpy()
    else:
        place = np.interp(x[name], grid, np.arange(len(grid)))
        steps = [
            (at[step + 1] - at[step])[np.abs(place - step - 0.5) <= 0.5].mean()
            for step in range(len(grid) - 1)
        ]
        curve, nearest = np.cumsum([0, *steps]), np.rint(place).astype(int)
    return curve - curve[nearest].mean() + np.array(effect["values"])[nearest].mean()


def true_shape(curve: np.ndarray, kind: str) -> tuple[str, float]:
    height, ends = np.ptp(curve), curve[[0, -1]]
    if height < 1e-9 or kind == "category":
        return "differs" if height > 1e-9 else "flat", height
    if curve.max() - ends.max() > 0.15 * height:
        return "peaks", height
    if ends.min() - curve.min() > 0.15 * height:
        return "dips", -height
    return "rises" if ends[1] > ends[0] else "falls", ends[1] - ends[0]


def verdicts(case: Simulated, result) -> Iterator[tuple[str, bool]]:
    confirmed = {each["name"] for each in result.features if each["confirmed"]}
    for effect in result.effects:
        curve = true_curve(case, effect)
        direction, change = true_shape(curve, effect["kind"])
        if effect["feature"] in confirmed:
            yield "direction", effect["direction"] == direction
        elif direction == "flat":
            yield "flat", effect["direction"] == "flat"
        if abs(change) >= STRONG * result.dataset.y[:, -1].std():
            yield "size", abs(effect["change"] / change - 1) <= 0.25
        for inside in (effect["lower"] <= curve) & (curve <= effect["upper"]):
            yield "band", bool(inside)
    if case.pairs is not None:
        found = [set(each["features"]) for each in result.interactions]
        yield from (("found", pair in found) for pair in case.pairs)
        yield "invented", any(pair not in case.pairs for pair in found)


def accuracy(seed: int, repeats: int, designs: list) -> None:
    titles = {
        "direction": "Direction right, confirmed",
        "size": "Size within 25%, strong",
        "band": "Points in the 95% band",
        "flat": "Selected noise is flat",
        "found": "Interaction found",
        "invented": "Jobs with a false one",
    }
    header("Design", *titles.values())
    total = defaultdict(list)

    def show(name: str, found: dict) -> None:
        shares = (found[key] for key in titles)
        row(name, *(f"{np.mean(each):.0%} of {len(each)}" if each else "" for each in shares))

    for design in designs:
        found = defaultdict(list)
        for repeat in range(repeats):
            case = design(np.random.default_rng([seed, DESIGNS.index(design), repeat]))
            for key, holds in verdicts(
                case, consift.select(case.table, 1, targets="y", **case.spec)
            ):
                found[key].append(holds)
                total[key].append(holds)
        show(design.__name__, found)
    show("All", total)


def seconds_by_part(table: pd.DataFrame, spec: dict) -> Counter:
    """Run a job, and charge each task to the effects, the front or the rest."""
    dataset, resolved = prepare(table, parse_spec(spec))
    seconds, answers, front_of = Counter(), {}, select_job.front_of

    def no_front(*_):
        return (yield [])

    # The front shares candidates with the job, so its cost is that of the ones that are left over.
    for part, select_job.front_of in (("rest", no_front), ("front", front_of)):
        study, started = Study(dataset, resolved), time.process_time()
        while task := study.take():
            new = tuple(c for c in task.candidates if (task.setup.key, c) not in answers)
            answer = evaluate(dataset, task._replace(candidates=new))
            answers |= {(task.setup.key, c): o for c, o in zip(new, answer.outcomes, strict=True)}
            is_effects = isinstance(
                task.setup.output, MemberEffects | EffectCurves | SimilarFeatures
            )
            seconds["effects" if is_effects else part] += answer.cpu_seconds
            if isinstance(task.setup.output, MemberEffects) and new:
                before = time.process_time()  # A job makes this fit in any case.
                fit_final(dataset, task.setup, *new, per_target=False)
                seconds["effects"] -= time.process_time() - before
            outcomes = [answers[task.setup.key, candidate] for candidate in task.candidates]
            study.deliver(task, answer._replace(outcomes=outcomes))
        seconds.setdefault("job", time.process_time() - started - seconds["effects"])
    seconds["selected"] = len(study.result().selected)
    return seconds


def jobs(data) -> Iterator[tuple[str, pd.DataFrame, dict]]:
    random, targets = np.random.default_rng(0), ["q15", "q30", "q60"]
    yield "40 x 3", small_table(), {"targets": targets}
    yield "40 x 3, forward", small_table(), {"targets": targets, "methods": ["forward"]}
    yield "120 x 12", correlated(random).table, {"targets": "y"}
    table, truth = dissolution_table()
    yield "658 x 168", table, truth["spec"]
    quickest = {"methods": ["importance"], "outer_folds": 0}
    yield "658 x 168, importance, no estimate", table, truth["spec"] | quickest
    yield "40 x 3, importance, no estimate", small_table(), {"targets": targets} | quickest
    x = columns(random, 100, 5000, 0.995)
    wide = measured(random, x, lambda x: x.iloc[:, ::250].sum(axis=1), 0.1).table
    yield "100 x 5,000, importance, no estimate", wide, {"targets": "y"} | quickest
    x = columns(random, 100, 20)
    y = pd.DataFrame([curves(random, list(x)[:5])(x) for _ in range(40)]).T.add_prefix("y")
    yield "100 x 20, 40 targets", x.join(y + random.normal(0, 0.5, y.shape)), {"targets": list(y)}
    x = columns(random, 20_000, 20)
    yield "20,000 x 20", measured(random, x, curves(random, list(x)[:8])).table, {"targets": "y"}
    if data:
        targets = ["Moisture", "Oil", "Protein", "Starch"]
        yield "corn, 80 x 700", pd.read_csv(data / "corn/corn.csv"), {"targets": targets}


def time_added(data, only: str) -> None:
    header("Table", "Selected", "Job without, CPU s", "Effects add", "The front adds")
    consift.select(small_table(), 1, targets="q15", final_model="extra_trees")  # loads the code
    for name, table, spec in jobs(data):
        if only in name:
            with threadpool_limits(1):
                found = seconds_by_part(table, spec)
            added = (f"{found[part] / found['job']:.1%}" for part in ("effects", "front"))
            row(name, found["selected"], f"{found['job']:.2f}", *added)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("part", nargs="?", choices=["accuracy", "time"], default="accuracy")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--only", default="", help="a part of a design's or a table's name")
    asked = parser.parse_args()
    if asked.part == "time":
        time_added(asked.data, asked.only)
    else:
        accuracy(asked.seed, asked.repeats, [d for d in DESIGNS if asked.only in d.__name__])
