"""From the plan to the design space: do plans, next runs, recipes and ranges keep their promises?

    python -m benchmarks.studies plans pools curves recipes spaces spectra --data FOLDER

Seeds below 1000 were used for tuning. `--peer PYTHON_WITH_BAYBE` races BayBE on the pools.
"""

import json
import subprocess
import warnings
from functools import partial
from itertools import combinations_with_replacement, product
from pathlib import Path

import numpy as np
import pandas as pd
import pydoe
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize
from scipy.stats import norm

import consift
from benchmarks.honesty import is_similar
from benchmarks.timing import arguments, cpu_seconds, header, row


def job(table: pd.DataFrame, targets, **spec) -> consift.Result:
    return consift.select(table, targets=targets, n_jobs=1, progress=False, **spec)


def quadratic(x: np.ndarray) -> np.ndarray:
    pairs = combinations_with_replacement(x.T, 2)
    return np.column_stack([np.ones(len(x)), x, *(a * b for a, b in pairs)])


def plans(given) -> None:
    def information(terms):
        return np.exp(np.linalg.slogdet(terms.T @ terms)[1] / terms.shape[1])

    textbooks = {
        "Plackett-Burman": [pydoe.pbdesign(n - 1)[:, :k] for n, k in [(12, 7), (12, 11), (20, 15)]],
        "Fractional factorial": [pydoe.fracfact_by_res(*size) for size in [(7, 3), (5, 5), (8, 4)]],
        "Box-Behnken": [pydoe.bbdesign(k) for k in (3, 4, 5, 6)],
        "Face-centred": [
            pydoe.ccdesign(k, (0, n), face="ccf") for k in (2, 3, 4, 5) for n in (1, 3, 6)
        ],
        "Three-level factorial": [np.array([*product([-1, 0, 1], repeat=k)]) for k in (2, 3)],
        "Simplex lattice": [pydoe.simplex_lattice_design(k, m) for k in (3, 4, 5) for m in (2, 3)],
    }
    header("Textbook design", "Sizes", "Relative D-efficiency, least", "Median", "CPU s, most")
    for name, designs in textbooks.items():
        ratios, times, is_mixture = [], [], name.startswith("Simplex")
        for x in designs:
            factors = {f"x{at}": [x.min(), 1] for at in range(x.shape[1])}
            aim = "optimise" if len(np.unique(x)) > 2 else "screen"
            total = {"columns": list(factors), "sum": 1} if is_mixture else None
            seconds, sheet = cpu_seconds(lambda: consift.plan(factors, len(x), aim, total))  # noqa: B023
            terms = [quadratic(d[:, is_mixture:]) for d in (sheet.to_numpy(float), x)]
            terms = [t[:, : len(factors) + 1] if aim == "screen" else t for t in terms]
            ratios.append(information(terms[0]) / information(terms[1]))
            times.append(seconds)
        row(
            name,
            len(designs),
            f"{min(ratios):.1%}",
            f"{np.median(ratios):.1%}",
            f"{max(times):.2f}",
        )


def campaign(pool: pd.DataFrame, made: list[int], is_quick: bool) -> list[int]:
    y = pool.columns[-1]
    for _ in range(6):
        if is_quick:
            result = consift.compare(pool.loc[made], 1, targets=y, models="linear")
        else:
            result = job(pool.loc[made], y)
        rest = pool.drop(index=made, columns=y)
        made = [*made, *result.next_runs({y: "max"}, candidates=rest).index]
    return made


def pools(given) -> None:
    """From 8 runs of the worse half, six batches of 4 look for the best 5%."""
    header("Pool", "By", "Campaigns", "Best 5% found", "By chance", "CPU s a batch")
    for path in sorted((given.data / "campaigns").glob("*.csv")):
        pool = pd.read_csv(path)
        y = pool.iloc[:, -1]
        starts = [y[y < y.median()].sample(8, random_state=s).index.tolist() for s in given.seeds]
        timed = (cpu_seconds(partial(campaign, pool, made, given.quick)) for made in starts)
        campaigns = {"Consift": list(timed)}
        if given.peer:
            script = Path(__file__).with_name("peer_campaign.py")
            said = subprocess.check_output([given.peer, script, path, json.dumps(starts)])
            campaigns["BayBE"] = json.loads(said.splitlines()[-1])
        is_best = y >= y.quantile(0.95)
        by_chance = f"{24 * is_best.sum() / (len(pool) - 8):.1f}"
        for name, runs in campaigns.items():
            hits, seconds = np.mean([(is_best[made].sum(), s / 6) for s, made in runs], axis=0)
            row(path.stem, name, len(runs), f"{hits:.1f}", by_chance, f"{seconds:.2f}")


