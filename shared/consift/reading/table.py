"""A table as it was read: named fields, before any spec gives them a role."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consift.arrays import Floats, Ints, Mask
from consift.errors import InputError
from consift.reading import limits
from consift.reading.cells import NOT_A_NUMBER, Content, Fault, Kind, distinct_cells, read_cells
from consift.reading.dates import UnclearDateError, days
from consift.reading.labels import Labels, one_spelling, sorted_labels
from consift.reading.names import Finder
from consift.reading.notation import BLANKS, EXACT_DIGITS, TYPED, Notation
from consift.reading.text import cell_text, quoted, tidy

_NUMERIC = ("number", "boolean", "empty")


class MendableError(InputError):
    """An error for which the preview offers a fix: a sentence, and the spec keys to set."""

    def __init__(
        self, message: str, field: str, remedy: str = "", spec: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message, field)
        self.suggestion = remedy, spec or {}


@dataclass(frozen=True, eq=False)
class Field:
    """One column. Its type is inferred on first use, from the rows that it has then."""

    name: str
    cells: Floats | pa.ChunkedArray
    notation: Notation = TYPED
    declared: Kind | None = None
    """The type that the source gave it."""
    origin: pd.Index | None = None
    """The row of the file that each cell is from, where that is not the table's row."""
    header_unit: str = ""
    """What a row of units below the names gives."""

    @cached_property
    def content(self) -> Content:
        if isinstance(self.cells, np.ndarray):
            has_first = len(self.cells) and not math.isnan(self.cells[0])
            kind: Kind = "number" if has_first or not np.isnan(self.cells).all() else "empty"
            content = Content(kind, self.cells)
        else:
            content = read_cells(self.cells, self.notation)
        if self.declared and content.kind != "empty":
            return content._replace(kind=self.declared)
        return content

    @cached_property
    def kind(self) -> Kind:
        return self.content.kind

    @property
    def unit(self) -> str:
        """The unit in the cells, or else the one below the column's name."""
        return self.content.unit or self.header_unit

    @cached_property
    def fault(self) -> Fault | None:
        """What keeps the column from being used as numbers."""
        _, numbers, fault, _ = self.content
        if numbers is None:
            return Fault(np.flatnonzero(~self.blank), NOT_A_NUMBER)
        if fault is None and len(too_large := (np.abs(numbers) > limits.MAGNITUDE).nonzero()[0]):
            return Fault(too_large, f"is infinite or beyond {limits.MAGNITUDE:g}")
        return fault

    @cached_property
    def labels(self) -> Labels:
        """The cells as categories. Equal numbers are one, and so are spellings of one word."""
        numbers = self.content.numbers
        if numbers is not None and self.kind in _NUMERIC and not self.has_numeric_ids:
            codes, values = pd.factorize(numbers + 0.0, use_na_sentinel=False)
            return sorted_labels(codes, [self._label(value) for value in values.tolist()])
        codes, texts = distinct_cells(self.cells)
        if self.kind in ("number", "date"):
            texts = ["" if text.lower() in BLANKS else text for text in texts]
        return sorted_labels(codes, one_spelling(texts, np.bincount(codes)))

    @property
    def as_typed(self) -> Labels:
        """The cells as categories, with none of them read as a number or a blank."""
        if isinstance(self.cells, np.ndarray):
            return self.labels
        return sorted_labels(*distinct_cells(self.cells))

    def _label(self, value: float) -> str:
        return cell_text(bool(value) if self.kind == "boolean" and value == value else value)

    @property
    def has_numeric_ids(self) -> bool:
        """Whether numbers would merge cells that differ: batches 1.1 and 1.10, or long ids."""
        if isinstance(self.cells, np.ndarray) or self.kind != "number":
            return False
        texts = set(distinct_cells(self.cells)[1])
        return any(
            (len(text) > EXACT_DIGITS and text.isdecimal())
            or (text + "0" in texts and re.fullmatch(r"\d+\.\d*[1-9]", text))
            for text in texts
        )

    @property
    def comparable(self) -> Floats:
        """Numbers that are equal where the cells are, and NaN where they are blank."""
        numbers = self.content.numbers
        if numbers is not None and self.kind in _NUMERIC:
            return numbers
        return np.where(self.labels.codes < 0, np.nan, self.labels.codes)

    @property
    def blank(self) -> Mask:
        return np.isnan(self.comparable)

    def understood(self, row: int) -> str:
        """Return a cell as text. A number is given as it was read: "1,5 mg" as "1.5"."""
        return self._label(float(self.comparable[row])) if self.kind == "number" else self.text(row)

    def text(self, row: int) -> str:
        """Return a cell as it was typed."""
        cell = self.cells[row]
        return self._label(float(cell)) if isinstance(cell, float) else tidy(cell.as_py() or "")

    def take(self, rows: Ints) -> "Field":
        origin = None if self.origin is None else self.origin[rows]
        return replace(self, cells=self.cells.take(rows), origin=origin)

    def blanked(self, rows: Mask) -> "Field":
        """Empty some cells of a text column."""
        return replace(self, cells=pc.if_else(rows, None, self.cells))


