"""What predicts, in words: its models, its transforms, a shorter list, and its equations."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from consift.report.formatting import in_prose, metric_name, p_value, r_squared
from consift.results.parts import Equation, FrontPoint
from consift.results.record import Record, Selection
from consift.wording import number

FLATTERS = "The terms were chosen on these same runs, so their p-values and R² flatter them."
_MOST_NAMED = 6
_MODEL_WORDS = {
    "bagging": "a forest of bagged trees",
    "boosting": "boosted trees",
    "extra_trees": "a forest of extra trees",
    "gaussian_process": "a Gaussian process",
    "linear": "a linear model",
    "mean": "the targets' mean",
    "mlp": "a neural network",
    "pls": "partial least squares",
    "polynomial": "a polynomial",
    "response_surface": "a response surface",
    "ridge": "ridge regression",
    "svr": "a support vector machine",
}


def model_words(name: str) -> str:
    return _MODEL_WORDS.get(name, name)


def model_sentences(result: Record) -> Iterator[str]:
    """A result of 0.2.0 does not name its model. A blend may have one model on two subsets."""
    weights: dict[str, float] = defaultdict(float)
    for member in result.model or ():
        weights[model_words(member["name"])] += member["weight"]
    if len(weights) > 1:
        shares = [f"{name} ({weight:.0%})" for name, weight in weights.items()]
        yield f"Predictions come from a blend of {in_prose(shares)}."
    elif weights:
        yield f"Predictions come from {next(iter(weights))}."
    yield from transform_sentences(result)


def transform_sentences(result: Record) -> Iterator[str]:
    for columns, transforms in groupby(result.transforms or (), itemgetter("columns")):
        steps = ", then ".join(step["name"].replace("snv", "SNV") for step in transforms)
        if steps == "log":
            yield f"It works with the logarithm of {in_prose(columns, _MOST_NAMED)}."
        else:
            yield (
                f"It preprocesses the channels {columns[0]} to {columns[-1]} ({steps}). So it "
                f"needs all {len(columns):,} of them, selected or not, and new spectra go in raw."
            )


def short_list(result: Selection) -> FrontPoint | None:
    """Return the front's knee, if that has fewer features than the selection."""
    knees = (point for point in result.front or [] if point["knee"])
    return next((knee for knee in knees if len(knee["features"]) < len(result.selected)), None)


def two_answers(result: Selection) -> Iterator[str]:
    """Yield, say, "5 features: RMSE 2.1. All 58: 1.9.", or the search's scores if that is all."""
    knee, metric = short_list(result), metric_name(result.spec["metric"])
    names = knee["features"] if knee else result.selected
    listed = f": {in_prose(names)}" if len(names) <= _MOST_NAMED else ""
    score = result.estimate and (knee.get("estimate") if knee else result.estimate["selected"])
    if result.estimate and score and len(names) < result.data["features"]:
        yield (
            f"{len(names):,} feature{'s' * (len(names) > 1)}: {metric} {number(score['mean'])}. "
            f"All {result.data['features']:,}: {number(result.estimate['all_features']['mean'])}."
        )
        is_spectral = any(step["name"] != "log" for step in result.transforms or ())
        if knee and listed:
            yield f"That short list is {in_prose(names)}{', unprocessed' * is_spectral}."
    elif knee and (best := result.front[-1]) is not knee:
        verb = "does" if len(names) == 1 else "do"
        how = "nearly as" if math.isclose(knee["score"], best["score"], rel_tol=0.5) else "less"
        yield (
            f"Just {len(names)} {verb} {how} well in the search ({metric} {number(knee['score'])}, "
            f"against {number(best['score'])} with {len(best['features'])}){listed}."
        )


def formulas(equation: Equation) -> dict[str, list[str]]:
    """Return pieces such as ["y =", "12.3", "+ 4.1 * a"], in the user's units and coded."""
    target = f"log({equation['target']})" if equation["scale"] else equation["target"]

    def written(coefficients: list[float | None], digits: int) -> list[str]:
        first, *rest = (
            f"{'-' if value < 0 else '+'} {abs(value):.{digits}g} * {term['term']}"
            for term, value in zip(equation["terms"], coefficients, strict=True)
            if value is not None
        )
        return [f"{target} =", first.removeprefix("+ ").removesuffix(" * intercept"), *rest]

    coded: list[float | None] = [term["coefficient"] for term in equation["terms"]]
    natural = [term["natural"] for term in equation["terms"]]
    if not any(natural):
        return {"Coded": written(coded, 4)}
    # Terms in the user's units cancel each other, so they need more digits.
    forms = {"In your units": written(natural, 7)}
    return (
        forms if written(natural, 4) == written(coded, 4) else forms | {"Coded": written(coded, 4)}
    )


def fit_sentences(equation: Equation) -> Iterator[str]:
    r2, q2 = r_squared(equation["r2"]), r_squared(equation["q2"])
    yield f"R² is {r2}. With the same terms, and each run left out in turn, it is {q2} (Q²)."
    if (p := equation["lack_of_fit_p"]) is None:
        yield "Lack of fit is not tested: that needs repeated runs, and more settings than terms."
    else:
        yield (
            f"There is {'a' if p <= 0.05 else 'no'} sign of lack of fit ({p_value(p)}). Repeated "
            f"runs have an SD of {number(equation['pure_error_sd'])}, the pure error."
        )
    if equation["blocks"]:
        yield f"It allows for shifts between the blocks of {in_prose(equation['blocks'])}."
    if "Coded" in formulas(equation) and equation["coding"]:
        coded = [
            f"({name} {'-+'[c['centre'] < 0]} {abs(c['centre']):g}) / {c['half_range']:g}"
            for name, c in equation["coding"].items()
        ]
        yield f"The coded factors are {in_prose(coded)}."
    names = [term["term"] for term in equation["terms"]]
    if level := next(
        (name for name in names if name.endswith("]") and name not in equation["coding"]), None
    ):
        yield f"A term such as {level} is 1 for that level, -1 for the first, and else 0."
    if equation["scale"] or any("log(" in name for name in names):
        yield "log is the natural logarithm."
    for term in equation["terms"]:
        if term["aliases"]:
            yield f"These runs cannot tell {term['term']} from {in_prose(term['aliases'], 4)}."