def curves(given) -> None:
    """Runs to a truly similar curve: 11, then batches of 4; against 27 at once and a design."""
    hours, factors = np.array([1, 2, 4, 8, 12]), {f"x{at}": [-1, 1] for at in range(5)}
    targets, outcomes = [f"q{h}" for h in hours], []
    for seed in given.seeds:
        random = np.random.default_rng([seed, 31])
        slopes = random.normal(0, np.r_[0, [0.45] * 5, [0.12] * 15][:, None] * [1, 0.45], (21, 2))

        def truth(t, slopes=slopes):
            time, shape = np.exp(quadratic(t[list(factors)].to_numpy(float)) @ slopes).T[..., None]
            return -100 * np.expm1(-((hours / 5 / time) ** shape))

        def measured(t, random=random, truth=truth):
            noisy = truth(t) + random.normal(0, 2, (len(t), len(hours)))
            return t[list(factors)].assign(**dict(zip(targets, noisy.T, strict=True)))

        possible = truth(pd.DataFrame(random.uniform(-1, 1, (2000, 5)), columns=list(factors)))
        table = measured(consift.plan(factors, aim="screen", seed=seed))
        # A reference that few settings match, and none of the first runs.
        references = (
            curve
            for curve in possible[possible[:, 1] < 80]
            if is_similar(curve, possible).mean() < 0.1
            and not is_similar(curve, truth(table)).any()
        )
        if (reference := next(references, None)) is None:
            continue
        while len(table) < 27 and not is_similar(reference, truth(table)).any():
            result = job(table, targets, metric="f2", outer_folds=0)
            batch = result.next_runs(reference=reference, bounds=factors)
            table = pd.concat([table, measured(batch)], ignore_index=True)
        at_once = job(measured(consift.plan(factors, 27, seed=seed)), targets, metric="f2")
        design = at_once.design(reference, count=1) if at_once.selected else table[:1]
        reached = (is_similar(reference, truth(t)).any() for t in (table, design))
        outcomes.append((len(table), *reached))
    runs, in_steps, at_once = np.transpose(outcomes)
    header("Campaigns", "Similar in under 27 runs", "Median runs", "27 at once, then one design")
    row(
        len(runs),
        f"{(in_steps * (runs < 27)).mean():.0%}",
        np.median(runs),
        f"{at_once.mean():.0%}",
    )


def recipes(given) -> None:
    """Tablets with a weight, and a name and an amount for each filler. 3% have a slip."""
    broken = []
    for seed in given.seeds:
        random, n = np.random.default_rng([seed, 30]), 120
        names = np.array(
            [random.permutation(["mcc", "lactose", "dcp", "starch"])[:2] for _ in range(n)]
        )
        names[random.random((n, 2)) < [0.15, 0.5]] = "none"
        amounts = random.uniform(10, 120, (n, 2)).round(1) * (names != "none")
        t = pd.DataFrame(
            random.uniform([10, 20], [80, 90], (n, 2)).round(), columns=["drug", "hpmc"]
        )
        t[["filler1", "filler2"]], t[["mg1", "mg2"]] = names, amounts
        t["weight"] = t[parts := ["drug", "hpmc", "mg1", "mg2"]].sum(axis=1)
        effect = (amounts * random.normal(0, 40, 5)[np.unique(names, return_inverse=True)[1]]).sum(
            1
        )
        t["y"] = 70 + (effect - 80 * t.hpmc) / t.weight + random.normal(0, 1.5, n)
        t.loc[:1, "filler2"], t.loc[2:3, "weight"] = "none", t.weight[2:4] * 2
        result = job(t, "y")
        for goal, fixed in ("max", {}), ("min", {"weight": 150}), ([45, 55], {"filler2": "none"}):
            d = result.design(goals={"y": goal}, fixed=fixed)
            unnamed = (
                (d[["filler1", "filler2"]] == "none").to_numpy() != (d[["mg1", "mg2"]] == 0)
            ).any(axis=1)
            twice = (d.filler1 == d.filler2) & (d.filler1 != "none")
            broken += zip(
                unnamed, twice, (d[parts].sum(axis=1) - d.weight).abs() > 1e-6, strict=True
            )
    header("Recipes", "An amount without its name, or the reverse", "A filler twice", "Off weight")
    row(len(broken), *np.sum(broken, axis=0))


