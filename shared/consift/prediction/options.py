"""A prediction's options, as users give them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from consift.arrays import Floats
from consift.data.curves.kinetics import checked_dose
from consift.data.curves.panels import Panel, panels_of, zero_targets, zero_times
from consift.durations import in_hours
from consift.errors import InputError, suggestion
from consift.metrics.dissolution import FRACTIONS_UP_TO, check_reference, percents
from consift.results.record import Record, cached_on_record


def checked_level(level: Any) -> float:
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise InputError(f"The level is a share such as 0.9, but got {level!r}.", "level")
    return float(level)


def reference_profile(reference: Any, result: Record) -> Floats:
    """Return a reference in any accepted form as one percent per target, NaN where blank."""
    dataset, targets = result.dataset, list(result.dataset.targets)
    if dataset.classes:
        raise InputError("f2 compares numbers, but this job predicts classes.", "reference")
    if isinstance(reference, pd.DataFrame) and len(reference) == 1:
        reference = reference.iloc[0]
    if isinstance(reference, pd.Series) and set(targets) & set(reference.index):
        reference = reference.to_dict()
    if isinstance(reference, Mapping):
        if missing := [target for target in targets if target not in reference]:
            raise InputError(f"The reference has no value for {missing[0]!r}.", "reference")
        reference = [reference[target] for target in targets]
    profile = _numbers(reference, "reference", result)
    if np.isnan(profile).all():
        raise InputError("The reference is blank at every point.", "reference")
    if not _could_be_percent(result):
        raise InputError(
            "f2 needs percent, but this job's targets look like fractions. "
            "Run it again with `target_scale` 100.",
            "reference",
        )
    if np.nanmax(profile) <= FRACTIONS_UP_TO:
        raise InputError("The reference looks like fractions. Give it in percent.", "reference")
    check_reference(profile)
    return profile


def timed_panels(result: Record, times: Any) -> list[Panel]:
    """Return the job's panels or, given each target's time, all targets as one curve."""
    if times is None:
        return panels_of(result.dataset, result.resolved)
    targets = list(result.dataset.targets)
    if result.dataset.classes:
        raise InputError("A curve is numbers, but this job predicts classes.", "times")
    numbers = _numbers(in_hours(times), "times", result)
    if not (np.diff(numbers) > 0).all() or np.isnan(numbers).any():
        raise InputError("Give a time for each target, each later than the one before.", "times")
    return [Panel("", range(len(targets)), numbers.tolist())]


def doses_of(dose: Any, n_rows: int, columns: Mapping[str, Floats]) -> Floats:
    """`dose` is one number, one per row, or the name of one of the new rows' `columns`."""
    if isinstance(dose, str):
        if dose not in columns:
            raise InputError(
                f"The dose {dose[:80]!r} is neither a number nor a numeric column of the rows. "
                f"{suggestion(dose[:80], columns) if columns else 'Give a number.'}",
                "dose",
            )
        return np.where(columns[dose] > 0, columns[dose], np.nan)
    if not pd.api.types.is_list_like(dose):
        return np.full(n_rows, checked_dose(dose))
    doses = np.array([np.nan if own is None else checked_dose(own) for own in dose])
    if len(doses) != n_rows:
        raise InputError(
            f"Give one dose, or one for each of the {n_rows} rows, not {len(doses)}.", "dose"
        )
    return doses


@cached_on_record
def _could_be_percent(result: Record) -> bool:
    """A few slips among fractions must not pass for percent."""
    return bool(np.nanpercentile(result.dataset.y, 95) > FRACTIONS_UP_TO)


def _numbers(given: Any, key: str, result: Record) -> Floats:
    """Read one number per target, from a sequence or from text such as "35,60,85".

    Numbers for the job's first targets that were 0 throughout may be given or left out.
    """
    dataset, spec, targets = result.dataset, result.resolved, result.dataset.targets
    try:
        numbers = np.atleast_1d(percents(given.split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError, OverflowError):
        numbers = np.array([np.inf])
    if np.isinf(numbers).any() or numbers.ndim != 1:
        raise InputError(
            f"`{key}` must be a list of numbers, such as 35,60,85, but got {repr(given)[:80]}.", key
        )
    zeros = len(zero_targets(dataset, spec) or zero_times(dataset, spec))
    if len(numbers) == len(targets) + zeros:
        return numbers[zeros:]
    if len(numbers) != len(targets):
        raise InputError(
            f"`{key}` has {len(numbers)} values. Give one for each of the {len(targets)} targets: "
            f"{', '.join(targets[:20])}.",
            key,
        )
    return numbers
