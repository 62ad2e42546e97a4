"""The columns of a job as things to choose, with what its rows say about each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, finite_or_none
from consift.prediction.final_model import final_subset
from consift.prediction.flags import labels_of
from consift.prediction.sources import by_source, categories_of, decoded
from consift.prediction.totals import totals_in
from consift.results.record import Record, cached_on_record

_MOST_SETTINGS = 5
"""A column with so few values is a factor at some settings, which say nothing of its precision."""


class Variable(NamedTuple):
    """A column of the table. Its value is a number, or the position of a category."""

    name: str
    low: float
    high: float
    typical: float = 0.0
    spread: float = 1.0
    decimals: int = 0
    levels: tuple[float, ...] = ()
    """Its only values, in rising order, unless it is continuous."""
    categories: tuple[str | None, ...] = ()
    least: float = 0.0
    """Of an optional ingredient: the least amount, unless there is none."""
    columns: tuple[int, ...] = ()
    """Its positions in the dataset's `x`."""
    same_as: tuple[str, ...] = ()
    is_used: bool = False
    """Whether the model uses it."""
    is_label: bool = False
    """Whether it is a grouping factor, such as a lot."""
    is_stated: bool = False
    """Whether a request set its range. Otherwise that is the training rows'."""

    @property
    def kind(self) -> str:
        if self.categories:
            return "category"
        return "number" if self.decimals else "flag" if self.levels == (0, 1) else "whole"

    def shown(self, value: float) -> float | str | None:
        if self.categories:
            return self.categories[int(value)]
        return int(value) if not self.decimals and value == int(value) else float(value)

    def nearest(self, values: Floats) -> Floats:
        """Return the nearest levels, or else round."""
        if not self.levels:
            return np.round(values, self.decimals)
        levels = np.array(self.levels, float)
        return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]

    def describe(self) -> str:
        if self.categories:
            return f"{self.name!r} as {' or '.join(repr(self.shown(c)) for c in self.levels[:5])}"
        if self.low == self.high:
            return f"{self.name!r} fixed at {self.low:g}"
        source = "" if self.is_stated else " (its training range)"
        return f"{self.name!r} from {self.low:g} to {self.high:g}{source}"


class Encoder:
    """Turns values of shape (rows, variables) into some `columns` of the dataset's `x`."""

    def __init__(self, variables: Sequence[Variable], columns: Ints) -> None:
        sources = {
            column: (at, code if len(variable.columns) > 1 else -1)
            for at, variable in enumerate(variables)
            for code, column in enumerate(variable.columns)
        }
        pairs = np.array([sources[at] for at in columns.tolist()], int).reshape(-1, 2)
        self._variables, self._codes = pairs.T

    def __call__(self, values: Floats) -> Floats:
        x = values[:, self._variables]
        return np.where(self._codes >= 0, x == self._codes, x)


def values_in(variables: Sequence[Variable], x: Floats) -> Floats:
    """Undo the encoding of rows like the dataset's. A variable that the job left out is blank."""
    blank = np.full(len(x), np.nan)
    return np.transpose([decoded(x[:, v.columns]) if v.columns else blank for v in variables])


def standardised(variables: Sequence[Variable], values: Floats) -> Floats:
    """Return `values` in standard deviations. Two categories are 2 apart."""
    columns = [
        (x == np.arange(len(v.categories))) * 2**0.5 if v.categories else (x - v.typical) / v.spread
        for v, x in zip(variables, values.T[..., None], strict=True)
    ]
    return np.hstack([values[:, :0], *columns])


def owners(variables: Sequence[Variable], columns: Ints) -> list[int]:
    """Return the positions of the variables that have these columns of the dataset."""
    wanted = set(columns.tolist())
    return [at for at, variable in enumerate(variables) if not wanted.isdisjoint(variable.columns)]


def distinct(rows: Floats) -> Floats:
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]


def decimals_for(span: float) -> int:
    """Nobody weighs out finer than a two-hundredth of a range."""
    return int(np.clip(np.ceil(np.log10(200 / (span or 1.0))), 1, 12))