@dataclass(frozen=True, eq=False)
class Table:
    fields: dict[str, Field]
    """In the order of the source."""
    rows: pd.Index
    """What the user calls each row: its number in the file, or its label in a DataFrame."""
    notes: tuple[str, ...] = ()
    """How the layout was understood."""
    warnings: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    """What a job's result says besides the warnings: the rows left out, and the code page."""
    code_page: str | None = None
    """Of a text file that is not in UTF."""
    sheet: str | None = None
    sheets: tuple[str, ...] = ()

    @cached_property
    def finder(self) -> Finder:
        return Finder(list(self.fields))

    def __getitem__(self, name: str) -> Field:
        return self.fields[name]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints) -> "Table":
        fields = {name: field.take(rows) for name, field in self.fields.items()}
        return replace(self, fields=fields, rows=self.rows[rows])

    def only(self, wanted: Mask) -> "Table":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def with_fields(self, fields: Iterable[Field]) -> "Table":
        return replace(self, fields=self.fields | {field.name: field for field in fields})

    def warn(self, *warnings: str) -> "Table":
        return replace(self, warnings=(*self.warnings, *warnings))

    def numbers(self, name: str, otherwise: str = "") -> Floats:
        """Return a column's numbers, or refuse it. `otherwise` names a further remedy."""
        field = self.fields[name]
        if fault := field.fault:
            remedy = f", or {otherwise}" if otherwise else ""
            advice = f"Correct or empty such cells, or give `read_as`{remedy}."
            raise InputError(f"{self.describe(name, fault)} {advice}", "table")
        return cast(Floats, field.content.numbers)

    def numbers_or_days(self, name: str, for_order: bool = False) -> Floats:
        """Return a column's numbers, or its dates as days since 1970."""
        kind, numbers, fault, _ = self[name].content
        if kind == "mixed" or (kind != "date" and numbers is not None and not fault):
            return self.numbers(name)
        codes, texts = self[name].labels
        try:
            return days(texts, codes, for_order)
        except UnclearDateError as unclear:
            text, problem = unclear.args
            said = self.describe(name, Fault(np.flatnonzero(codes == texts.index(text)), problem))
            raise InputError(
                f"{said} Write dates such as 2024-01-31, or numbers.", "table"
            ) from None

    def describe(self, name: str, fault: Fault) -> str:
        """Return a sentence with the column, row and value of a fault's first cell."""
        first, others = fault.rows[0], fault.rows[1:]
        value, origin = quoted([self[name].text(first)]), self[name].origin
        rows = self.rows if origin is None else origin
        also = f" See also row {quoted(rows[others].tolist())}." if len(others) else ""
        return f"Column {name!r}, row {rows[first]}: {value} {fault.problem}.{also}"
