"""Spec keys that a table may want, where its values cannot settle the matter."""

import re
from collections.abc import Iterator
from typing import Any

from consift.data.curves.times import times_in
from consift.data.dataset import Dataset
from consift.data.preparation.column_hints import is_label_name
from consift.data.preparation.useless_columns import is_consecutive
from consift.reading.limits import MIN_ROWS
from consift.reading.names import UNNAMED
from consift.reading.table import Table
from consift.spec.table_keys import TableKeys

Suggestion = tuple[str, dict[str, Any]]
"""A sentence, and the keys that replace those of the spec."""


def suggestions(
    table: Table, spec: TableKeys | None, dataset: Dataset | None
) -> Iterator[Suggestion]:
    if table.code_page and not (spec and spec.encoding):
        yield from _code_pages(table)
    if not (spec and (spec.transpose or spec.targets)) and _has_samples_in_columns(table):
        yield "The columns look like samples. If so, turn the table around.", {"transpose": True}
    if spec is None or dataset is None:
        return
    for column, values in zip(dataset.columns, dataset.x.T, strict=True):
        name = column.source
        named = is_label_name(name) and len(set(values)) == len(values)
        if (named or is_consecutive(values)) and column.category is None and name not in spec.keep:
            yield (
                f"{name!r} is another number in each row. Ignore it if it is an id.",
                {"ignore": [*spec.ignore, name]},
            )
    if (timeline := dataset.timeline) and not timeline.stated:
        yield (
            f"To predict later rows from earlier ones, order them by {timeline.column!r}.",
            {"order": timeline.column},
        )
    is_open = spec.times is None and not spec.curve and not dataset.classes
    if is_open and (named_times := times_in(spec.targets)):
        times, unit = named_times
        listed = ", ".join(f"{time:g}" for time in times[:12]) + "..." * (len(times) > 12)
        yield (
            f"The targets look like one curve at {listed}. Say so, to have it treated as one.",
            {"times": times} | ({"time_unit": unit} if unit else {}),
        )


def _code_pages(table: Table) -> Iterator[Suggestion]:
    """Offer other readings of a name. Only someone who knows the language can choose."""
    first_cells = (field.text(0) for field in table.fields.values())
    odd = next(
        (text for text in (*table.fields, *first_cells) if re.search(r"[^\0-~]{2}", text)), ""
    )
    for other in ("gbk", "cp932", "cp1251") if odd else ():
        read = odd.encode(table.code_page or "", "replace").decode(other, "replace")
        if read != odd and "\ufffd" not in read:
            yield (
                f"If {odd[:40]!r} should be {read[:40]!r}, the file is in {other}.",
                {"encoding": other},
            )


def _has_samples_in_columns(table: Table) -> bool:
    """Whether the columns are called S1, S2 and so on, and the first holds unlike names."""
    first, *others = table.fields.values()
    numbered_alike = len({re.sub(r"\d+", "0", field.name) for field in others}) == 1
    has_names = first.kind == "text" and len(first.labels.names) == len(table)
    is_id = first.name != UNNAMED and is_label_name(first.name)
    stems = {re.sub(r"\d+", "", label) for label in first.labels.names[:100]} if has_names else ()
    return len(others) >= MIN_ROWS and numbered_alike and len(stems) > 1 and not is_id
