"""Effects and interactions as a result holds them, with each curve's direction and size."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Mask, quantised
from consift.data.dataset import Dataset
from consift.inspection.axes import Axis
from consift.inspection.correction import Curves

_OUTSIDE_THE_BAND = 0.05
_WEAKEST = 0.05
"""In SDs of the target. A weaker interaction may be real, but changes no decision."""
_DIGITS = 4
"""Values are rounded to the place of this many significant digits of the target's SD."""
_ALPHA = 0.02
"""How often a feature without any effect gets a direction."""
_ALPHA_IF_CONFIRMED = 0.06
"""A looser alpha, as the feature is already confirmed for some target."""
_ALPHA_OF_EXTREMUM = 0.1
"""A peak or a dip must differ from both ends of its curve at this alpha."""
_LEAST_TURN = 0.15
"""The share of its height that a curve must give back to have a peak."""
_NEGLIGIBLE = 0.02
"""An effect of less than this share of the target's SD is flat, however certain it is."""

Shape = tuple[str, int, int]
"""A direction, and the two points of the axis between which the effect's size is read."""


class Evidence(NamedTuple):
    """What the job has found out about a feature."""

    is_confirmed: bool
    is_label: bool
    alpha_multiplier: float
    """Below 1 where the feature may have been selected for looking good."""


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

    shapes = _shapes(axis, curves, np.array([output.spread for output in outputs]), evidence)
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


def _shapes(axis: Axis, curves: Curves, spreads: Floats, evidence: Evidence) -> list[Shape]:
    """Return one for each output. `spreads` are the targets' standard deviations."""
    count, points = len(axis.grid), np.eye(len(axis.points))
    contrasts = points[:count] - axis.shares
    # A higher lot number is not more of anything.
    is_ordered = axis.is_ordered and not evidence.is_label
    if is_ordered:  # a slope and a bend
        contrasts = axis.shapes[:, : min(2, count - 1)].T * axis.shares
    p_values = len(contrasts) * _p_values(curves, contrasts).min(axis=1, initial=1.0)
    alphas = np.full(len(spreads), _ALPHA * evidence.alpha_multiplier)
    if evidence.is_confirmed:
        alphas[p_values.argmin()] = max(_ALPHA_IF_CONFIRMED / len(spreads), _ALPHA)
    clear = p_values < alphas
    clear &= np.ptp(curves.values[:, :count], axis=1) > _NEGLIGIBLE * spreads
    from_ends = np.vstack([points - points[0], points - points[count - 1]])
    turns = np.logical_and(*np.hsplit(_p_values(curves, from_ends) < _ALPHA_OF_EXTREMUM, 2))
    blank_differs = np.zeros(len(clear), bool)
    if axis.has_blank:
        blank_differs = _p_values(curves, points[-1:])[:, 0] < alphas
        blank_differs &= np.abs(curves.values[:, -1]) > _NEGLIGIBLE * spreads
    shapes = []
    for at, values in enumerate(curves.values):
        if clear[at]:
            shapes.append(_shape(quantised(values[:count]), turns[at], is_ordered))
        elif blank_differs[at]:
            shapes.append(("differs", int(axis.steps[-1, 0]), count))
        else:
            shapes.append(("flat", 0, count - 1))
    return shapes


def _shape(values: Floats, turns: Mask, is_ordered: bool) -> Shape:
    lowest, highest, last = int(values.argmin()), int(values.argmax()), len(values) - 1
    if not is_ordered:
        return "differs", lowest, highest
    low_end, high_end = (0, last) if values[0] <= values[last] else (last, 0)
    peak = (values[highest] - values[high_end]) * turns[highest]
    dip = (values[low_end] - values[lowest]) * turns[lowest]
    if max(peak, dip) > _LEAST_TURN * np.ptp(values):
        return ("peaks", low_end, highest) if peak >= dip else ("dips", high_end, lowest)
    return "rises" if high_end else "falls", 0, last


def _p_values(curves: Curves, contrasts: Floats) -> Floats:
    from scipy.special import stdtr

    ratios = np.abs(curves.values @ contrasts.T) / curves.errors(contrasts).clip(1e-150)
    return np.asarray(2 * stdtr(curves.df[:, None], -ratios))
