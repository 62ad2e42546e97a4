"""A result in words, for a terminal and for the top of the report."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from consift.foundation.wording import aligned, number, printable
from consift.report.effect_text import (
    effect_sentences,
    front_sentence,
    further_sentences,
    listed,
    stand_ins_text,
)
from consift.report.score_text import estimate_sentences, harder_sentence, targets_table
from consift.results.parts import Estimate
from consift.results.record import Comparison, Record, Selection

_LISTED = 40
_NAMED = 5
# The bands of Nogueira, Sechidis and Brown.
_AGREEMENT = (
    (0.75, "agree closely"),
    (0.4, "agree fairly well"),
    (0.1, "agree loosely"),
    (-math.inf, "hardly agree"),
)
_MODEL_WORDS = {
    "bagging": "a forest of bagged trees",
    "extra_trees": "a forest of extra trees",
    "gaussian_process": "a Gaussian process",
    "linear": "a linear model",
    "mean": "the targets' mean",
    "mlp": "a neural network",
    "pls": "partial least squares",
    "polynomial": "a polynomial",
    "ridge": "ridge regression",
    "svr": "a support vector machine",
}


def headline(result: Record) -> str:
    """Return the answer in a few sentences."""
    return " ".join(sentences(result))


def sentences(result: Record) -> list[str]:
    """Return the headline's sentences, the most important first."""
    if isinstance(result, Comparison):
        return list(_of_comparison(result))
    assert isinstance(result, Selection)
    return list(_of_selection(result))


def describe(result: Record) -> str:
    """Return the headline, the main tables, and what was left out."""
    if isinstance(result, Comparison):
        table, further = _comparison_table(result), []
    else:
        assert isinstance(result, Selection)
        table, further = _selection_table(result), further_sentences(result)
    notes = [f"Warning: {warning}" for warning in further_warnings(result)]
    notes += [f"Dropped {entry['name']}: {entry['reason']}" for entry in result.dropped[:5]]
    if (more := len(result.dropped) - 5) > 0:
        notes.append(f"{more} more columns were dropped; see `dropped` in the result.")
    cost = result.cost
    noun = "candidate" if cost["candidates"] == 1 else "candidates"
    notes.append(f"{cost['candidates']:,} {noun} in {cost['wall_seconds']:.1f} s.")
    parts = [sentences(result), table, further, targets_table(result.estimate), notes]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def further_warnings(result: Record) -> list[str]:
    """Return the warnings, less the sentence that the headline has just said."""
    if not (isinstance(result, Selection) and result.predicts_nothing):
        return result.warnings
    *others, no_selection = result.warnings
    return [*others, no_selection.partition(". ")[2]]


def what_predicts(result: Record) -> str | None:
    """Return a sentence about the final model, unless the result is too old to name it."""
    if not result.model:
        return None
    names = [_MODEL_WORDS.get(member["name"], member["name"]) for member in result.model]
    if len(names) == 1:
        return f"Predictions come from {names[0]}."
    shares = [
        f"{name} ({own['weight']:.0%})" for name, own in zip(names, result.model, strict=True)
    ]
    return f"Predictions come from a blend of {listed(shares)}."


