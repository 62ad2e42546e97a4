"""A result in words, for a terminal and for the top of the report."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from consift.reading.text import counted
from consift.report import model_text
from consift.report.effect_text import effect_sentences, stand_ins_text
from consift.report.formatting import in_prose, metric_name, p_value
from consift.report.score_text import errors_table, estimate_sentences, harder_sentence
from consift.results.parts import Equation, Estimate, FeatureScore
from consift.results.record import Record, Selection
from consift.wording import aligned, number, printable

_MOST_IN_TABLE, _MOST_IN_SENTENCE, _MOST_DROPPED, _MOST_EQUATIONS = 40, 5, 5, 3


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
    return _of_selection(result) if isinstance(result, Selection) else _of_comparison(result)


def headline(result: Record) -> str:
    """Return the answer in a few sentences."""
    return " ".join(sentences(result))


def sentences(result: Record) -> list[str]:
    """Return the headline's sentences, the most important first."""
    return list(chain(*headline_parts(result)))


def describe(result: Record) -> str:
    """Return the headline, the main tables, and what was left out."""
    if isinstance(result, Selection):
        tables = [_selection_table(result), effect_sentences(result)[1]]
    else:
        tables = [_comparison_table(result)]
    equations = result.document.get("equations") or []
    tables += map(_equation_table, equations[:_MOST_EQUATIONS])
    if equations[_MOST_EQUATIONS:]:
        tables.append(["The other targets' equations are in `equations`."])
    if result.estimate and len(result.dataset.targets) > 1:
        tables.append(aligned(errors_table(result.estimate["selected"], "Held-out rows")))
    notes = [f"Warning: {warning}" for warning in further_warnings(result)]
    notes += [
        f"Dropped {entry['name']}: {entry['reason']}" for entry in result.dropped[:_MOST_DROPPED]
    ]
    if (more := len(result.dropped) - _MOST_DROPPED) > 0:
        notes.append(f"{more} more columns were dropped; see `dropped` in the result.")
    cost = result.cost
    notes.append(f"{counted(cost['candidates'], 'candidate')} in {cost['wall_seconds']:.1f} s.")
    parts = [sentences(result), *tables, notes]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def further_warnings(result: Record) -> list[str]:
    """Return the warnings, less what the headline has just said."""
    if not (isinstance(result, Selection) and result.predicts_nothing):
        return result.warnings
    *others, no_selection = result.warnings
    return others if result.signal else [*others, no_selection.partition(". ")[2]]


def _of_selection(result: Selection) -> Headline:
    estimate = result.estimate
    if result.predicts_nothing and result.signal:
        return Headline(answer=result.warnings[-1:])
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
    return Headline(
        caution=list(harder_sentence(estimate, worse=True)),
        answer=list(_confirmed(result, is_users_list)),
        effects=effect_sentences(result)[0],
        selection=list(_selected(result)),
        scores=scores,
        fewer_features=[] if is_users_list else list(model_text.two_answers(result)),
        model=list(model_text.model_sentences(result)),
    )


def _confirmed(result: Selection, is_users_list: bool) -> Iterator[str]:
    names = [feature["name"] for feature in result.features if feature.get("confirmed")]
    if names := [name for name in names if not is_users_list or name in result.selected]:
        yield f"Confirmed beyond chance: {in_prose(names, _MOST_IN_SENTENCE)}."
    elif result.signal and not is_users_list:
        yield "Together the features beat chance, but no single one is confirmed."


def _selected(result: Selection) -> Iterator[str]:
    count = len(result.selected)
    verb = "is" if count == 1 else "are"
    yield f"{count} of {result.data['features']:,} features {verb} selected."
    if result.estimate and (folds := result.estimate["selections"]):
        shares = [sum(name in fold for fold in folds) / len(folds) for name in result.selected]
        if (steady := sum(share >= 0.8 for share in shares)) < count:
            yield f"{steady} of them came back in 80% or more of the repeats on parts of the rows."
    labels = [f["name"] for f in result.features if f.get("label") and f["name"] in result.selected]
    if labels:
        verb = "is a label: it says" if len(labels) == 1 else "are labels: they say"
        names = in_prose(labels, _MOST_IN_SENTENCE)
        yield f"{names} {verb} which rows belong together, and not why."


def _flattered(estimate: Estimate) -> str:
    sentence = "That score is optimistic if these features were chosen on these same rows"
    if honest := estimate.get("honest"):
        return f"{sentence}; the job's own selection honestly scores {number(honest['mean'])}."
    return f"{sentence}."


def _selection_table(result: Selection) -> list[str]:
    selected = set(result.selected)
    features = [feature for feature in result.features if feature["name"] in selected]
    features.sort(key=lambda feature: not feature.get("confirmed"))
    columns = {
        "Feature": [feature["name"] for feature in features],
        "Score": [f"{feature['score']:.3f}" for feature in features],
        "Beyond chance": [_verdict(feature) for feature in features],
        "Chosen in": [f"{feature['frequency']:.0%}" for feature in features],
        "Same as": [in_prose(feature["same_as"], 2) for feature in features],
        "Could stand in": [stand_ins_text(result, feature, 2) for feature in features],
    }
    filled = [(name, *cells[:_MOST_IN_TABLE]) for name, cells in columns.items() if any(cells)]
    more = [f"and {len(features) - _MOST_IN_TABLE} more"] if len(features) > _MOST_IN_TABLE else []
    return aligned(list(zip(*filled, strict=True))) + more


def _verdict(feature: FeatureScore) -> str:
    if "confirmed" not in feature or feature["label"]:
        return "a label" if feature.get("label") else ""
    verdict, p = "yes" if feature["confirmed"] else "no", feature.get("p_adjusted")
    return verdict if p is None else f"{verdict}, {p_value(p)}"


def _equation_table(equation: Equation) -> list[str]:
    rows = [
        (term["term"], number(term["coefficient"]), number(term["se"]), p_value(term["p_value"]))
        for term in equation["terms"]
    ]
    form, pieces = next(iter(model_text.formulas(equation).items()))
    return [
        f"{form}: {' '.join(pieces)}",
        *aligned([("Term", "Coded", "Standard error", ""), *rows]),
        *model_text.fit_sentences(equation),
        model_text.FLATTERS,
    ]


def _of_comparison(result: Record) -> Headline:
    if (best := result["best"]) is None:
        return Headline(answer=["No model could be fitted."])
    estimate = result.estimate
    link = "no link" if best["link"] == "none" else f"the {best['link']} link"
    winner = (
        f"For a new row the best model is {best['model']} with {link}: "
        f"{metric_name(best['metric'])} {number(best['score'])} on the rows that picked it."
    )
    scores = estimate_sentences(estimate, "a model that is chosen this way") if estimate else ()
    caution, model = harder_sentence(estimate, worse=True), model_text.transform_sentences(result)
    return Headline(list(caution), [winner], scores=list(scores), model=list(model))


def _comparison_table(result: Record) -> list[str]:
    metrics, metric, best = result["metrics"], result.spec["metric"], result["best"]
    extra = [] if metric in metrics else [metric]
    rows = [("Model", "Link", "Previous", *extra, *metrics, "")]
    for at, row in enumerate(result["rows"]):
        scores = [row["score"] for _ in extra] + [row[m] and row[m]["mean"] for m in metrics]
        note = "best" if best and best["row"] == at else row["error"] or ""
        rows.append((row["model"], row["link"], row["previous"] or "", *map(number, scores), note))
    return aligned(rows)
