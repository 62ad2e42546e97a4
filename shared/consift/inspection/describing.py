"""Effects and interactions as a result holds them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple, cast

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset
from consift.inspection.axes import Axis
from consift.inspection.basis import Basis, collinear_axes
from consift.inspection.correction import Curves, corrected
from consift.inspection.local_effects import LocalEffects
from consift.inspection.noise import noise_of
from consift.inspection.shape import Evidence, Shape, shapes_of
from consift.results.parts import Interaction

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


class Checked(NamedTuple):
    """What is known of the `checked_rows`, whose residuals correct the curves.

    `fitted` and `held_out` are predictions with shape (rows, outputs), from models that did and did
    not learn from them. Rows in one of the `clusters` err together.
    """

    rows: Ints
    fitted: Floats
    held_out: Floats
    clusters: Ints


def described(
    dataset: Dataset,
    axes: Sequence[Axis],
    local: LocalEffects,
    checked: Checked,
    evidence: Mapping[int, Evidence],
    products: Sequence[tuple[int, int, int, float]],
) -> dict[str, Any]:
    """Return `effects` and `interactions`. `evidence` has the most important feature first."""
    y, outputs = dataset.y[checked.rows], _outputs(dataset)
    bases = [Basis.of(axis, checked.rows) for axis in axes]
    collinear = collinear_axes(axes, bases).tolist()
    rank = {feature: at for at, feature in enumerate(evidence)}
    ranked = sorted(range(len(axes)), key=lambda at: rank[axes[at].feature])
    axis_of = {axis.feature: at for at, axis in enumerate(axes) if not collinear[at]}
    strongest: dict[tuple[int, int], Interaction] = {}
    for *pair, output, strength in sorted(products, key=lambda product: -product[3]):
        if strength > _WEAKEST and axis_of.keys() >= set(pair):
            first, second = sorted(pair, key=rank.__getitem__)
            names = [dataset.features[feature].name for feature in (first, second)]
            shown = outputs[output].shown_as
            listed = {"features": names, "strength": strength, **outputs[shown].names}
            strongest.setdefault((axis_of[first], axis_of[second]), cast(Interaction, listed))
    noise = noise_of(y, checked.held_out, checked.clusters, bases, list(strongest))
    curves = corrected(axes, bases, collinear, local, y - checked.fitted, noise)
    effects, spreads = [], np.array([output.spread for output in outputs])
    for at in ranked:
        axis, known = axes[at], evidence[axes[at].feature]
        shapes = shapes_of(axis, bases[at], curves[at], spreads, known)
        effects += [
            {"feature": dataset.features[axis.feature].name, **effect, "label": known.is_label}
            for effect in _effects(axis, curves[at], shapes, outputs, known.alpha_multiplier)
        ]
    return {"effects": effects, "interactions": list(strongest.values())}


def _effects(
    axis: Axis,
    curves: Curves,
    shapes: Sequence[Shape],
    outputs: Sequence[_Output],
    alpha_multiplier: float,
) -> Iterator[dict[str, Any]]:
    from scipy.special import stdtrit

    widths = (
        stdtrit(curves.df, 1 - _OUTSIDE_THE_BAND * alpha_multiplier / 2)[:, None]
        * curves.band_errors()
    )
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
