"""Check the scales that `transform` asks for. The job applies them, on its training rows."""

from collections.abc import Sequence

import numpy as np

from consift.data.preparation.encoding import Encoded
from consift.data.preparation.features import Features
from consift.errors import InputError
from consift.reading.table import Table
from consift.spec.table_keys import TableKeys


def checked_transform(
    spec: TableKeys, table: Table, features: Features, targets: Sequence[Encoded]
) -> TableKeys:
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
        for label, values, categories in columns.get(name, ()) if scale == "log" else ():
            row = int(np.argmax(values <= 0))
            if categories or values[row] <= 0:
                cause = f"is {values[row]:g} in row {table.rows[row]}"
                cause = "holds categories" if categories else cause
                raise InputError(
                    f"Column {label!r} {cause}, and a log needs numbers above 0. Take it out of "
                    "`transform`.",
                    "transform",
                )
    return spec.model_copy(update={"transform": scales})
