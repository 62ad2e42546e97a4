"""Effects and interactions as a result holds them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from consift.data.dataset import Dataset
from consift.effects.axes import Axis
from consift.effects.correction import Basis, Curves, Errors, corrected
from consift.effects.interactions import interactions
from consift.effects.local import LocalEffects
from consift.effects.shape import shapes_of

BAND_LEVEL = 0.95
_DIGITS = 4
"""Of a target's standard deviation."""


class _Output(NamedTuple):
    names: dict[str, str | None]
    is_shown: bool
    """The first of two classes only mirrors the second."""
    mean: float
    spread: float
    decimals: int


def described(
    dataset: Dataset,
    axes: Sequence[Axis],
    local: LocalEffects,
    errors: Errors,
    order: Sequence[int],
    labels: Sequence[int],
    confirmed: Sequence[int],
) -> dict[str, Any]:
    """Return `effects` and `interactions`. `order` has the features, the most important first."""
    bases = [Basis.of(axis, errors.rows) for axis in axes]
    curves, outputs = corrected(axes, bases, local, errors), _outputs(dataset)
    rank = {feature: at for at, feature in enumerate(order)}
    ranked = sorted(range(len(axes)), key=lambda at: rank[axes[at].feature])
    effects = [
        {
            "feature": dataset.features[axes[at].feature].name,
            **effect,
            "label": axes[at].feature in labels,
        }
        for at in ranked
        for effect in _effects(
            axes[at], bases[at], curves[at], outputs, axes[at].feature in confirmed
        )
    ]
    among = [at for at in ranked if axes[at].feature not in labels and not curves[at].entangled]
    shown = [at for at, output in enumerate(outputs) if output.is_shown]
    pairs = [
        {
            "features": [axes[at].name for at in pair],
            "strength": strength,
            **outputs[shown[output]].names,
        }
        for pair, output, strength in interactions(
            bases, among, dataset.y[errors.rows][:, shown], errors.clusters
        )
    ]
    return {"effects": effects, "interactions": pairs}


def _effects(
    axis: Axis, basis: Basis, curves: Curves, outputs: Sequence[_Output], is_confirmed: bool
) -> Iterator[dict[str, Any]]:
    from scipy.special import stdtrit

    spreads = np.array([output.spread for output in outputs])
    shapes = shapes_of(axis, basis, curves, spreads, is_confirmed)
    widths = stdtrit(curves.freedom, (1 + BAND_LEVEL) / 2)[:, None] * curves.band_errors()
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
