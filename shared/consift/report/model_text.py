"""What predicts, in words: its models, its transforms, a shorter list, and its equations."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from consift.report.formatting import in_prose, metric_name, p_value, r_squared
from consift.results.parts import FrontPoint
from consift.results.record import Record, Selection
from consift.wording import number

Equation = Mapping[str, Any]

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
    """A result of 0.2.0 does not name its model."""
    if len(members := result.model or []) == 1:
        yield f"Predictions come from {model_words(members[0]['name'])}."
    elif members:
        shares = [f"{model_words(member['name'])} ({member['weight']:.0%})" for member in members]
        yield f"Predictions come from a blend of {in_prose(shares)}."
    for transform in result.document.get("transforms") or ():
        name, columns = transform["name"], transform["columns"]
        if name == "log":
            yield f"It works with the logarithm of {in_prose(columns, _MOST_NAMED)}."
        else:
            yield (
                f"It preprocesses the channels {columns[0]} to {columns[-1]} by {name}. Give new "
                f"spectra raw, with all {len(columns):,} channels, selected or not."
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
    score: Any = result.estimate and (knee.get("estimate") if knee else result.estimate["selected"])
    if result.estimate and score and len(names) < result.data["features"]:
        yield (
            f"{len(names):,} feature{'s' * (len(names) > 1)}: {metric} {number(score['mean'])}. "
            f"All {result.data['features']:,}: {number(result.estimate['all_features']['mean'])}."
        )
        if knee and listed:
            yield f"That short list is{listed}."
    elif knee and (best := result.front[-1]) is not knee:
        verb = "does" if len(names) == 1 else "do"
        how = "nearly as" if math.isclose(knee["score"], best["score"], rel_tol=0.5) else "less"
        yield (
            f"Just {len(names)} {verb} {how} well in the search ({metric} {number(knee['score'])}, "
            f"against {number(best['score'])} with {len(best['features'])}){listed}."
        )


def formula(equation: Equation, key: str) -> list[str]:
    """Return ["y =", "12.3", "+ 4.1 * a"], with each term's "coefficient" or its "natural" one."""
    # Terms in the user's units cancel each other, so they need more digits.
    digits, target = 4 if key == "coefficient" else 7, equation["target"]
    terms = [
        f"{'-' if term[key] < 0 else '+'} {abs(term[key]):.{digits}g} * {term['term']}"
        for term in equation["terms"]
        if term[key]
    ]
    left = f"ln({target}) =" if equation["scale"] == "log" else f"{target} ="
    first = [term.removeprefix("+ ").removesuffix(" * intercept") for term in terms[:1]]
    return [left, *first, *terms[1:]]


def fit_sentences(equation: Equation) -> Iterator[str]:
    r2, q2 = r_squared(equation["r2"]), r_squared(equation["q2"])
    yield f"R² is {r2}. With each run left out in turn it is {q2} (Q²)."
    if (p := equation["lack_of_fit_p"]) is None:
        yield "Lack of fit is not tested: that needs repeated runs, and more settings than terms."
    else:
        verdict = "It misses more than" if p <= 0.05 else "It misses no more than"
        yield (
            f"{verdict} repeated runs differ (lack of fit {p_value(p)}, pure error SD "
            f"{number(equation['pure_error_sd'])})."
        )
    if equation["blocks"]:
        yield f"It allows for shifts between the blocks of {in_prose(equation['blocks'])}."
    for term in equation["terms"]:
        if term["aliases"]:
            yield f"These runs cannot tell {term['term']} from {in_prose(term['aliases'], 4)}."
