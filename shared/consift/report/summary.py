"""A result in words, for a terminal and for the top of the report."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from consift.report.effect_text import (
    effect_sentences,
    front_sentence,
    further_sentences,
    stand_ins_text,
)
from consift.report.formatting import in_prose, p_value
from consift.report.score_text import errors_table, estimate_sentences, harder_sentence
from consift.results.parts import Estimate
from consift.results.record import Comparison, Record, Selection
from consift.wording import aligned, number, printable

_MOST_IN_TABLE, _MOST_IN_SENTENCE, _MOST_DROPPED = 40, 5, 5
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


class Headline(NamedTuple):
    """A result's sentences by what they are about, in the order in which they are said."""

    caution: Sequence[str] = ()
    """On rows for which the model does clearly worse than its estimate."""
    answer: Sequence[str] = ()
    effects: Sequence[str] = ()
    selection: Sequence[str] = ()
    scores: Sequence[str] = ()
    fewer_features: Sequence[str] = ()
    model: Sequence[str] = ()


def headline_parts(result: Record) -> Headline:
    if isinstance(result, Comparison):
        return _of_comparison(result)
    assert isinstance(result, Selection)
    return _of_selection(result)


def headline(result: Record) -> str:
    """Return the answer in a few sentences."""
    return " ".join(sentences(result))


def sentences(result: Record) -> list[str]:
    """Return the headline's sentences, the most important first."""
    return list(chain(*headline_parts(result)))


def describe(result: Record) -> str:
    """Return the headline, the main tables, and what was left out."""
    if isinstance(result, Comparison):
        table, further = _comparison_table(result), []
    else:
        assert isinstance(result, Selection)
        table, further = _selection_table(result), further_sentences(result)
    notes = [f"Warning: {warning}" for warning in further_warnings(result)]
    notes += [
        f"Dropped {entry['name']}: {entry['reason']}" for entry in result.dropped[:_MOST_DROPPED]
    ]
    if (more := len(result.dropped) - _MOST_DROPPED) > 0:
        notes.append(f"{more} more columns were dropped; see `dropped` in the result.")
    cost = result.cost
    noun = "candidate" if cost["candidates"] == 1 else "candidates"
    notes.append(f"{cost['candidates']:,} {noun} in {cost['wall_seconds']:.1f} s.")
    errors = []
    if result.estimate and len(result.dataset.targets) > 1:
        errors = aligned(errors_table(result.estimate["selected"], "Held-out rows"))
    parts = [sentences(result), table, further, errors, notes]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def further_warnings(result: Record) -> list[str]:
    """Return the warnings, less the sentence that the headline has just said."""
    if not (isinstance(result, Selection) and result.predicts_nothing):
        return result.warnings
    *others, no_selection = result.warnings
    return [*others, no_selection.partition(". ")[2]]


def _of_selection(result: Selection) -> Headline:
    estimate = result.estimate
    if result.predicts_nothing:
        kept = " Only the kept features are selected." if result.selected else ""
        nothing = (
            f"Nothing predicts the targets: the {result.data['features']:,} features do not "
            f"clearly beat the targets' mean.{kept}"
        )
        return Headline(answer=[nothing])
    is_users_list = bool(estimate and estimate.get("optimistic"))
    if not estimate:
        scores = ["No held-out estimate was made, so the search's scores flatter it."]
    elif is_users_list:
        scores = [*estimate_sentences(estimate, "this list"), _flattered(estimate)]
    else:
        scores = list(estimate_sentences(estimate, "the selection"))
    smaller = None if is_users_list else front_sentence(result)
    return Headline(
        caution=list(harder_sentence(estimate, worse=True)),
        answer=list(_confirmed(result, is_users_list)),
        effects=list(effect_sentences(result)),
        selection=list(_selected(result)),
        scores=scores,
        fewer_features=[smaller] if smaller else [],
        model=[*_what_predicts(result), *_agreement(result)],
    )


def _confirmed(result: Selection, is_users_list: bool) -> Iterator[str]:
    names = [own["name"] for own in result.features if own.get("confirmed")]
    if names := [name for name in names if not is_users_list or name in result.selected]:
        yield f"Confirmed beyond chance: {in_prose(names, _MOST_IN_SENTENCE)}."
    elif result.signal and not is_users_list:
        yield "Together the features beat chance, but no single one is confirmed."


def _selected(result: Selection) -> Iterator[str]:
    count = len(result.selected)
    verb = "is" if count == 1 else "are"
    yield f"{count} of {result.data['features']:,} features {verb} selected."
    labels = [f["name"] for f in result.features if f.get("label") and f["name"] in result.selected]
    if labels:
        verb = "is a label: it says" if len(labels) == 1 else "are labels: they say"
        names = in_prose(labels, _MOST_IN_SENTENCE)
        yield f"{names} {verb} which rows belong together, and not why."


def _what_predicts(result: Selection) -> Iterator[str]:
    """A result of 0.2.0 does not name its model."""
    weights = [(_MODEL_WORDS.get(m["name"], m["name"]), m["weight"]) for m in result.model or ()]
    if len(weights) == 1:
        yield f"Predictions come from {weights[0][0]}."
    elif weights:
        shares = [f"{name} ({weight:.0%})" for name, weight in weights]
        yield f"Predictions come from a blend of {in_prose(shares)}."


def _agreement(result: Selection) -> Iterator[str]:
    who, stability = "The runs", result.stability
    if result.estimate:
        who, stability = "Selections from different rows", result.estimate["stability"]
    if stability is not None:
        agreement = next(words for least, words in _AGREEMENT if stability >= least)
        yield f"{who} {agreement} (stability {stability:z.2f})."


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
        "Same as": [in_prose(own["same_as"], 2) for own in features],
        "Could stand in": [stand_ins_text(result, own["name"], 2) for own in features],
    }
    rows = list(
        zip(*((name, *cells) for name, cells in columns.items() if any(cells)), strict=True)
    )
    more = [f"and {len(features) - _MOST_IN_TABLE} more"] if len(features) > _MOST_IN_TABLE else []
    return aligned(rows[: _MOST_IN_TABLE + 1]) + more


def _verdict(feature: Mapping[str, Any]) -> str:
    if "p_value" not in feature or feature["label"]:
        return "a label" if feature.get("label") else ""
    return f"{'yes' if feature['confirmed'] else 'no'}, {p_value(feature['p_value'])}"


def _of_comparison(result: Comparison) -> Headline:
    if (best := result.best) is None:
        return Headline(answer=["No model could be fitted."])
    estimate = result.estimate
    link = "no link" if best["link"] == "none" else f"the {best['link']} link"
    winner = (
        f"For a new row the best model is {best['model']} with {link}: "
        f"{best['metric']} {number(best['score'])} on the rows that picked it."
    )
    scores = estimate_sentences(estimate, "a model that is chosen this way") if estimate else ()
    return Headline(list(harder_sentence(estimate, worse=True)), [winner], scores=list(scores))


def _comparison_table(result: Comparison) -> list[str]:
    metrics, own, best = result.metrics, result.spec["metric"], result.best
    extra = [] if own in metrics else [own]
    rows = [("Model", "Link", "Previous", *extra, *metrics, "")]
    for at, row in enumerate(result.rows):
        scores = [row["score"] for _ in extra] + [row[m] and row[m]["mean"] for m in metrics]
        note = "best" if best and best["row"] == at else row["error"] or ""
        rows.append((row["model"], row["link"], row["previous"] or "", *map(number, scores), note))
    return aligned(rows)
