"""From a table of new rows to their prediction."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from consift.arrays import Floats
from consift.blas import one_blas_thread
from consift.data.curves.panels import zero_targets
from consift.data.curves.possible_values import as_delivered, interval_ends
from consift.data.curves.summaries import summaries_of
from consift.data.dataset import Dataset
from consift.data.preparation.new_rows import NewRows, encode_new_rows
from consift.data.subsets import Subset
from consift.errors import InputError
from consift.prediction.answer import Prediction
from consift.prediction.final_model import final_subset, fitted_model
from consift.prediction.flags import unusual
from consift.prediction.goals import Goals
from consift.prediction.intervals import errors_of, harder_rows
from consift.prediction.options import checked_level, doses_of, reference_profile, timed_panels
from consift.prediction.sources import by_source
from consift.prediction.verdicts import Reference, simulated
from consift.reading.text import quoted
from consift.results.record import Record
from consift.spec.resolved import Resolved


@one_blas_thread()
def prediction_for(
    result: Record,
    table: Any,
    reference: Any = None,
    *,
    goals: Any = None,
    level: float = 0.9,
    dose: Any = None,
    times: Any = None,
    measured: bool = False,
) -> Prediction:
    """Predict each row or curve of `table`. The options are those of `Result.predict`.

    With `measured`, the table's own targets are read too, if it has any.
    """
    dataset, spec, subset = result.dataset, result.resolved, final_subset(result)
    level = checked_level(level)
    profile = None if reference is None else reference_profile(reference, result)
    panels = timed_panels(result, times)
    rule = None if profile is None else Reference(result, panels, profile)
    limits = None if goals is None else Goals(result, goals, reference, panels)
    if limits:
        limits.require_limits()
    timed = [panel for panel in panels if panel.times]
    if dose is not None and not timed:
        raise InputError("A dose is for curve summaries, which also need `times`.", "dose")
    new = encode_new_rows(table, dataset, spec, subset, others=True, targets=measured)
    doses = None if dose is None else doses_of(dose, len(new.x), _amounts(dataset, subset, new))

    values = fitted_model(result).predict(new.x)
    values = as_delivered(dataset, spec, np.arange(len(dataset.y)), values, panels)
    given, x = _all_given(dataset, subset, new)
    harder = harder_rows(result, given, x, new.earlier)
    # What is predicted of a row without values is the typical row, and says nothing about it.
    judged = np.where(np.isnan(new.x).all(axis=1) & bool(subset), np.nan, 1)
    lower = upper = values[:, :0]
    errors = chance_similar = None
    if not dataset.classes:
        errors = errors_of(result, new.x, values, harder)
        lower, upper = interval_ends(dataset, spec, panels, values, errors.half_widths(level))
        if rule:
            drawn = simulated(rule.are_similar, result, panels, values, errors)
            chance_similar = judged * np.concatenate([verdicts.mean(axis=1) for verdicts in drawn])
    return Prediction(
        dataset,
        spec,
        _index(table, spec, new.rows),
        dataset.columns_of(subset),
        new.x,
        values,
        lower,
        upper,
        level,
        outside=_outside_text(new.outside, unusual(result, given, x)),
        harder=harder,
        measured=new.y,
        chance_similar=chance_similar,
        chance=judged * limits.chances(values, errors) if limits else None,
        blank=_blanks(dataset, subset, new.x),
        similarity=rule.similarity(values * judged[:, None]) if rule else None,
        panels=panels,
        summaries={
            f"{panel.name} {name}" if len(timed) > 1 else name: summary
            for panel in timed
            for name, summary in summaries_of(dataset, spec, panel, values, doses).items()
        },
        labels=new.labels,
        kept=new.kept,
        zeros=zero_targets(dataset, spec),
    )


def prediction_to_score(result: Record, table: Any, **options: Any) -> tuple[Prediction, str]:
    """Also read the table's targets. If one is unreadable, predict anyway, and say why."""
    try:
        prediction = prediction_for(result, table, measured=True, **options)
    except InputError as error:
        return prediction_for(result, table, **options), str(error)
    numbers, targets = prediction.kept.select_dtypes(float).columns, result.dataset.targets
    if prediction.measured is None and len(numbers) >= len(targets):
        return prediction, f"If {quoted(numbers)} hold measurements, name them {quoted(targets)}."
    return prediction, ""


def needed_columns(result: Record) -> list[str]:
    """Return the columns that a table of new rows must have."""
    return list(by_source(result.dataset, result.dataset.columns_of(final_subset(result))))


def all_columns(result: Record, table: Any) -> Floats:
    """Return new rows in the shape of the dataset's `x`. A column that they lack is blank."""
    dataset, subset = result.dataset, final_subset(result)
    new = encode_new_rows(table, dataset, result.resolved, subset, others=True, targets=False)
    given, values = _all_given(dataset, subset, new)
    x = np.full((len(values), len(dataset.columns)), np.nan)
    x[:, dataset.columns_of(given)] = values
    return x


def _outside_text(
    beyond: Sequence[tuple[str, ...]], combinations: Iterable[tuple[int, list[str]]]
) -> list[str]:
    """Name each row's columns that are beyond the training rows, singly or in combination."""
    texts, named = [", ".join(names) for names in beyond], set[tuple[int, str]]()
    for row, names in combinations:
        cells = {(row, name) for name in names}
        if named.isdisjoint(cells) and not set(names) <= set(beyond[row]):
            named |= cells
            together = names[0] if len(names) == 1 else f"the combination of {', '.join(names)}"
            texts[row] = "; ".join(filter(None, (texts[row], together)))
    return texts


def _all_given(dataset: Dataset, subset: Subset, new: NewRows) -> tuple[Subset, Floats]:
    """Return all the job's features that the rows give, and their columns."""
    if new.other_x is None:
        return subset, new.x
    columns = np.concatenate([dataset.columns_of(subset), dataset.columns_of(new.others)])
    return subset | new.others, np.hstack([new.x, new.other_x])[:, np.argsort(columns)]


def _amounts(dataset: Dataset, subset: Subset, new: NewRows) -> dict[str, Floats]:
    """Return the new rows' numeric columns, of which one may be the dose."""
    columns = [dataset.columns[at] for at in dataset.columns_of(subset).tolist()]
    used = {c.source: x for c, x in zip(columns, new.x.T, strict=True) if c.category is None}
    numeric = new.kept.select_dtypes("number")
    return {str(n): x.to_numpy(float, na_value=np.nan) for n, x in numeric.items()} | used


def _blanks(dataset: Dataset, subset: Subset, x: Floats) -> list[str]:
    """Name each row's blank columns."""
    blank, names = np.isnan(x), [""] * len(x)
    if not blank.any():
        return names
    sources = np.array([dataset.columns[at].source for at in dataset.columns_of(subset)], object)
    for row in np.flatnonzero(blank.any(axis=1)):
        names[row] = ", ".join(dict.fromkeys(sources[blank[row]]))
    return names


def _index(table: Any, spec: Resolved, labels: tuple[str, ...]) -> pd.Index:
    """A DataFrame's rows keep their index, so that the predictions can be joined to it."""
    if isinstance(table, pd.DataFrame) and len(table) == len(labels) and not spec.curve:
        return table.index
    return pd.Index(labels, name="row")
