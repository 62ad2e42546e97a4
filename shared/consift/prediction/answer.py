"""The forms of an answer: a table, JSON records, and a chance in words."""

from collections.abc import Container, Iterable
from typing import Any

import pandas as pd

from consift.results.spreadsheets import plain_rows


def side_by_side(
    columns: Iterable[tuple[str, Any]], index: pd.Index, taken: Container[str] = ()
) -> pd.DataFrame:
    """Return the columns as a table. One whose name is taken gets a `_` after it."""
    named: dict[str, Any] = {}
    for name, values in columns:
        while name in named or name in taken:
            name += "_"
        named[name] = values
    return pd.DataFrame(named, index=index)


def as_percent(chance: float) -> str:
    """Write a chance, but never as 0% or 100%: a few hundred draws cannot show either."""
    return "under 1%" if chance <= 0.005 else "over 99%" if chance >= 0.995 else f"{chance:.0%}"


def as_records(predictions: pd.DataFrame) -> list[dict[str, Any]]:
    """Return predictions as JSON data, each with its label as `row`."""
    names = ["row", *predictions.columns]
    return [
        dict(zip(names, (str(label), *cells), strict=True))
        for label, cells in zip(predictions.index.tolist(), plain_rows(predictions), strict=True)
    ]