def _of_selection(result: Selection) -> Iterator[str]:
    n_selected, n_features, estimate = (
        len(result.selected),
        result.data["features"],
        result.estimate,
    )
    if result.predicts_nothing:
        yield (
            f"Nothing predicts the targets: the {n_features:,} features do not clearly beat "
            f"the targets' mean.{' Only the kept features are selected.' if n_selected else ''}"
        )
        return
    yield from harder_sentence(estimate, worse=True)
    is_given = estimate is not None and estimate.get("optimistic")
    confirmed = [own["name"] for own in result.features if own.get("confirmed")]
    if confirmed := [name for name in confirmed if not is_given or name in result.selected]:
        yield f"Confirmed beyond chance: {listed(confirmed, _NAMED)}."
    elif result.signal and not is_given:
        yield "Together the features beat chance, but no single one is confirmed."
    if not estimate or estimate["beats_mean"]:  # or else the model's effects are not worth a word
        yield from effect_sentences(result)
    yield f"{n_selected} of {n_features:,} features {'is' if n_selected == 1 else 'are'} selected."
    labels = [f["name"] for f in result.features if f.get("label") and f["name"] in result.selected]
    if labels:
        verb = "is a label: it says" if len(labels) == 1 else "are labels: they say"
        yield f"{listed(labels, _NAMED)} {verb} which rows belong together, and not why."
    if estimate and estimate.get("optimistic"):
        yield from estimate_sentences(estimate, "this list")
        yield _flattered(estimate)
    elif estimate:
        yield from estimate_sentences(estimate, "the selection")
    else:
        yield "No held-out estimate was made, so the search's scores flatter it."
    if not is_given and (smaller := front_sentence(result)):
        yield smaller
    if model := what_predicts(result):
        yield model
    who, stability = "The runs", result.stability
    if estimate:
        who, stability = "Selections from different rows", estimate["stability"]
    if stability is not None:
        agreement = next(words for least, words in _AGREEMENT if stability >= least)
        yield f"{who} {agreement} (stability {stability:.2f})."


def _flattered(estimate: Estimate) -> str:
    sentence = "That score is optimistic if these features were chosen on these same rows"
    if honest := estimate.get("honest"):
        return f"{sentence}; the job's own selection honestly scores {number(honest['mean'])}."
    return f"{sentence}."


def _selection_table(result: Selection) -> list[str]:
    selected = set(result.selected)
    features = [own for own in result.features if own["name"] in selected]
    features.sort(key=lambda own: not own.get("confirmed"))
    columns = {
        "Feature": [own["name"] for own in features],
        "Score": [f"{own['score']:.3f}" for own in features],
        "Beyond chance": [_verdict(own) for own in features],
        "Chosen in": [f"{own['frequency']:.0%}" for own in features],
        "Same as": [listed(own["same_as"], 2) for own in features],
        "Could stand in": [stand_ins_text(result, own["name"], 2) for own in features],
    }
    rows = list(
        zip(*((name, *cells) for name, cells in columns.items() if any(cells)), strict=True)
    )
    more = [f"and {len(features) - _LISTED} more"] if len(features) > _LISTED else []
    return aligned(rows[: _LISTED + 1]) + more


def _verdict(feature: Mapping[str, Any]) -> str:
    if "p_value" not in feature or feature["label"]:
        return "a label" if feature.get("label") else ""
    p_value = f"p = {feature['p_value']:.2g}" if feature["p_value"] >= 0.001 else "p < 0.001"
    return f"{'yes' if feature['confirmed'] else 'no'}, {p_value}"


def _of_comparison(result: Comparison) -> Iterator[str]:
    if (best := result.best) is None:
        yield "No model could be fitted."
        return
    yield from harder_sentence(result.estimate, worse=True)
    link = "no link" if best["link"] == "none" else f"the {best['link']} link"
    yield (
        f"For a new row the best model is {best['model']} with {link}: "
        f"{best['metric']} {number(best['score'])} on the rows that picked it."
    )
    if result.estimate:
        yield from estimate_sentences(result.estimate, "a model that is chosen this way")


def _comparison_table(result: Comparison) -> list[str]:
    metrics, own, best = result.metrics, result.spec["metric"], result.best
    extra = [] if own in metrics else [own]
    rows = [("Model", "Link", "Previous", *extra, *metrics, "")]
    for at, row in enumerate(result.rows):
        scores = [row["score"] for _ in extra] + [row[m] and row[m]["mean"] for m in metrics]
        note = "best" if best and best["row"] == at else row["error"] or ""
        rows.append((row["model"], row["link"], row["previous"] or "", *map(number, scores), note))
    return aligned(rows)
