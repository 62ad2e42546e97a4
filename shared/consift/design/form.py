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
    dataset = result.dataset
    if dataset.classes:
        targets: list[dict[str, Any]] = [
            {"name": name, "classes": list(classes)}
            for name, classes in zip(dataset.targets, dataset.classes, strict=True)
        ]
    else:
        ends = (map(finite_or_none, own) for own in np.nanpercentile(dataset.y, [0, 50, 100], 0))
        targets = [
            {"name": name, "low": low, "typical": typical, "high": high}
            for name, low, typical, high in zip(dataset.targets, *ends, strict=True)
        ]
    return {
        "columns": [_described(own) for own in variables_of(result).each],
        "targets": targets,
        "totals": [
            {"columns": [dataset.columns[at].source for at in own.columns], "sum": own.sum}
            for own in totals_in(dataset)
        ],
    }


def _described(own: Variable) -> dict[str, Any]:
    common = {"name": own.name, "kind": own.kind, "used": own.is_used, "label": own.is_label}
    common["typical"] = own.shown(own.typical)
    if own.categories:
        return common | {"categories": list(own.categories)}
    step = 10**-own.decimals if own.decimals else 1
    return common | {"low": own.shown(own.low), "high": own.shown(own.high), "step": step}