def spaces(given) -> None:
    """Two quadratic targets with a limit each, on the default plan and on twice its runs."""
    header(
        "Factors",
        "Runs",
        "Studies",
        "With ranges",
        "90% of batches pass",
        "Volume, median",
        "Half or more",
        "CPU s, most",
    )
    for count, multiple in (3, 1), (3, 2), (6, 1), (6, 2):
        factors, studies = {f"x{at}": [-1, 1] for at in range(count)}, []
        runs = multiple * len(consift.plan(factors))
        for seed in given.seeds:
            random = np.random.default_rng([seed, count])
            sizes = np.r_[0, [5.0] * count, [1.5] * (count * (count + 1) // 2)]
            slopes = random.normal(0, sizes, (2, len(sizes))) * (
                random.random((2, len(sizes))) < 0.6
            )
            everywhere = random.uniform(-1, 1, (4000, count))
            limits = np.quantile(quadratic(everywhere) @ slopes.T, 0.25, axis=0)

            def passing(x, slopes=slopes, limits=limits):
                return norm.logcdf(quadratic(x) @ slopes.T - limits).sum(axis=1)

            if not (largest := largest_box(passing, everywhere)):
                continue
            t = consift.plan(factors, runs, seed=seed)
            t[["u", "v"]] = quadratic(t.to_numpy()) @ slopes.T + random.normal(size=(runs, 2))
            result, goals = job(t, ["u", "v"]), {"u": [limits[0], None], "v": [limits[1], None]}
            if not result.selected:
                studies.append((0, 1, 0, 0))
                continue
            seconds, space = cpu_seconds(lambda: result.design_space(goals))  # noqa: B023
            low, high = np.transpose([(space["ranges"] or {}).get(f, [0, 0]) for f in factors])
            share = np.exp(passing(random.uniform(low, high, everywhere.shape))).mean()
            has = bool(space["ranges"])
            studies.append((has, share >= 0.9 or not has, np.prod(high - low) / largest, seconds))
        has, holds, volumes, seconds = np.transpose(studies)
        shares = (
            f"{share:.0%}"
            for share in (has.mean(), holds.mean(), np.median(volumes), (volumes >= 0.5).mean())
        )
        row(count, runs, len(studies), *shares, f"{seconds.max():.2f}")


def largest_box(log_chance, everywhere: np.ndarray) -> float:
    """Return the largest volume in which a grid of three levels has a true chance of 90%."""
    count, volumes = everywhere.shape[1], [0.0]
    grid = np.array([*product([0, 0.5, 1], repeat=count)])

    def margins(ends):
        inside = ends[:count] + grid * (ends[count:] - ends[:count])
        return np.log(-np.log(0.9)) - np.log(1e-30 - log_chance(inside))

    for start in everywhere[log_chance(everywhere) > np.log(0.99)][:3]:
        box = minimize(
            lambda ends: -np.log((ends[count:] - ends[:count]).clip(1e-9)).sum(),
            np.r_[start - 0.02, start + 0.02],
            bounds=[(-1, 1)] * (2 * count),
            constraints={"type": "ineq", "fun": margins},
        )
        volumes.append(np.exp(-box.fun) * (margins(box.x).min() > -0.01))
    return max(volumes)


def spectra(given) -> None:
    meats = pd.read_csv(given.data / "tecator/meats.csv").filter(regex="x_|fat")
    channels, axis, flagged = list(meats.filter(like="x_")), np.arange(100), []
    for seed in given.seeds:
        train, test = meats.iloc[:172], meats.iloc[172:]
        if seed != given.seeds[0]:
            test = meats.sample(43, random_state=seed)
            train = meats.drop(index=test.index)
        result, x = (
            consift.compare(train, 1, targets="fat", models="pls"),
            test[channels].to_numpy(),
        )
        shifted = [np.interp(axis + 0.5, axis, s) for s in x], CubicSpline(axis, x, 1)(axis + 0.5)
        predicted = (result.predict(pd.DataFrame(v, columns=channels)) for v in (x, *shifted))
        flagged.append([table["outside_training"].mean() for table in predicted])
    header("Tecator, flagged", "Clean", "Shifted, linearly", "Shifted, by a cubic spline")
    row("The usual test set", *map("{:.0%}".format, flagged[0]))
    row("Random test sets", *map("{:.0%}".format, np.mean(flagged[1:], axis=0)))


def main() -> None:
    parts = {part.__name__: part for part in (plans, pools, curves, recipes, spaces, spectra)}
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--count", type=int, default=20, help="of seeds")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--quick", action="store_true", help="a linear job for the pools' batches")
    parser.add_argument("--peer", help="a Python that has BayBE")
    given = parser.parse_args()
    given.seeds = range(given.first_seed, given.first_seed + given.count)
    warnings.simplefilter("ignore")
    for name in given.only:
        parts[name](given)


if __name__ == "__main__":
    main()
