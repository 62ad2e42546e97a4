"""Effects and interactions as a result holds them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset
from consift.inspection.axes import Axis, checked_rows
from consift.inspection.basis import Basis, entangled_axes
from consift.inspection.correction import Curves, corrected
from consift.inspection.interactions import interactions
from consift.inspection.local_effects import LocalEffects
from consift.inspection.noise import noise_of
from consift.inspection.shape import Shape, Standing, shapes_of

_OUTSIDE_THE_BAND = 0.05
_DIGITS = 4
"""Values are rounded to the place of this many significant digits of the target's SD."""


class _Output(NamedTuple):
    names: dict[str, str | None]
    is_shown: bool
    """The first of two classes only mirrors the second."""
    mean: float
    spread: float
    decimals: int


class Checked(NamedTuple):
    """What is known of the `checked_rows`, whose residuals correct the curves.

    `fitted` and `held_out` are predictions with shape (rows, outputs), from models that did and did
    not learn from them. Rows in one of the `clusters` err together.
    """

    fitted: Floats
    held_out: Floats
    clusters: Ints


def described(
    dataset: Dataset,
    axes: Sequence[Axis],
    local: LocalEffects,
    checked: Checked,
    standings: Mapping[int, Standing],
) -> dict[str, Any]:
    """Return `effects` and `interactions`. `standings` has the most important feature first."""
    rows, outputs = checked_rows(dataset), _outputs(dataset)
    y, bases = dataset.y[rows], [Basis.of(axis, rows) for axis in axes]
    entangled = entangled_axes(axes, bases).tolist()
    rank = {feature: at for at, feature in enumerate(standings)}
    ranked = sorted(range(len(axes)), key=lambda at: rank[axes[at].feature])
    among = [at for at in ranked if not (standings[axes[at].feature].is_label or entangled[at])]
    shown = [at for at, output in enumerate(outputs) if output.is_shown]
    pairs = interactions(bases, among, y[:, shown], checked.clusters)
    noise = noise_of(y, checked.held_out, checked.clusters, bases, [own.axes for own in pairs])
    curves = corrected(axes, bases, entangled, local, y - checked.fitted, noise)
    effects, spreads = [], np.array([output.spread for output in outputs])
    for at in ranked:
        axis, standing = axes[at], standings[axes[at].feature]
        shapes = shapes_of(axis, bases[at], curves[at], spreads, standing)
        effects += [
            {"feature": dataset.features[axis.feature].name, **effect, "label": standing.is_label}
            for effect in _effects(axis, curves[at], shapes, outputs, standing.strictness)
        ]
    listed = [
        {"features": [axes[at].name for at in pair], "strength": size, **outputs[shown[on]].names}
        for pair, on, size in pairs
    ]
    return {"effects": effects, "interactions": listed}


def _effects(
    axis: Axis,
    curves: Curves,
    shapes: Sequence[Shape],
    outputs: Sequence[_Output],
    strictness: float,
) -> Iterator[dict[str, Any]]:
    from scipy.special import stdtrit

    widths = (
        stdtrit(curves.freedom, 1 - _OUTSIDE_THE_BAND * strictness / 2)[:, None]
        * curves.band_errors()
    )
    bands = curves.values[:, None] + widths[:, None] * [[0], [-1], [1]]
    count, points = len(axis.grid), [*axis.grid, None]
    for output, band, (direction, start, end) in zip(outputs, bands, shapes, strict=True):
        if not output.is_shown:
            continue
        band = band + output.mean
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
            "entangled": curves.entangled,
        }


def _outputs(dataset: Dataset) -> list[_Output]:
    classes: Sequence[Sequence[str | None]] = dataset.classes or [[None]] * len(dataset.targets)
    named = [
        ({"target": target, "class": name}, len(own) != 2 or name == own[1])
        for target, own in zip(dataset.targets, classes, strict=True)
        for name in own
    ]
    means, spreads = np.nanmean(dataset.y, axis=0).tolist(), np.nanstd(dataset.y, axis=0).tolist()
    return [
        _Output(*own, mean, spread, _DIGITS - 1 - math.floor(math.log10(spread or 1)))
        for own, mean, spread in zip(named, means, spreads, strict=True)
    ]
