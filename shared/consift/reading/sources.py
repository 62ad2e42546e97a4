"""Read a file, an upload or a DataFrame. The format is found from the content."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from consift.errors import InputError
from consift.reading import frames, limits, typed_formats, workbooks
from consift.reading.decoding import as_utf8
from consift.reading.delimited import read_delimited
from consift.reading.grid import Grid
from consift.reading.layout import table_from_grid
from consift.reading.summary_rows import without_last_totals
from consift.reading.table import Table
from consift.reading.to_pandas import as_read, as_typed
from consift.reading.transposing import transposed_frame, transposed_grid, with_samples_as_labels

_NO_TABLE = re.compile(
    rb"%PDF|\x1f|\s*(?:<\?xml|<!doctype|<html|<table|\[?\s*\{\s*\")|(?>.*?(?:[\1-\6]|\0[^\0])){3}",
    re.I | re.S,
)
"""Other formats. Control characters show a binary file, or UTF-16 without its byte order mark."""


class Reading(NamedTuple):
    """How a source is to be read."""

    sheet: str | int | None = None
    wanted: tuple[str, ...] = ()
    """Column names that the caller expects, which help to find the sheet and the header."""
    encoding: str | None = None
    transpose: bool = False
    chinese: bool = False
    """Whether the caller expects Chinese words, so that a file that is no UTF is in GBK."""
    every_row: bool = False
    """Whether totals and means below the table count as rows of it."""


class KeptFile:
    """A file's bytes, with the cells and the table that were last read from them."""

    def __init__(self, content: bytes) -> None:
        limits.check_file_size(len(content))
        self.content = content
        self.grids = lru_cache(1)(partial(workbooks.read_grids, content))
        self.last: tuple[Reading, Table] | None = None


Source = str | PathLike[str] | bytes | KeptFile | pd.DataFrame | Sequence[Mapping[str, Any]]


def read_table(
    source: Source,
    sheet: str | int | None = None,
    *,
    encoding: str | None = None,
    transpose: bool = False,
) -> pd.DataFrame:
    """Return a table as Consift reads it.

    A column of numbers with cells that are not stays text, with a warning.

    Parameters
    ----------
    source : path, bytes or DataFrame
        CSV and its relatives, xlsx, xls, ods, Parquet or ARFF; or pandas, polars or Arrow.
    sheet : str or int, optional
        A worksheet's name or position.
    encoding : str, optional
        The code page of a text file that is not in UTF. By default it is cp1252.
    transpose : bool, default=False
        Whether the samples are in columns.

    Examples
    --------
    >>> read_table(b"Trial 7\\n\\ndose;release\\n2,5;40\\n5;71,5\\n").to_dict("list")
    {'dose': [2.5, 5.0], 'release': [40.0, 71.5]}
    """
    table = load_table(source, Reading(sheet, (), encoding, transpose))
    for name, field in table.fields.items():
        if field.kind == "mixed" and field.content.fault:
            warnings.warn(table.describe(name, field.content.fault), stacklevel=2)
    for warning in table.warnings:
        warnings.warn(warning, stacklevel=2)
    if not isinstance(source, pd.DataFrame):
        return as_read(table, ids_as_text=False)
    return as_read(table, ids_as_text=True).set_axis(table.rows if transpose else source.index)


def load_table(source: Source, how: Reading | None = None) -> Table:
    """Read a source of any kind. A `KeptFile` is read again only if `how` has changed."""
    how = how or Reading()
    if isinstance(source, str | PathLike):
        source = _file_content(Path(source))
    if isinstance(source, bytes):
        source = KeptFile(source)
    if not isinstance(source, KeptFile):
        try:
            return _from_memory(source, how)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{error.object[:80]!r} is not valid Unicode. Retype it.", "table"
            ) from None
    if source.last is None or source.last[0] != how:
        source.last = how, _from_file(source, how)
    return source.last[1]


def _from_file(file: KeptFile, how: Reading) -> Table:
    content = file.content
    if content.startswith(workbooks.SIGNATURES):
        cut = partial(_from_grid, how=how)
        return workbooks.table_on_sheets(*file.grids(how.sheet), cut, how.wanted)
    if content.startswith(typed_formats.PARQUET_SIGNATURE) and b"\0" in content[:200]:
        return _from_frame(typed_formats.read_parquet(content), how)
    text, encoding = as_utf8(content, how.encoding, how.chinese)
    if _NO_TABLE.match(text[:4096]):
        raise InputError(
            "The file is not a table in a format or encoding that Consift reads. "
            "Save it as CSV in UTF-8, or as xlsx, xls, ods, Parquet or ARFF.",
            "table",
        )
    if not typed_formats.ARFF_START.match(text):
        table = _from_grid(read_delimited(text), how)
    else:
        table = _from_frame(typed_formats.read_arff(text), how)
        weighted = typed_formats.ARFF_WEIGHT.search(text)
        table = table.warn("The rows' weights were not used.") if weighted else table
    if encoding.startswith("utf"):
        return table
    said = f"The file is not in UTF, and was read in the code page {encoding}."
    said += "" if how.encoding else " If letters look wrong, give another `encoding`."
    return replace(table, code_page=encoding, remarks=(said, *table.remarks))


def _from_frame(frame: pd.DataFrame, how: Reading) -> Table:
    return frames.table_from_frame(transposed_frame(frame) if how.transpose else frame)


def _from_grid(grid: Grid, how: Reading) -> Table:
    table = table_from_grid(transposed_grid(grid) if how.transpose else grid, how.wanted)
    table = with_samples_as_labels(table, how.wanted) if how.transpose else table
    return table if how.every_row else without_last_totals(table)


def _from_memory(source: object, how: Reading) -> Table:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, how)
    if isinstance(source, pd.Series) and source.index.inferred_type == "string":
        source = source.to_dict()  # one row of a frame
    if hasattr(source, "__arrow_c_stream__") and not isinstance(source, pd.Series):
        return _from_frame(typed_formats.read_arrow(source), how)
    if isinstance(source, Mapping) and any(map(pd.api.types.is_list_like, source.values())):
        try:
            frame = pd.DataFrame(dict(source))
        except (ValueError, TypeError) as error:
            raise InputError(f"The columns do not make a table: {error}.", "table") from None
        return _from_frame(typed_formats.counted_from_one(frame), how)
    records = [source] if isinstance(source, Mapping) else source
    if isinstance(records, list | tuple) and all(isinstance(row, Mapping) for row in records):
        table = frames.table_from_records(records)
        return _from_frame(as_typed(table), how) if how.transpose else table
    raise InputError(
        f"Give the table as a path or a DataFrame, not as {type(source).__name__}.", "table"
    )


def _file_content(path: Path) -> bytes:
    try:
        path = path.expanduser()
        limits.check_file_size(path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size, so what it gives is cut off just past the limit.
            return file.read() if path.is_file() else file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)[:200]}: {error.strerror}.", "table") from None
