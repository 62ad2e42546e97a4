"""From the dataset's columns back to the table's, in which a category is one column."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset


def by_source(dataset: Dataset, columns: Ints) -> dict[str, list[int]]:
    """Return, for each column of the table, where its encoded ones are among `columns`."""
    positions = defaultdict(list)
    for at, column in enumerate(columns.tolist()):
        positions[dataset.columns[column].source].append(at)
    return dict(positions)


def categories_of(dataset: Dataset, columns: Iterable[int]) -> tuple[str | None, ...]:
    """Return those of one source, if any. None is the blank that stands opposite a tick mark."""
    names = tuple(dataset.columns[at].category for at in columns)
    return () if not any(names) else names if len(names) > 1 else (None, *names)


def decoded(x: Floats) -> Floats:
    """Return one source's numbers, or its categories' positions. A blank or a new one is NaN."""
    if x.shape[1] == 1:
        return x[:, 0]
    return np.where(x.sum(axis=1) == 1, x.argmax(axis=1), np.nan)


def without_new_categories(x: Floats, sources: dict[str, list[int]]) -> Floats:
    """Return a copy in which a category that the job never saw is a blank."""
    x = x.copy()
    for indicators in sources.values():
        if len(indicators) > 1:
            x[np.ix_(np.isnan(decoded(x[:, indicators])), np.array(indicators))] = np.nan
    return x
