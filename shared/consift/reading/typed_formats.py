"""Formats whose columns have types, as DataFrames: Parquet, Arrow and ARFF."""

import io
import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consift.errors import InputError
from consift.reading import limits

PARQUET_SIGNATURE = b"PAR1"
ARFF_START = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*+@relation\b", re.IGNORECASE)
ARFF_WEIGHT = re.compile(rb",[ \t]*\{[ \t]*[\d.eE+-]+[ \t]*\}(?=[ \t]*(?:[\r\n]|$))")

_ARFF_TYPE = re.compile(
    rb"""(@attribute\s+(?:'[^'\r\n]*'|"[^"\r\n]*"|\S+)\s+)(?:(integer)|date)\b[^\r\n]*""", re.I
)
_BATCH_ROWS = 8192


def read_parquet(content: bytes) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        meta, schema = file.metadata, file.schema_arrow
        limits.check_shape(meta.num_rows, meta.num_columns)
        _check_flat(schema)
        groups = [meta.row_group(index) for index in range(meta.num_row_groups)]
        columns = range(meta.num_columns)
        row_bytes = sum(max(meta.schema.column(at).length or 0, 0) for at in columns)
        stated = sum(group.total_byte_size + group.num_rows * row_bytes for group in groups)
        limits.check_unpacked_size(stated)
        # A dictionary-encoded column can be far larger once decoded, so measure it first.
        dictionaries = {at for at in columns if groups and groups[0].column(at).has_dictionary_page}
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=dictionaries)
        batches, size = [], 0
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            size += sum(map(_decoded_size, batch.columns))
            limits.check_unpacked_size(size)
            batches.append(batch.cast(schema))
        frame: pd.DataFrame = pa.Table.from_batches(batches, schema).to_pandas()
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The Parquet file is damaged: {str(error)[:200]}", "table") from None
    return counted_from_one(frame) if isinstance(frame.index, pd.RangeIndex) else frame


def read_arrow(source: object) -> pd.DataFrame:
    """Read a frame of polars, Arrow or another library that offers Arrow's stream interface."""
    try:
        table = pa.table(source)
        limits.check_shape(*table.shape)
        _check_flat(table.schema)
        frame: pd.DataFrame = table.to_pandas()
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"The table cannot be read: {str(error)[:200]}", "table") from None
    return frame


def _check_flat(schema: pa.Schema) -> None:
    if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
        raise InputError(
            f"Column {nested[0]!r} holds lists or records. Give each value a column.", "table"
        )


def _decoded_size(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return int(column.nbytes)


def read_arff(text: bytes) -> pd.DataFrame:
    import arff

    # The parser knows no dates or weights, and would cut the decimals off an `integer`.
    text = _ARFF_TYPE.sub(lambda m: m[1] + (b"numeric" if m[2] else b"string"), text)
    text = ARFF_WEIGHT.sub(b"", text)
    try:
        document = arff.load(io.StringIO(text.decode(), newline=None), return_type=arff.DENSE_GEN)
        attributes = document["attributes"]
        # A sparse row of two characters stands for a whole row of zeros.
        lines = max(text.count(b"\n"), text.count(b"\r"))
        limits.check_shape(lines - len(attributes), len(attributes))
        frame = pd.DataFrame(document["data"], columns=[name for name, _ in attributes])
    except arff.ArffException as error:
        cause = error.message.replace("%d", str(error.line)) if error.line > 0 else error.message
        raise InputError(f"The ARFF file cannot be read: {cause[:200]}", "table") from None
    nominal = [name for name, kind in attributes if isinstance(kind, list)]
    return counted_from_one(frame.astype(dict.fromkeys(nominal, "category")))


def counted_from_one(frame: pd.DataFrame) -> pd.DataFrame:
    """Label the rows 1, 2, 3, as messages about a file count them."""
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
