"""From a table of new rows to their prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from consift.curves.kinetics import curve_summaries
from consift.curves.panels import Panel, is_dissolution
from consift.data.dataset import Dataset
from consift.data.subsets import Subset
from consift.errors import InputError
from consift.foundation.arrays import Floats
from consift.metrics import f1, f2
from consift.metrics.dissolution import SIMILAR_ABOVE
from consift.prediction.answer import Prediction, Similarity
from consift.prediction.final_model import final_model, final_subset, fitted_model
from consift.prediction.intervals import half_widths
from consift.prediction.options import checked_level, doses_of, reference_profile, timed_panels
from consift.prediction.possible_values import within_limits
from consift.preparation.new_rows import encode_new_rows
from consift.results.record import Record
from consift.spec.resolved import Resolved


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
    profile = None if reference is None else reference_profile(reference, dataset)
    panels = timed_panels(result, times)
    timed = [panel for panel in panels if panel.times]
    if dose is not None and not timed:
        raise InputError("A dose is for curve summaries, which also need `times`.", "dose")
    new = encode_new_rows(table, dataset, spec, subset)
    doses = None if dose is None else doses_of(dose, len(new.x), _amounts(dataset, subset, new.x))

    values = fitted_model(result).predict(new.x[:, dataset.columns_of(subset)])
    lower = upper = values[:, :0]
    if not dataset.classes:
        widths = half_widths(result, spec, model, level)
        values, lower, upper = within_limits(result, panels, values, widths)
    asked = times is not None or dose is not None
    return Prediction(
        dataset,
        _index(table, spec, new.rows),
        values,
        lower,
        upper,
        level,
        outside=[", ".join(names) for names in new.outside],
        blank=_blanks(dataset, subset, new.x),
        similarity=None if profile is None else _similarity(profile, values, spec.f2_cutoff),
        panels=panels,
        summaries=_summaries(timed, values, doses),
        shows_summaries=asked
        or not all(is_dissolution(result.dataset, result.resolved, panel) for panel in timed),
    )


def needed_columns(result: Record) -> list[str]:
    """Return the columns that a table of new rows must have."""
    dataset = result.dataset
    columns = dataset.columns_of(final_subset(result)).tolist()
    return list(dict.fromkeys(dataset.columns[column].source for column in columns))


def _amounts(dataset: Dataset, subset: Subset, x: Floats) -> dict[str, Floats]:
    columns = ((dataset.columns[at], x[:, at]) for at in dataset.columns_of(subset).tolist())
    return {column.source: values for column, values in columns if column.category is None}


def _blanks(dataset: Dataset, subset: Subset, x: Floats) -> list[str]:
    columns = dataset.columns_of(subset)
    sources = np.array([dataset.columns[column].source for column in columns], object)
    blank, names = np.isnan(x[:, columns]), [""] * len(x)
    for row in np.flatnonzero(blank.any(axis=1)):
        names[row] = ", ".join(dict.fromkeys(sources[blank[row]]))
    return names


def _similarity(reference: Floats, values: Floats, cutoff: float | None) -> Similarity:
    similarity, difference = (np.asarray(factor(reference, values, cutoff)) for factor in (f2, f1))
    return Similarity(reference, similarity, difference, similarity > SIMILAR_ABOVE)


def _summaries(curves: Sequence[Panel], values: Floats, doses: Floats | None) -> dict[str, Floats]:
    return {
        f"{curve.name} {name}" if len(curves) > 1 else name: found
        for curve in curves
        for name, found in curve_summaries(
            np.array(curve.times), values[:, list(curve.targets)], doses
        ).items()
    }


def _index(table: Any, spec: Resolved, labels: tuple[str, ...]) -> pd.Index:
    """A DataFrame's rows keep their index, so that the predictions can be joined to it."""
    if isinstance(table, pd.DataFrame) and len(table) == len(labels) and not spec.curve:
        return table.index
    return pd.Index(labels, name="row")
