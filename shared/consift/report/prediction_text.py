"""A prediction in words, for a terminal."""

import math
from collections.abc import Iterator

import numpy as np

from consift.prediction.answer import Prediction
from consift.prediction.scoring import Score
from consift.report.score_text import errors_table, in_plain_terms
from consift.wording import aligned, number, printable


def describe(found: Prediction, most_rows: int | None = None) -> str:
    """Return a block for each row, and then what holds for them all."""
    n_rows, classes, lines = len(found.rows), found.likeliest, []
    for at, label in enumerate(found.labels[:most_rows]):
        block = [*aligned(_targets(found, classes, at)), *_notes(found, at)]
        lines += [label, *(f"  {line}" for line in block)]
    if most_rows is not None and n_rows > most_rows:
        lines.append(f"and {n_rows - most_rows:,} more rows")
    if found.similarity and n_rows > 1:
        closest = found.closest_first[0]
        lines.append(
            f"Similar to the reference: {found.similarity.similar.sum():,} of {n_rows:,}. "
            f"Closest: {found.labels[closest]}, f2 {_number(found.similarity.f2[closest])}."
        )
    if "AUClast" in found.summaries:
        lines.append("Areas start from 0 at time 0.")
        if np.isnan(found.summaries["AUCINF_obs"]).any():
            lines.append("AUCINF_obs and clearance need a point before the peak, and three after.")
    return "\n".join(map(printable, lines))


def score_sentences(score: Score) -> list[str]:
    plain = in_plain_terms(score["errors"])
    rows = f"{score['scored']:,} measured row{'s' if score['scored'] != 1 else ''}"
    sentences = [
        f"On the {rows} it scores {score['metric']} {number(score['score'])} ({plain}), against "
        f"{number(score['no_features'])} with no features."
    ]
    if score["coverage"] is not None:
        sentences.append(
            f"The {100 * score['level']:g}% intervals hold {score['coverage']:.0%} of the values."
        )
    return sentences


def describe_score(score: Score) -> str:
    lines = [*score_sentences(score), *aligned(errors_table(score["errors"]))]
    return "\n".join(map(printable, lines))


def _targets(
    found: Prediction, likeliest: list[list[str | None]], at: int
) -> list[tuple[str, str, str]]:
    dataset, values = found.dataset, found.values[at].tolist()
    if dataset.classes:
        chances = (
            ", ".join(f"{name} {p:.0%}" for name, p in zip(names, values[block], strict=True))
            for names, block in zip(dataset.classes, dataset.class_blocks, strict=True)
        )
        return list(zip(dataset.targets, (str(own[at]) for own in likeliest), chances, strict=True))
    intervals = (
        f"{100 * found.level:g}% interval {_number(lower)} to {_number(upper)}"
        for lower, upper in zip(found.lower[at].tolist(), found.upper[at].tolist(), strict=True)
    )
    measured = np.full(len(values), np.nan) if found.measured is None else found.measured[at]
    notes = (
        text if math.isnan(own) else f"{text}, measured {_number(own)}"
        for text, own in zip(intervals, measured.tolist(), strict=True)
    )
    return list(zip(dataset.targets, map(_number, values), notes, strict=True))


def _notes(found: Prediction, at: int) -> Iterator[str]:
    if found.similarity:
        yield found.verdict(at)
    if found.summaries:
        yield ", ".join(f"{name} {_number(own[at])}" for name, own in found.summaries.items())
    if found.outside[at]:
        yield f"Outside the training data, so less certain: {found.outside[at]}"
    if harder := found.harder_note(at):
        yield f"As uncertain as the estimate for {harder} says"
    if found.blank[at]:
        yield f"Blank, and filled from the training data: {found.blank[at]}"


def _number(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
