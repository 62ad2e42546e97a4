"""A result in words, for a terminal and for the top of the report."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from consift.foundation.wording import aligned, number, printable
from consift.results.record import Comparison, Record

_LISTED = 40
# The bands of Nogueira, Sechidis and Brown.
_AGREEMENT = (
    (0.75, "agree closely"),
    (0.4, "agree fairly well"),
    (0.1, "agree loosely"),
    (-math.inf, "hardly agree"),
)
_NOTHING_PREDICTS = "Nothing predicts the targets"


def headline(result: Record) -> str:
    """Return the answer in a sentence or three."""
    answer = result.document
    return (
        _comparison_headline(answer)
        if isinstance(result, Comparison)
        else _selection_headline(answer)
    )


def describe(result: Record) -> str:
    """Return the headline, the main table, and what was left out."""
    answer = result.document
    table = (
        _comparison_table(answer) if isinstance(result, Comparison) else _selection_table(answer)
    )
    notes = [f"Warning: {warning}" for warning in further_warnings(result)]
    dropped = answer["dropped"]
    notes += [f"Dropped {entry['name']}: {entry['reason']}" for entry in dropped[:5]]
    if len(dropped) > 5:
        notes.append(f"{len(dropped) - 5} more columns were dropped; see `dropped` in the result.")
    cost = answer["cost"]
    noun = "candidate" if cost["candidates"] == 1 else "candidates"
    notes.append(f"{cost['candidates']:,} {noun} in {cost['wall_seconds']:.1f} s.")
    parts = [[headline(result)], table, notes]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def further_warnings(result: Record) -> list[str]:
    """Return the warnings, less the sentence that the headline has just said."""
    return [
        warning.partition(". ")[2] if warning.startswith(_NOTHING_PREDICTS) else warning
        for warning in result["warnings"]
    ]


def _selection_headline(answer: dict[str, Any]) -> str:
    n_selected, n_features = len(answer["selected"]), answer["data"]["features"]
    estimate, stability = answer["estimate"], answer["stability"]
    if not n_selected or (estimate and not estimate["signal"]):
        return (
            f"{_NOTHING_PREDICTS}: the {n_features:,} features do not clearly beat "
            f"the targets' mean.{' Only the kept features are selected.' if n_selected else ''}"
        )
    sentences = [
        f"{n_selected} of {n_features:,} features {'is' if n_selected == 1 else 'are'} selected."
    ]
    if estimate:
        sentences += _estimate_sentences(estimate)
    else:
        sentences.append("No held-out estimate was made, so the search's scores flatter it.")
    who = "The runs"
    if estimate:
        who, stability = "Selections from different rows", estimate["stability"]
    if stability is not None:
        agreement = next(words for least, words in _AGREEMENT if stability >= least)
        sentences.append(f"{who} {agreement} (stability {stability:.2f}).")
    return " ".join(sentences)


def _estimate_sentences(estimate: dict[str, Any]) -> Iterator[str]:
    selected, everything, nothing = (
        estimate[rival] for rival in ("selected", "all_features", "no_features")
    )
    direction = "higher" if estimate["higher_is_better"] else "lower"
    yield (
        f"On held-out rows the selection scores {estimate['metric']} {number(selected['mean'])}, "
        f"against {number(everything['mean'])} with all features and {number(nothing['mean'])} "
        f"with none ({direction} is better)."
    )
    means = selected["mean"], nothing["mean"]
    standard_error = (selected["sd"] or 0) / math.sqrt(estimate["folds"])
    if not estimate["beats_mean"]:
        yield "So its predictions are no better than the targets' mean."
    elif None not in means and abs(means[0] - means[1]) < standard_error:
        yield "Its gain over none is smaller than the estimate's own error."
    if (not_similar := selected.get("err_f2") or 0) > 0.5:
        yield f"{not_similar:.0%} of the predicted curves are not similar to the measured ones."


def _selection_table(answer: dict[str, Any]) -> list[str]:
    selected = set(answer["selected"])
    rows = [
        (
            feature["name"],
            f"{feature['score']:.3f}",
            f"{feature['frequency']:.0%}",
            _few(feature["same_as"]),
        )
        for feature in answer["features"]
        if feature["name"] in selected
    ]
    if not rows:
        return []
    header = ("Feature", "Score", "Chosen in", "Same as" if any(row[3] for row in rows) else "")
    more = [f"and {len(rows) - _LISTED} more"] if len(rows) > _LISTED else []
    return aligned([header, *rows[:_LISTED]]) + more


def _comparison_headline(answer: dict[str, Any]) -> str:
    best = answer["best"]
    if best is None:
        return "No model could be fitted."
    link = "no link" if best["link"] == "none" else f"the {best['link']} link"
    scale = ", where the targets' mean scores 1" if best["metric"] == "arrmse" else ""
    return (
        f"For a new row the best model is {best['model']} with {link}: "
        f"{best['metric']} {number(best['score'])} on held-out rows{scale}."
    )


def _comparison_table(answer: dict[str, Any]) -> list[str]:
    metrics, own, best = answer["metrics"], answer["spec"]["metric"], answer["best"]
    extra = [] if own in metrics else [own]
    rows = [("Model", "Link", "Previous", *extra, *metrics, "")]
    for at, row in enumerate(answer["rows"]):
        scores = [row["score"] for _ in extra] + [row[m] and row[m]["mean"] for m in metrics]
        note = "best" if best and best["row"] == at else row["error"] or ""
        rows.append((row["model"], row["link"], row["previous"] or "", *map(number, scores), note))
    return aligned(rows)


def _few(names: Sequence[str]) -> str:
    return ", ".join(names[:2]) + (f" and {len(names) - 2} more" if len(names) > 2 else "")
