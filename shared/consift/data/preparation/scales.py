"""Check the scales that `transform` asks for. The job applies them, on its training rows."""

from collections.abc import Sequence

import numpy as np

from consift.data.preparation.encoding import Encoded
from consift.data.preparation.features import Features
from consift.errors import InputError
from consift.reading.table import Table
from consift.spec.table_keys import Roles


def checked_transform(
    spec: Roles, table: Table, features: Features, targets: Sequence[Encoded]
) -> Roles:
    """Return the spec with a copy's scale under the name of the feature that stands for it."""
    if not isinstance(spec.transform, dict):
        return spec
    original = {copy: feature.name for feature in features.features for copy in feature.same_as}
    scales = {original.get(name, name): scale for name, scale in spec.transform.items()}
    columns = {column.name: [column] for column in (*features.encoded, *targets)}
    if spec.curve:
        columns |= {n: [t for t in targets if t.name.startswith(f"{n} at ")] for n in spec.targets}
    for name, scale in scales.items():
        if name not in {*columns, *spec.targets, *dict(features.dropped)}:
            raise InputError(
                f"Column {name!r} is neither a feature nor a target. Take it out of `transform`.",
                "transform",
            )
        for column in columns.get(name, ()) if scale == "log" else ():
            _check_log(column, table)
    return spec.model_copy(update={"transform": scales})


def _check_log(column: Encoded, table: Table) -> None:
    name, values, categories = column
    if categories:
        cause = "holds categories"
    elif len(rows := np.flatnonzero(values <= 0)):
        cause = f"is {values[rows[0]]:g} in row {table.rows[rows[0]]}"
    else:
        return
    raise InputError(
        f"Column {name!r} {cause}, and a log needs numbers above 0. Take it out of `transform`.",
        "transform",
    )
