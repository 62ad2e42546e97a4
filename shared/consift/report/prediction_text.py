"""A prediction in words, for a terminal."""

from collections.abc import Iterator

import numpy as np

from consift.foundation.wording import aligned, printable
from consift.prediction.answer import Prediction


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
    return list(zip(dataset.targets, map(_number, values), intervals, strict=True))


def _notes(found: Prediction, at: int) -> Iterator[str]:
    if found.similarity:
        yield found.verdict(at)
    if found.summaries:
        yield ", ".join(f"{name} {_number(own[at])}" for name, own in found.summaries.items())
    if found.outside[at]:
        yield f"Outside the training data, so less certain: {found.outside[at]}"
    if found.blank[at]:
        yield f"Blank, and filled from the training data: {found.blank[at]}"


def _number(value: float) -> str:
    if value != value:
        return "undefined"
    return f"{value:.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
