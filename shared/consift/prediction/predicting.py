"""From a table of new rows to their prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from consift.curves.panels import Panel, minutes_of, zero_targets
from consift.curves.possible_values import as_delivered, interval_ends
from consift.curves.similarity import Similarity, similarity
from consift.curves.summaries import summaries_of
from consift.data.dataset import Dataset
from consift.data.subsets import Subset
from consift.errors import InputError
from consift.foundation.arrays import Floats
from consift.prediction.answer import Prediction
from consift.prediction.final_model import final_model, final_subset, fitted_model
from consift.prediction.intervals import half_widths
from consift.prediction.options import checked_level, doses_of, reference_profile, timed_panels
from consift.preparation.new_rows import NewRows, encode_new_rows
from consift.results.record import Record
from consift.spec.resolved import Resolved

_NOTHING_DISSOLVED = 2.0


def prediction_for(
    result: Record,
    table: Any,
    reference: Any = None,
    *,
    level: float = 0.9,
    dose: Any = None,
    times: Any = None,
) -> Prediction:
    """Predict each row or curve of `table`.

    `reference` is a profile to compare with by f2 and f1, and `level` is the share of new rows
    that an interval should cover. `times` (of a wide table's targets) and `dose` (one, one per
    row, or a column's name) are for the curve summaries.
    """
    dataset, spec, subset = result.dataset, result.resolved, final_subset(result)
    model, level = final_model(result), checked_level(level)
    profile = None if reference is None else reference_profile(reference, result)
    panels = timed_panels(result, times)
    timed = [panel for panel in panels if panel.times]
    if dose is not None and not timed:
        raise InputError("A dose is for curve summaries, which also need `times`.", "dose")
    new = encode_new_rows(table, dataset, spec, subset)
    doses = None if dose is None else doses_of(dose, len(new.x), _amounts(dataset, subset, new))

    values = fitted_model(result).predict(new.x)
    values = as_delivered(dataset, spec, np.arange(len(dataset.y)), values, panels)
    lower = upper = values[:, :0]
    if not dataset.classes:
        widths = half_widths(result, spec, model, level)
        lower, upper = interval_ends(dataset, spec, panels, values, widths)
    # What is predicted of a row without values is the typical row, and says nothing about it.
    judged = np.where(np.isnan(new.x).all(axis=1, keepdims=True) & bool(subset), np.nan, values)
    return Prediction(
        dataset,
        _index(table, spec, new.rows),
        values,
        lower,
        upper,
        level,
        outside=[", ".join(names) for names in new.outside],
        blank=_blanks(dataset, subset, new.x),
        similarity=None if profile is None else verdicts(result, panels, profile, judged),
        panels=panels,
        summaries={
            f"{panel.name} {name}" if len(timed) > 1 else name: found
            for panel in timed
            for name, found in summaries_of(dataset, spec, panel, values, doses).items()
        },
        labels=new.labels,
        kept=new.kept,
        zeros=zero_targets(dataset, spec),
    )


def verdicts(
    result: Record, panels: Sequence[Panel], reference: Floats, curves: Floats
) -> Similarity:
    """Judge `curves` of shape (rows, outputs) by the regulators' rule, less time zero."""
    if not all(panel.times for panel in panels):
        panels = [Panel("", range(len(reference)))]
    each = [_verdicts(result, p, reference[list(p.targets)], curves[:, p.targets]) for p in panels]
    # With several curves, such as one for each medium, the least similar one decides.
    worst = np.argmin([np.nan_to_num(s.f2) + 200 * s.similar for s in each], axis=0)
    f2, f1, similar, basis = (
        np.take_along_axis(np.array([getattr(s, name) for s in each]), worst[None], 0)[0]
        for name in ("f2", "f1", "similar", "basis")
    )
    return Similarity(reference, f2, f1, similar, np.hstack([s.used for s in each]), basis)


def _verdicts(result: Record, panel: Panel, reference: Floats, curves: Floats) -> Similarity:
    spec = result.resolved
    if panel.times:
        at_start = np.array(panel.times) <= 0
    else:  # A first point at which nothing has dissolved in any row can only be the start.
        unstarted = np.nanmax(np.abs(result.dataset.y[:, 0])) <= _NOTHING_DISSOLVED
        at_start = (np.arange(len(reference)) == 0) & unstarted & (reference == 0)
    counted = np.where(at_start, np.nan, reference)
    return similarity(counted, curves, minutes_of(spec, panel), spec.f2_cutoff)


def needed_columns(result: Record) -> list[str]:
    """Return the columns that a table of new rows must have."""
    dataset = result.dataset
    columns = dataset.columns_of(final_subset(result)).tolist()
    return list(dict.fromkeys(dataset.columns[column].source for column in columns))


def _amounts(dataset: Dataset, subset: Subset, new: NewRows) -> dict[str, Floats]:
    """Return the new rows' numeric columns, of which one may be the dose."""
    columns = [dataset.columns[at] for at in dataset.columns_of(subset).tolist()]
    used = {c.source: own for c, own in zip(columns, new.x.T, strict=True) if c.category is None}
    numeric = new.kept.select_dtypes("number")
    return {str(n): own.to_numpy(float, na_value=np.nan) for n, own in numeric.items()} | used


def _blanks(dataset: Dataset, subset: Subset, x: Floats) -> list[str]:
    columns = dataset.columns_of(subset)
    sources = np.array([dataset.columns[column].source for column in columns], object)
    blank, names = np.isnan(x), [""] * len(x)
    for row in np.flatnonzero(blank.any(axis=1)):
        names[row] = ", ".join(dict.fromkeys(sources[blank[row]]))
    return names


def _index(table: Any, spec: Resolved, labels: tuple[str, ...]) -> pd.Index:
    """A DataFrame's rows keep their index, so that the predictions can be joined to it."""
    if isinstance(table, pd.DataFrame) and len(table) == len(labels) and not spec.curve:
        return table.index
    return pd.Index(labels, name="row")
