"""A prediction in words, for a terminal."""

import math
from collections.abc import Iterator

import numpy as np

from consift.prediction.answer import Prediction, as_percent
from consift.prediction.scoring import Score
from consift.reading.text import counted
from consift.report.score_text import errors_table, in_plain_terms
from consift.wording import aligned, number, printable


def describe(prediction: Prediction, most_rows: int | None = None) -> str:
    """Return a block for each row, and then what holds for them all."""
    n_rows, classes, lines = len(prediction.rows), prediction.likeliest, []
    for at, label in enumerate(prediction.labels[:most_rows]):
        block = [*aligned(_targets(prediction, classes, at)), *_notes(prediction, at)]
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


def _targets(
    prediction: Prediction, likeliest: list[list[str | None]], at: int
) -> list[tuple[str, str, str]]:
    dataset, values = prediction.dataset, prediction.values[at].tolist()
    if dataset.classes:
        chances = (
            ", ".join(
                f"{name} {as_percent(p)}" for name, p in zip(names, values[block], strict=True)
            )
            for names, block in zip(dataset.classes, dataset.class_blocks, strict=True)
        )
        return list(
            zip(dataset.targets, (str(names[at]) for names in likeliest), chances, strict=True)
        )
    intervals = (
        f"{100 * prediction.level:g}% interval {_number(lower)} to {_number(upper)}"
        for lower, upper in zip(
            prediction.lower[at].tolist(), prediction.upper[at].tolist(), strict=True
        )
    )
    measured = (
        np.full(len(values), np.nan) if prediction.measured is None else prediction.measured[at]
    )
    notes = (
        text if math.isnan(value) else f"{text}, measured {_number(value)}"
        for text, value in zip(intervals, measured.tolist(), strict=True)
    )
    return list(zip(dataset.targets, map(_number, values), notes, strict=True))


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
