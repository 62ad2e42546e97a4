"""A blank can carry meaning, such as "absent". A flag beside its column lets a model see it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.dataset import Column, Dataset


class Flagged(NamedTuple):
    dataset: Dataset
    """With the same features, some of which have more columns."""
    origin: Ints
    """For each of its columns, the plain dataset's column that it is, or that it flags."""
    is_flag: Mask


def flagged(dataset: Dataset) -> Flagged:
    if Flagged not in dataset.derived:
        dataset.derived[Flagged] = _with_flags(dataset)
    # None where nothing is blank, since a dataset that held itself would never be freed.
    plain = np.arange(len(dataset.columns))
    return dataset.derived[Flagged] or Flagged(dataset, plain, plain < 0)


def with_flags(x: Floats, origin: Ints, is_flag: Mask) -> Floats:
    return np.where(is_flag, np.isnan(x[:, origin]), x[:, origin])


def _with_flags(dataset: Dataset) -> Flagged | None:
    gappy = np.flatnonzero(np.isnan(dataset.x).any(axis=0)).tolist()
    if not gappy:
        return None
    copies = np.ones(len(dataset.columns), int)
    # The indicators of a category are blank together, so one flag serves them.
    copies[list({dataset.columns[column].source: column for column in gappy}.values())] = 2
    origin, ends = np.repeat(np.arange(len(copies)), copies), copies.cumsum()
    is_flag = np.diff(origin, prepend=-1) == 0
    columns = tuple(
        Column(dataset.columns[column].source, "") if flag else dataset.columns[column]
        for column, flag in zip(origin.tolist(), is_flag.tolist(), strict=True)
    )
    features = tuple(
        feature._replace(columns=tuple(range(ends[first] - copies[first], ends[last])))
        for feature in dataset.features
        for first, last in [(feature.columns[0], feature.columns[-1])]
    )
    x = with_flags(dataset.x, origin, is_flag)
    return Flagged(replace(dataset, x=x, columns=columns, features=features), origin, is_flag)
