"""Show how a table is read and what a spec makes of it, before any job runs."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from consift.data.dataset import Dataset
from consift.data.preparation.prepare import build_dataset
from consift.data.preparation.recoding import recoded
from consift.data.preparation.roles import reading_for, roles_in
from consift.data.splits import folds
from consift.errors import InputError
from consift.job import plan_for
from consift.reading.limits import ENCODED_CELLS
from consift.reading.sources import Reading, Source, load_table
from consift.reading.table import Field, MendableError, Table
from consift.reading.workbooks import SeveralSheetsError
from consift.selection.outer_folds import with_outer_folds
from consift.spec.given import Spec, parse_spec
from consift.spec.resolved import Resolved, ResolvedSelect, resolve
from consift.spec.table_keys import READING_KEYS, TableKeys
from consift.study.splitting import outer_split
from consift.suggestions import suggestions

_FIRST_ROWS = 10
_SAMPLES = 5
_LONGEST_CELL = 200


def preview(
    table: Source, spec: Mapping[str, Any] | None = None, most_cells: int = ENCODED_CELLS
) -> dict[str, Any]:
    """Describe a table as JSON data. `spec` may be partial, and need not have targets.

    A file that cannot be read raises an InputError. Any other fault is given under "error",
    beside the columns, since they are what the user needs in order to mend it.
    """
    error = dataset = named = resolved = None
    try:
        parsed = _partial_spec(spec or {})
    except InputError as fault:
        error, parsed = fault, _partial_spec({})
        with suppress(InputError, AttributeError):
            parsed = _partial_spec({key: (spec or {}).get(key) for key in READING_KEYS})
    read, sheet_fault = _read(table, reading_for(parsed))
    error = error or sheet_fault
    if error is None:
        try:
            named = roles_in(parsed, read)
            dataset, named = build_dataset(read, named, most_cells)
            if dataset.targets:
                resolved = with_outer_folds(dataset, resolve(parsed, named, dataset.n_groups))
                plan_for(dataset, resolved)  # It refuses too few groups.
        except InputError as fault:
            error = fault
    roles = _roles(named, dataset) if named else {}
    offers = [error.suggestion] if isinstance(error, MendableError) else []
    offers += suggestions(read, named, dataset)
    read = recoded(read, named) if named else read
    shown = range(min(len(read), _FIRST_ROWS))
    return {
        "sheets": list(read.sheets),
        "sheet": read.sheet,
        "rows": len(read),
        "notes": [*read.notes, *(() if dataset else read.remarks)],
        "encoding": read.code_page,
        "suggestions": [{"text": text, "spec": keys} for text, keys in offers],
        "columns": [
            _column(field, position, roles.get(field.name, "feature"), named)
            for position, field in enumerate(read.fields.values())
        ],
        "first_rows": [[_cell(field, row) for field in read.fields.values()] for row in shown],
        **_job(read, dataset, named),
        "folds": _fold_sizes(dataset, resolved),
        "error": error and {"message": str(error), "field": error.field},
    }


def _read(source: Source, how: Reading) -> tuple[Table, InputError | None]:
    """If the sheet or the encoding is wrong or undecided, return what fits, and the fault."""
    try:
        return load_table(source, how), None
    except SeveralSheetsError as fault:
        return fault.tables[0], fault
    except InputError as fault:
        if fault.field == "sheet" and how.sheet is not None:
            return _read(source, how._replace(sheet=None))[0], fault
        if fault.field == "encoding":
            return _read(source, how._replace(encoding=None))[0], fault
        if isinstance(fault, MendableError):  # It has no names, unless it is turned around.
            with suppress(InputError):
                turned = load_table(source, how._replace(transpose=not how.transpose))
                return turned, fault
        raise


def _partial_spec(given: Mapping[str, Any]) -> Spec:
    if not isinstance(given, Mapping):
        return parse_spec(given)
    with suppress(TypeError):
        if given.get("targets") is None or len(given["targets"]) == 0:
            return parse_spec({**given, "targets": [0]}).model_copy(update={"targets": []})
    return parse_spec(given)


def _roles(spec: TableKeys, dataset: Dataset | None) -> dict[str, str]:
    """Later entries win: a group column may be a feature as well."""
    roles = dict.fromkeys(spec.ignore, "ignored")
    roles |= dict.fromkeys(spec.group_columns, "group")
    roles |= dict.fromkeys(spec.block, "block")
    roles |= dict.fromkeys(spec.id_columns, "curve id")
    roles |= dict.fromkeys(spec.order_columns, "order")
    if dataset:
        roles |= {name: "dropped" for name, _ in dataset.dropped if name not in roles}
        roles |= {name: "copy" for feature in dataset.features for name in feature.same_as}
    roles |= dict.fromkeys(spec.keep, "kept")
    if spec.curve:
        roles[spec.curve.time] = "time"
    return roles | dict.fromkeys(spec.targets, "target")


def _column(field: Field, position: int, role: str, spec: TableKeys | None) -> dict[str, Any]:
    known = np.flatnonzero(~field.blank)
    first = np.flatnonzero(~pd.Index(field.comparable[known]).duplicated())
    is_category = field.kind == "text" or (spec is not None and field.name in spec.categorical)
    return {
        "name": field.name,
        "position": position,
        "type": "category" if is_category else field.kind,
        "role": role,
        "blanks": len(field.cells) - len(known),
        "distinct": len(first),
        "samples": [_cell(field, row) for row in known[first[:_SAMPLES]]],
    }


def _cell(field: Field, row: int) -> str:
    return field.understood(row)[:_LONGEST_CELL]


def _job(table: Table, dataset: Dataset | None, spec: TableKeys | None) -> dict[str, Any]:
    if dataset is None or spec is None:
        nothing = dict.fromkeys(("task", "metric", "data", "groups", "order"))
        return nothing | {"copies": [], "dropped": [], "warnings": [*table.warnings]}
    sizes, timeline = np.bincount(dataset.groups), dataset.timeline
    return {
        "task": spec.task,
        "metric": spec.metric,
        "data": {
            "rows": len(dataset.rows),
            "features": len(dataset.features),
            "targets": list(dataset.targets),
            "times": (spec.curve.at if spec.curve else spec.times) or None,
            "classes": [list(classes) for classes in dataset.classes],
        },
        "groups": {"count": len(sizes), "smallest": int(sizes.min()), "largest": int(sizes.max())},
        "order": timeline
        and {
            "column": timeline.column,
            "stated": timeline.stated,
            "times": max(timeline.ranks) + 1,
        },
        "copies": [
            {"name": f.name, "same_as": [*f.same_as]} for f in dataset.features if f.same_as
        ],
        "dropped": [dropped._asdict() for dropped in dataset.dropped],
        "warnings": list(dataset.warnings),
    }


def _fold_sizes(dataset: Dataset | None, spec: Resolved | None) -> list[int]:
    """Return how many rows each fold of the honest estimate holds out."""
    if not (dataset and isinstance(spec, ResolvedSelect) and spec.outer_folds):
        return []
    return [len(fold.held_out) for fold in folds(dataset, outer_split(spec))]
