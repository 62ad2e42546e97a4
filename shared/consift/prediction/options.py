"""A prediction's options, as users give them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from consift.arrays import Floats
from consift.data.curves.kinetics import checked_dose
from consift.data.curves.panels import Panel, panels_of, zero_targets, zero_times
from consift.durations import in_hours
from consift.errors import InputError, suggestion
from consift.metrics.dissolution import FRACTIONS_UP_TO, check_reference, percents
from consift.reading.labels import match_labels
from consift.reading.limits import MAGNITUDE
from consift.reading.notation import BOOLEANS
from consift.results.record import Record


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
    if np.nanpercentile(dataset.y, 95) <= FRACTIONS_UP_TO:  # whatever a few slips say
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
    doses = np.array([np.nan if each is None else checked_dose(each) for each in dose])
    if len(doses) != n_rows:
        raise InputError(
            f"Give one dose, or one for each of the {n_rows} rows, not {len(doses)}.", "dose"
        )
    return doses


def number_of(value: Any, name: str, key: str) -> float:
    try:
        number = float(BOOLEANS.get(str(value).lower(), value))
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) <= MAGNITUDE:
        wrong = repr(value)[:80]
        raise InputError(f"{key}: {name!r} takes numbers up to 1e100, but got {wrong}.", key)
    return number


def range_of(given: Sequence[Any], name: str, key: str) -> tuple[float, float]:
    """Read a pair of ends, of which an open one is None. That becomes infinite."""
    if len(given) != 2:
        raise InputError(
            f"{key}: give {name!r} a range such as [10, 30], with None for an open end.", key
        )
    low = -math.inf if given[0] is None else number_of(given[0], name, key)
    high = math.inf if given[1] is None else number_of(given[1], name, key)
    if low > high:
        raise InputError(f"{key}: {name!r} is to be at least {low:g} and at most {high:g}.", key)
    return low, high


def label_text(value: Any) -> str:
    """Write a value as a category's name: 2.0 is "2", and None is blank."""
    return f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)


def codes_of(given: Any, known: Sequence[str | None], missing: str, key: str) -> list[int]:
    """Return where in `known` the one or more labels are. `missing` begins the error otherwise."""
    labels = [label_text(label) for label in (given if isinstance(given, list) else [given])]
    codes = match_labels(labels, [name or "" for name in known])
    if not codes or -1 in codes:
        wrong = labels[codes.index(-1)] if codes else ""
        advice = suggestion(wrong, filter(None, known))
        raise InputError(f"{key}: {missing} {wrong!r}. {advice}", key)
    return sorted(set(codes))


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
