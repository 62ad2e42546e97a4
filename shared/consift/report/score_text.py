"""An estimate as a scientist would say it: in the targets' units, or how often it is right."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from consift.report.formatting import direction, metric_name, percent, r_squared
from consift.results.parts import Estimate, HarderEstimate
from consift.results.record import Record
from consift.wording import number

Errors = Mapping[str, Any]
"""Each kind of error, such as `rmse`, by target."""


def _by_class(shares: Mapping[str, float | None]) -> str:
    return ", ".join(f"{percent(share)} of {name}" for name, share in shares.items())


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "rmse": ("RMSE", number),
    "mae": ("MAE", number),
    "r2": ("R²", r_squared),
    "bias": ("Bias", number),
    "coverage": ("Covered", percent),
    "accuracy": ("Right", percent),
    "recall": ("Right in each class (recall)", _by_class),
}


def in_plain_terms(score: Errors) -> str:
    """Return "RMSE 2.40, R² 0.51" or "right for 93% of rows"; nothing for an old result."""
    if right := _range(score.get("accuracy"), percent):
        return f"right for {right} of rows"
    parts = {"RMSE": _range(score.get("rmse"), number), "R²": _range(score.get("r2"), r_squared)}
    return ", ".join(f"{name} {value}" for name, value in parts.items() if value)


def beats_mean(result: Record) -> bool:
    """Whether the model predicts better than the targets' mean, or nothing says otherwise."""
    if estimate := result.estimate:
        return estimate["beats_mean"]
    best = result.document.get("best")  # a comparison of 0.2.0 has no estimate
    return not (best and best["metric"] == "arrmse" and best["score"] >= 1)


def new_rows(harder: HarderEstimate) -> str:
    return "later rows" if harder["kind"] == "time" else f"a new {harder['new']}"


def estimate_sentences(estimate: Estimate, subject: str) -> Iterator[str]:
    selected, nothing = estimate["selected"], estimate["no_features"]
    others = f"{number(nothing['mean'])} with no features"
    if everything := estimate.get("all_features"):
        others += f" and {number(everything['mean'])} with all"
    yield (
        f"On held-out rows {subject} scores {_scored(estimate, selected)}, against {others} "
        f"({direction(estimate['metric'])})."
    )
    for target, shares in selected.get("recall", {}).items():
        yield f"By class of {target}, it is right for {_by_class(shares)} (recall)."
    standard_error = (selected["sd"] or 0) / math.sqrt(estimate["folds"])
    gain = abs((selected["mean"] or 0) - (nothing["mean"] or 0))
    if not estimate["beats_mean"]:
        yield "So its predictions are no better than the targets' mean."
    elif gain < standard_error:
        yield "Its gain over none is smaller than the estimate's own error."
    if (not_similar := selected.get("err_f2") or 0) > 0.5:
        yield f"{not_similar:.0%} of the predicted curves are not similar to the measured ones."
    yield from harder_sentence(estimate, worse=False)


def harder_sentence(estimate: Estimate | None, worse: bool) -> Iterator[str]:
    """Yield a sentence on the harder estimates that are clearly worse, or on those that are not."""
    if not estimate:
        return
    clauses = [
        f"for {new_rows(harder)}{'' if worse else ':'} {_scored(estimate, harder['selected'])}"
        + ("" if harder["beats_mean"] else ", which is no better than the mean")
        for harder in estimate.get("harder", ())
        if harder["clearly_worse"] == worse
    ]
    if clauses and worse:
        usual = _scored(estimate, estimate["selected"])
        yield f"For rows like those in the table expect {usual}, but {' and '.join(clauses)}."
    elif clauses:
        yield f"It does about as well {' and '.join(clauses)}."


def errors_table(errors: Errors, corner: str = "Target") -> list[tuple[str, ...]]:
    """Return a header and a row for each target; or nothing, for a result too old to have them."""
    columns = [(errors[key], *look) for key, look in _COLUMNS.items() if errors.get(key)]
    if not columns:
        return []
    rows = [(name, *(show(cells[name]) for cells, _, show in columns)) for name in columns[0][0]]
    return [(corner, *(heading for _, heading, _ in columns)), *rows]


def _scored(estimate: Estimate, score: Errors) -> str:
    text = f"{metric_name(estimate['metric'])} {number(score['mean'])}"
    plain = in_plain_terms(score)
    return f"{text} ({plain})" if plain else text


def _range(by_target: Mapping[str, float | None] | None, show: Callable[[float], str]) -> str:
    values = sorted(value for value in (by_target or {}).values() if value is not None)
    return " to ".join(dict.fromkeys(map(show, [*values[:1], *values[-1:]])))
