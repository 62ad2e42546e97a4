"""Effects and interactions as a result holds them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from consift.data.dataset import Dataset
from consift.inspection.axes import Axis
from consift.inspection.correction import Curves
from consift.inspection.shape import Evidence, shapes_of

_OUTSIDE_THE_BAND = 0.05
_WEAKEST = 0.05
"""In SDs of the target. A weaker interaction may be real, but changes no decision."""
_DIGITS = 4
"""Values are rounded to the place of this many significant digits of the target's SD."""


class _Output(NamedTuple):
    names: dict[str, str | None]
    shown_as: int
    """Its own position, but of two classes that of the positive one."""
    mean: float
    spread: float
    decimals: int


def described(
    dataset: Dataset,
    by_axis: Mapping[Axis, Curves],
    evidence: Mapping[int, Evidence],
    products: Sequence[tuple[int, int, int, float]],
) -> dict[str, Any]:
    """Return `effects` and `interactions`. `evidence` has the most important feature first."""
    outputs, rank = _outputs(dataset), {feature: at for at, feature in enumerate(evidence)}
    separable = {axis.feature for axis, curves in by_axis.items() if not curves.collinear}
    strongest: dict[frozenset[int], dict[str, Any]] = {}
    for *pair, output, strength in sorted(products, key=lambda product: -product[3]):
        if strength > _WEAKEST and separable >= set(pair):
            names = [dataset.features[f].name for f in sorted(pair, key=rank.__getitem__)]
            shown = outputs[outputs[output].shown_as].names
            strongest.setdefault(
                frozenset(pair), {"features": names, "strength": strength, **shown}
            )
    effects = [
        {"feature": dataset.features[axis.feature].name, **effect}
        for axis in sorted(by_axis, key=lambda axis: rank[axis.feature])
        for effect in _effects(axis, by_axis[axis], outputs, evidence[axis.feature])
    ]
    return {"effects": effects, "interactions": list(strongest.values())}


def _effects(
    axis: Axis, curves: Curves, outputs: Sequence[_Output], evidence: Evidence
) -> Iterator[dict[str, Any]]:
    from scipy.special import stdtrit

    shapes = shapes_of(axis, curves, np.array([output.spread for output in outputs]), evidence)
    critical = stdtrit(curves.df, 1 - _OUTSIDE_THE_BAND * evidence.alpha_multiplier / 2)
    widths = critical[:, None] * curves.band_errors()
    bands = curves.values[:, None] + widths[:, None] * [[0], [-1], [1]]
    count, points = len(axis.grid), [*axis.grid, None]
    for at, (output, (direction, start, end)) in enumerate(zip(outputs, shapes, strict=True)):
        if output.shown_as != at:
            continue
        band = bands[at] + output.mean
        band = band if output.names["class"] is None else band.clip(0, 1)
        values, lower, upper = band.round(output.decimals).tolist()
        blank = {"value": values[-1], "lower": lower[-1], "upper": upper[-1]}
        yield {
            "column": axis.name,
            **output.names,
            "kind": axis.kind,
            "direction": direction,
            "change": round(values[end] - values[start], output.decimals),
            "start": points[start],
            "end": points[end],
            "grid": list(axis.grid),
            "values": values[:count],
            "lower": lower[:count],
            "upper": upper[:count],
            "blank": blank if axis.has_blank else None,
            "entangled": curves.collinear,
            "label": evidence.is_label,
        }


def _outputs(dataset: Dataset) -> list[_Output]:
    classes: Sequence[Sequence[str | None]] = dataset.classes or [[None]] * len(dataset.targets)
    means, spreads = np.nanmean(dataset.y, axis=0).tolist(), np.nanstd(dataset.y, axis=0).tolist()
    outputs: list[_Output] = []
    for target, names, positive in zip_longest(dataset.targets, classes, dataset.positive):
        first = len(outputs)
        for at, name in enumerate(names, first):
            shown_as = at if len(names) != 2 else first + (1 if positive is None else positive)
            decimals = _DIGITS - 1 - math.floor(math.log10(spreads[at] or 1))
            named = {"target": target, "class": name}
            outputs.append(_Output(named, shown_as, means[at], spreads[at], decimals))
    return outputs
