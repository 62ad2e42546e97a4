"""What a form needs to know in order to ask for a design, or for a row to predict."""

from typing import Any

import numpy as np

from consift.arrays import finite_or_none
from consift.design.variables import Variable, variables_of
from consift.prediction.totals import totals_in
from consift.results.record import Record, cached_on_record


@cached_on_record
def design_form(result: Record) -> dict[str, Any]:
    """Return the job's `columns`, its `targets` and the `totals` that its rows keep, as JSON."""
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
    columns = list(map(_described, variables_of(result)))
    return {"columns": columns, "targets": targets, "totals": totals}


def _described(v: Variable) -> dict[str, Any]:
    common = {"name": v.name, "kind": v.kind, "used": v.is_used, "label": v.is_label}
    common["typical"] = v.shown(v.typical)
    if v.categories:
        return common | {"categories": list(v.categories)}
    return common | {"low": v.shown(v.low), "high": v.shown(v.high), "step": 10**-v.decimals}
