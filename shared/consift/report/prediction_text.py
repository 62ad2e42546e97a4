"""A prediction in words, for a terminal."""

import math
from collections.abc import Iterator

import numpy as np

from consift.metrics.classes import likeliest
from consift.prediction.goals import as_percent
from consift.prediction.predicting import Prediction
from consift.prediction.scoring import Score
from consift.reading.text import counted
from consift.report.score_text import errors_table, in_plain_terms
from consift.wording import aligned, number, printable


def describe(prediction: Prediction, most_rows: int | None = None) -> str:
    """Return a block for each row, and then what holds for them all."""
    n_rows, lines = len(prediction.rows), []
    targets = _classes if prediction.dataset.classes else _numbers
    for at, label in enumerate(prediction.labels[:most_rows]):
        block = [*aligned(list(targets(prediction, at))), *_notes(prediction, at)]
        lines += [label, *(f"  {line}" for line in block)]
    if most_rows is not None and n_rows > most_rows:
        lines.append(f"and {n_rows - most_rows:,} more rows")
    if prediction.similarity and n_rows > 1:
        closest = prediction.closest_first[0]
        lines.append(
            f"Similar to the reference: {prediction.similarity.similar.sum():,} of {n_rows:,}. "
            f"Closest: {prediction.labels[closest]}, "
            f"f2 {_number(prediction.similarity.f2[closest])}."
        )
    if prediction.summaries and prediction.spec.time_unit:
        lines.append(f"Times are in {prediction.spec.time_unit}.")
    if "AUClast" in prediction.summaries:
        lines.append("Areas start from 0 at time 0.")
        if np.isnan(prediction.summaries["AUCINF_obs"]).any():
            lines.append("AUCINF_obs and clearance need a point before the peak, and three after.")
    return "\n".join(map(printable, lines))


def score_sentences(score: Score) -> list[str]:
    sentences = [
        f"On the {counted(score['scored'], 'measured row')} it scores {score['metric']} "
        f"{number(score['score'])} ({in_plain_terms(score['errors'])}), against "
        f"{number(score['no_features'])} with no features."
    ]
    if min((r2 or 0 for r2 in score["errors"].get("r2", {}).values()), default=0) < -100:
        sentences.append("Errors so large suggest other units, such as fractions for percent.")
    if score["coverage"] is not None:
        sentences.append(
            f"The {100 * score['level']:g}% intervals hold {score['coverage']:.0%} of the values."
        )
    return sentences


def describe_score(score: Score) -> str:
    lines = [*score_sentences(score), *aligned(errors_table(score["errors"]))]
    return "\n".join(map(printable, lines))


def _numbers(prediction: Prediction, at: int) -> Iterator[tuple[str, str, str]]:
    for output, target in enumerate(prediction.dataset.targets):
        lower, upper = (_number(end[at, output]) for end in (prediction.lower, prediction.upper))
        note = f"{100 * prediction.level:g}% interval {lower} to {upper}"
        if prediction.measured is not None and not np.isnan(prediction.measured[at, output]):
            note += f", measured {_number(prediction.measured[at, output])}"
        yield target, _number(prediction.values[at, output]), note


def _classes(prediction: Prediction, at: int) -> Iterator[tuple[str, str, str]]:
    data = prediction.dataset
    for target, names, block in zip(data.targets, data.classes, data.class_blocks, strict=True):
        chances = prediction.values[at, block]
        listed = map("{} {}".format, names, map(as_percent, chances))
        yield target, str(*likeliest(chances[None], names)), ", ".join(listed)


def _notes(prediction: Prediction, at: int) -> Iterator[str]:
    if prediction.similarity:
        yield prediction.verdict(at)
    if prediction.summaries:
        yield ", ".join(f"{name} {_number(x[at])}" for name, x in prediction.summaries.items())
    if prediction.chance is not None and not math.isnan(prediction.chance[at]):
        yield f"Chance of meeting the goals: {as_percent(prediction.chance[at])}"
    if prediction.outside[at]:
        yield f"Outside the training data, so less certain: {prediction.outside[at]}"
    if harder := prediction.harder_note(at):
        yield f"As uncertain as the estimate for {harder} says"
    if prediction.blank[at]:
        yield f"Blank, and filled from the training data: {prediction.blank[at]}"


def _number(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
