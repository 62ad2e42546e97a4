"""The columns of a job as things to choose, with what its rows say about each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.prediction.domain import labels_of
from consift.prediction.final_model import final_subset
from consift.results.record import Record, cached_on_record

_MOST_DECIMALS = 12
_STEPS_ACROSS = 200
"""Nobody weighs out finer than this share of a column's usual range."""
_OFTEN_ABSENT = 0.15
"""A column that is 0 in this share of the rows is an optional ingredient."""
_TRACE = 0.1
"""Less than this share of its range counts as none of it, unless a training row had so little."""


class Variable(NamedTuple):
    """A column of the table. Its value is a number, or the position of a category."""

    name: str
    columns: tuple[int, ...]
    """Its positions in the dataset's `x`."""
    low: float
    high: float
    typical: float
    decimals: int = 0
    trace: float = 0.0
    """Amounts below this count as none."""
    categories: tuple[str | None, ...] = ()
    """None is the blank that stands opposite a tick mark."""
    same_as: tuple[str, ...] = ()
    is_used: bool = False
    """Whether the model uses it."""
    is_label: bool = False

    @property
    def kind(self) -> str:
        if self.categories:
            return "category"
        if self.decimals:
            return "number"
        return "flag" if (self.low, self.high) == (0, 1) else "whole"

    def shown(self, value: float) -> float | str | None:
        if self.categories:
            return self.categories[int(value)]
        return int(value) if not self.decimals and value == int(value) else value


class Variables(NamedTuple):
    each: list[Variable]
    seen: Floats
    """The training rows, with shape (rows, variables). A blank has the typical value."""


class Encoder:
    """Turns values of shape (rows, variables) into some `columns` of the dataset's `x`."""

    def __init__(self, variables: Sequence[Variable], columns: Ints) -> None:
        sources = {
            column: (at, code if own.categories else -1)
            for at, own in enumerate(variables)
            for code, column in enumerate(own.columns)
        }
        self._variables, self._codes = np.array([sources[at] for at in columns.tolist()]).T

    def __call__(self, values: Floats) -> Floats:
        x = values[:, self._variables]
        return np.where(self._codes >= 0, x == self._codes, x)


@cached_on_record
def variables_of(result: Record) -> Variables:
    """Return the job's columns: the model's own first, and the most important at the front."""
    dataset, labels = result.dataset, set(labels_of(result))
    used = set(dataset.names(final_subset(result)))
    rank = {own["name"]: at for at, own in enumerate(result.document.get("features", ()))}
    variables, seen = [], []
    for feature in sorted(
        dataset.features, key=lambda f: (f.name not in used, rank.get(f.name, 0))
    ):
        sources = dict.fromkeys(dataset.columns[at].source for at in feature.columns)
        for name in sources:
            columns = tuple(at for at in feature.columns if dataset.columns[at].source == name)
            categories = tuple(filter(None, (dataset.columns[at].category for at in columns)))
            x = dataset.x[:, columns]
            if categories:
                # A row with no indicator set gets the position after the last: a missing tick.
                codes = np.c_[x, np.ones(len(x))].argmax(axis=1)
                values = np.where(np.isnan(x[:, 0]), np.nan, codes)
                own = _category(name, columns, values, categories)
            else:
                values, own = x[:, 0], _number(name, columns, x[:, 0])
            same_as = feature.same_as if len(sources) == 1 else ()
            is_used, is_label = feature.name in used, feature.name in labels
            variables.append(own._replace(same_as=same_as, is_used=is_used, is_label=is_label))
            seen.append(np.where(np.isnan(values), own.typical, values))
    return Variables(variables, np.transpose(seen))


def _category(
    name: str, columns: tuple[int, ...], codes: Floats, categories: tuple[str, ...]
) -> Variable:
    commonest = float(np.bincount(codes[~np.isnan(codes)].astype(int)).argmax())
    names = categories if len(categories) > 1 else (*categories, None)
    return Variable(name, columns, 0, len(names) - 1, commonest, categories=names)


def _number(name: str, columns: tuple[int, ...], values: Floats) -> Variable:
    known = np.sort(values[~np.isnan(values)])
    low, high, typical = known[[0, -1, len(known) // 2]].tolist()
    usual = float(np.subtract(*np.quantile(np.unique(known), [0.9, 0.1]))) or abs(typical) or 1.0
    finest = int(np.clip(np.ceil(np.log10(_STEPS_ACROSS / usual)), 1, _MOST_DECIMALS))
    written = (d for d in range(finest) if np.allclose(known.round(d), known, 1e-12, 0))
    trace = 0.0
    if low == 0 < high and (known == 0).mean() >= _OFTEN_ABSENT:
        trace = min(float(known[known > 0][0]), _TRACE * high)
    return Variable(name, columns, low, high, typical, next(written, finest), trace)
