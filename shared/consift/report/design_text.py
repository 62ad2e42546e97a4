"""Designs, plans and design spaces in words, for a terminal."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from consift.arrays import finite_or_none
from consift.design import Design
from consift.prediction.goals import as_percent
from consift.wording import aligned, number, printable

_DESIGNS_ACROSS = 5


def describe(design: Design) -> str:
    """Return the verdict, the designs side by side, and then what holds for them all."""
    rows, lines = list(_rows(design)), [design.verdict]
    for start in range(0, len(design.recipes), _DESIGNS_ACROSS):
        part = slice(start, start + _DESIGNS_ACROSS)
        lines += ["", *aligned([(name, *cells[part]) for name, cells in rows])]
    lines.append("")
    if absent := [str(name) for name, values in design.recipes.items() if (values == 0).all()]:
        lines.append(
            f"0 in every design: {', '.join(absent) if len(absent) < 9 else 'all others'}."
        )
    if not design.prediction.dataset.classes:
        lines.append(f"In brackets: the {100 * design.prediction.level:g}% interval.")
    lines += [
        f"Design {at + 1} is outside the training data: {names}."
        for at, names in enumerate(design.prediction.outside)
        if names
    ]
    return "\n".join(map(printable, [*lines, *design.notes])).rstrip()


def describe_plan(plan: pd.DataFrame) -> str:
    rows = [[str(run), *_cells(row)] for run, (_, row) in enumerate(plan.iterrows(), 1)]
    return "\n".join(map(printable, [*aligned([["Run", *plan], *rows]), "", *plan.attrs["notes"]]))


def describe_space(space: dict[str, Any]) -> str:
    rows = [
        (name, (" to " if name in space["continuous"] else ", ").join(_cells(values)))
        for name, values in (space["ranges"] or {}).items()
    ]
    return "\n".join(map(printable, [space["verdict"], *aligned(rows), *space["notes"]]))


def _cells(values: Any) -> list[str]:
    return ["" if pd.isna(v) else f"{v:.7g}" if isinstance(v, float) else str(v) for v in values]


def _rows(design: Design) -> Iterator[tuple[str, list[str]]]:
    """Yield each line's name and cells. A column that is 0 in every design gets no line."""
    predicted, dataset = design.prediction, design.prediction.dataset
    yield "Design", _cells(range(1, len(design.recipes) + 1))
    if predicted.chance is not None:
        yield "Chance", list(map(as_percent, predicted.chance))
    yield from (
        (str(n), _cells(values)) for n, values in design.recipes.items() if (values != 0).any()
    )
    for at, target in enumerate(dataset.targets):
        if dataset.classes:
            yield target, _cells(predicted.likeliest[at])
        else:
            ends = (
                map(number, v[:, at]) for v in (predicted.values, predicted.lower, predicted.upper)
            )
            yield target, list(map("{} ({} to {})".format, *ends))
    if predicted.similarity:
        yield "f2", [number(finite_or_none(f2)) for f2 in predicted.similarity.f2]
