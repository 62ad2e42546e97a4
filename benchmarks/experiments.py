"""The default job on small designed experiments, beside forward selection by AICc.

The noise of a simulated experiment has an SD of 1.
"""

import warnings
from itertools import combinations, combinations_with_replacement, product

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import consift
from benchmarks.generators import framed
from benchmarks.timing import arguments, cpu_seconds, header, row


def factorial(factors, levels=(-1, 1)):
    return np.array(list(product(levels, repeat=factors)), float)


def composite(cube, distance, centres):
    axes = distance * np.eye(cube.shape[1])
    return np.vstack([cube, axes, -axes, np.zeros((centres, cube.shape[1]))])


def box_behnken(factors):
    grid = factorial(factors, (-1, 0, 1))
    return np.vstack([grid[np.abs(grid).sum(axis=1) == 2], np.zeros((3, factors))])


def plackett_burman(factors):
    """Paley's construction, from the quadratic residues of 11."""
    is_residue = np.isin((np.arange(11)[:, None] - np.arange(11)) % 11, np.arange(11) ** 2 % 11)
    return np.vstack([2.0 * is_residue - 1, -np.ones(11)])[:, :factors]


CUBE = factorial(4)
DESIGNS = {
    "2^3, twice": np.tile(factorial(3), (2, 1)),
    "2^4 with centre points": np.vstack([CUBE, np.zeros((3, 4))]),
    "2^(6-2)": np.column_stack([CUBE, CUBE[:, :3].prod(axis=1), CUBE[:, 1:].prod(axis=1)]),
    "Plackett-Burman, 12 x 6": plackett_burman(6),
    "3^3": factorial(3, (-1, 0, 1)),
    "Rotatable composite, 2 factors": composite(factorial(2), 2**0.5, 5),
    "Face-centred composite, 3 factors": composite(factorial(3), 1, 3),
    "Box-Behnken, 4 factors": box_behnken(4),
}


def truth(design, random):
    """Two to four factors act. One surface in two is a growth curve of its polynomial."""
    active = random.permutation(design.shape[1])[: random.integers(2, 5)]
    pairs = combinations_with_replacement if (design == 0).any() else combinations
    terms = {(f,): random.uniform(1, 5) for f in active}
    terms |= {pair: random.uniform(1, 3) for pair in pairs(active, 2) if random.random() < 1 / 3}
    signs, bends = random.choice([-1, 1], len(terms)), random.random() < 0.5

    def surface(x):
        value = np.transpose([size * x[:, t].prod(axis=1) for t, size in terms.items()]) @ signs
        return 60 / (1 + np.exp(-value / 15)) + 20 if bends else 50 + value

    return set(active), surface


def stepwise(x, y, new):
    """Forward selection with weak heredity. The model of least AICc on the path predicts."""
    centre, half_range = (x.max(axis=0) + x.min(axis=0)) / 2, np.ptp(x, axis=0) / 2
    coded = (np.vstack([x, new]) - centre) / np.where(half_range > 0, half_range, 1)
    factors, n = range(x.shape[1]), len(y)
    pairs = [(a, b) for a in factors for b in factors[a:] if a != b or len(set(x[:, a])) > 2]

    def fit(terms):
        design = np.transpose([coded[:, t].prod(axis=1) for t in terms])
        predicted, k = design @ np.linalg.lstsq(design[:n], y)[0], len(terms) + 1
        squares = np.square(predicted[:n] - y).sum() + 1e-12
        return n * np.log(squares) + 2 * k * n / (n - k - 1), terms, predicted[n:]

    path = [fit([()])]
    while len(terms := path[-1][1]) < n - 3:
        heirs = [pair for pair in pairs if (pair[0],) in terms or (pair[1],) in terms]
        if not (offered := [t for t in [*zip(factors, strict=True), *heirs] if t not in terms]):
            break
        path.append(min((fit([*terms, t]) for t in offered), key=lambda step: step[0]))
    return min(path, key=lambda step: step[0])[2]


def one_experiment(design, random):
    active, surface = truth(design, random)
    shape = 300, design.shape[1]
    fresh = random.uniform(-1, 1, shape) if (design == 0).any() else random.choice([-1, 1], shape)
    y, wanted = (surface(x) + random.normal(size=len(x)) for x in (design, fresh))
    table, spec = framed(design, y)
    seconds, result = cpu_seconds(lambda: consift.select(table, 1, **spec))
    predicted = result.predict(framed(fresh, wanted)[0])
    error = np.sqrt(np.square(predicted.aa - wanted).mean())
    confirmed = {int(f["name"][1:]) for f in result.features if f["confirmed"]}
    noise = [framed(design, random.normal(size=len(design)))[0] for _ in range(2)]
    return {
        "ratio": np.log(error / np.sqrt(np.square(stepwise(design, y, fresh) - wanted).mean())),
        "active": len(active),
        "active confirmed": len(confirmed & active),
        "inactive": design.shape[1] - len(active),
        "inactive confirmed": len(confirmed - active),
        "estimate": np.log(result.estimate["selected"]["rmse"]["aa"] / error),
        "covered": ((predicted.aa_lower <= wanted) & (wanted <= predicted.aa_upper)).mean(),
        "noise": np.mean(
            [bool(consift.select(t, 1, **spec, outer_folds=0).selected) for t in noise]
        ),
        "seconds": seconds,
    }


def simulated(count):
    runs = pd.DataFrame(
        {"design": name, **one_experiment(design, np.random.default_rng([500, at, seed]))}
        for at, (name, design) in enumerate(DESIGNS.items())
        for seed in range(count)
    )
    header(
        *("Design", "Error over stepwise", "Active confirmed", "Inactive confirmed"),
        *("Estimate over error", "90% intervals cover", "Noise with a selection", "CPU s"),
    )
    for name, part in [*runs.groupby("design", sort=False), ("All", runs)]:
        mean = part.mean(numeric_only=True)
        shares = [mean[f"{kind} confirmed"] / mean[kind] for kind in ("active", "inactive")]
        row(
            *(name, f"{np.exp(mean.ratio):.2f}", *(f"{share:.1%}" for share in shares)),
            *(f"{np.exp(mean.estimate):.2f}", f"{mean.covered:.0%}", f"{mean.noise:.1%}"),
            f"{part.seconds.median():.2f}",
        )


def real(folder):
    header("Experiment", "Leave-one-out R²", "Of stepwise", "Difference", "Selected")
    differences = []
    for path in sorted(folder.glob("experiments/*.csv")):
        result, table = consift.select(path, 1, targets=-1), pd.read_csv(path)
        y = table.pop(table.columns[-1]).to_numpy(float)
        x = pd.get_dummies(table, drop_first=True).to_numpy(float)
        left_out = [stepwise(np.delete(x, at, 0), np.delete(y, at), x[at]) for at in range(len(y))]
        peer = 1 - np.square(np.ravel(left_out) - y).mean() / y.var()
        [ours] = result.estimate["selected"]["r2"].values()
        differences.append(ours - peer)
        row(path.stem, f"{ours:.2f}", f"{peer:.2f}", f"{ours - peer:+.2f}", len(result.selected))
    row("Mean; median", "", "", f"{np.mean(differences):+.2f}; {np.median(differences):+.2f}", "")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--experiments", type=int, default=20, help="on each design")
    options = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if options.data:
            real(options.data)
        simulated(options.experiments)


if __name__ == "__main__":
    main()