@cached_on_record
def variables_of(result: Record) -> list[Variable]:
    """Return the job's columns: the model's first, and the most important at the front."""
    dataset, labels = result.dataset, set(labels_of(result))
    used = set(dataset.names(final_subset(result)))
    rank = {score["name"]: at for at, score in enumerate(result.document.get("features", ()))}
    variables = []
    for feature in sorted(
        dataset.features, key=lambda f: (f.name not in used, rank.get(f.name, 0))
    ):
        sources = by_source(dataset, np.array(feature.columns))
        for name, positions in sources.items():
            columns = tuple(feature.columns[at] for at in positions)
            values = decoded(dataset.x[:, columns])
            variable = _described(name, values := np.sort(values[~np.isnan(values)]))
            if categories := categories_of(dataset, columns):
                commonest = float(np.bincount(values.astype(int)).argmax())
                variable = categorical(name, categories)._replace(typical=commonest)
            if feature.name in labels:
                variable = variable._replace(levels=tuple(np.unique(values)), decimals=0)
            variable = variable._replace(
                columns=columns,
                same_as=feature.same_as if len(sources) == 1 else (),
                is_used=feature.name in used,
                is_label=feature.name in labels,
            )
            variables.append(variable)
    return variables


def categorical(name: str, categories: tuple[str | None, ...]) -> Variable:
    codes = tuple(range(len(categories)))
    return Variable(name, 0, len(codes) - 1, levels=codes, categories=categories)


def _described(name: str, ordered: Floats) -> Variable:
    low, high, typical = ordered[[0, -1, len(ordered) // 2]].tolist()
    variable = Variable(name, low, high, typical, float(ordered.std()) or 1.0)
    distinct = np.unique(ordered)
    if distinct.tolist() == [0, 1]:
        return variable._replace(levels=(0, 1))
    sizes = np.sort(np.abs(distinct[distinct != 0])) if distinct.any() else np.ones(1)
    # The low end of a dilution series needs more decimals than its range does.
    decimals = decimals_for(min(high - low, 10 * sizes[len(sizes) // 4]))
    if len(distinct) > _MOST_SETTINGS:
        written = (d for d in range(decimals) if np.allclose(distinct.round(d), distinct, 1e-12, 0))
        decimals = next(written, decimals)
    least = sizes[0] if len(sizes) > 2 * _MOST_SETTINGS else min(sizes[0], 10.0**-decimals)
    is_optional = low == 0 < high and ordered[1] == 0
    return variable._replace(decimals=decimals, least=float(least) * is_optional)


@cached_on_record
def design_form(result: Record) -> dict[str, Any]:
    """Return what a form needs: the job's `columns`, `targets` and `totals`, as JSON."""
    dataset, names = result.dataset, [column.source for column in result.dataset.columns]
    targets: list[dict[str, Any]] = [{"name": name} for name in dataset.targets]
    for at, target in enumerate(targets):
        ends = map(finite_or_none, np.nanpercentile(dataset.y[:, at], [0, 50, 100]))
        span = zip(("low", "typical", "high"), ends, strict=True)
        target.update({"classes": list(dataset.classes[at])} if dataset.classes else span)
    totals = [
        {
            "columns": [names[at] for at in parts],
            "sum": sum_,
            "whole": None if whole is None else names[whole],
        }
        for parts, sum_, _, whole in totals_in(dataset)
    ]
    columns = list(map(_as_json, variables_of(result)))
    return {"columns": columns, "targets": targets, "totals": totals}


def _as_json(v: Variable) -> dict[str, Any]:
    common = {"name": v.name, "kind": v.kind, "used": v.is_used, "label": v.is_label}
    common["typical"] = v.shown(v.typical)
    if v.categories:
        return common | {"categories": list(v.categories)}
    return common | {"low": v.shown(v.low), "high": v.shown(v.high), "step": 10**-v.decimals}
