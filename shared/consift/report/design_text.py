"""Designs in words, for a terminal."""

from collections.abc import Iterator

from consift.arrays import finite_or_none
from consift.design import Design
from consift.prediction.answer import as_percent
from consift.wording import aligned, number, printable

_DESIGNS_ACROSS = 5


def describe(found: Design) -> str:
    """Return the verdict, the designs side by side, and then what holds for them all."""
    rows, lines = list(_rows(found)), [found.verdict]
    for start in range(0, len(found.chances), _DESIGNS_ACROSS):
        lines += [
            "",
            *aligned([(name, *own[start : start + _DESIGNS_ACROSS]) for name, own in rows]),
        ]
    lines.append("")
    if absent := [str(name) for name, own in found.recipes.items() if (own == 0).all()]:
        lines.append(f"0 in every design: {', '.join(absent)}.")
    if not found.prediction.dataset.classes:
        lines.append(f"In brackets: the {100 * found.prediction.level:g}% interval.")
    lines += [
        f"Design {at + 1} is outside the training data: {names}."
        for at, names in enumerate(found.prediction.outside)
        if names
    ]
    return "\n".join(map(printable, [*lines, *found.notes])).rstrip()


def _rows(found: Design) -> Iterator[tuple[str, list[str]]]:
    """Yield each line's name and cells. A column that is 0 in every design gets no line."""
    predicted, dataset = found.prediction, found.prediction.dataset
    yield "Design", [str(at + 1) for at in range(len(found.chances))]
    yield "Chance", [as_percent(chance) for chance in found.chances]
    for name, own in found.recipes.items():
        if (own != 0).any():
            cells = [f"{v:.7g}" if isinstance(v, float) else str(v) for v in own.fillna("")]
            yield str(name), cells
    if dataset.classes:
        for target, classes in zip(dataset.targets, predicted.likeliest, strict=True):
            yield target, list(map(str, classes))
        return
    for at, target in enumerate(dataset.targets):
        ends = (
            map(number, own[:, at]) for own in (predicted.values, predicted.lower, predicted.upper)
        )
        yield target, list(map("{} ({} to {})".format, *ends))
    if predicted.similarity:
        yield "f2", [number(finite_or_none(f2)) for f2 in predicted.similarity.f2]
