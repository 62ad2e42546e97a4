"""A table and a spec from Python, as the two files of POST /v1/jobs."""

import io
import json
from collections.abc import Mapping
from datetime import timedelta
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from consift.durations import in_hours
from consift.errors import InputError
from consift.validation import as_plain


def as_files(table: Any, spec: Mapping[str, Any]) -> dict[str, tuple[str, bytes]]:
    """Return the name and the content of each, as `requests` takes them."""
    name, content = _table_file(table)
    text = json.dumps(_with_named_keys(spec, content), default=_as_json)
    return {"spec": ("spec.json", text.encode()), "table": (name, content)}


def _as_json(value: Any) -> Any:
    if isinstance(value, timedelta):
        return in_hours(value)
    if hasattr(value, "tolist"):
        return as_plain(value)
    if isinstance(value, range | set | frozenset):
        return list(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_unset=True)
    raise InputError(
        f"A {type(value).__name__} cannot be sent to a server. Give a model by its name.", "spec"
    )


def _with_named_keys(spec: Mapping[str, Any], content: bytes) -> dict[str, Any]:
    """JSON turns a key into text, and position 1 would then mean a column that is called "1"."""

    def named(columns: Any, key: str) -> Any:
        if not isinstance(columns, Mapping) or not any(isinstance(c, Integral) for c in columns):
            return columns
        from consift.data.preparation.roles import reading_for
        from consift.reading.sources import load_table
        from consift.spec.given import parse_spec
        from consift.spec.table_keys import READING_KEYS

        known = parse_spec({key: spec.get(key) for key in ("targets", *READING_KEYS)})
        finder = load_table(content, reading_for(known)).finder
        by_name = {
            finder.name(int(column), key) if isinstance(column, Integral) else column: value
            for column, value in columns.items()
        }
        if len(by_name) < len(columns):
            raise InputError(f"`{key}` gives one column twice. Give it once.", key)
        return by_name

    sent = dict(spec)
    if "where" in spec:
        sent["where"] = named(spec["where"], "where")
    if isinstance(curve := spec.get("curve"), Mapping) and "reduce" in curve:
        sent["curve"] = {**curve, "reduce": named(curve["reduce"], "curve")}
    return sent


def _table_file(table: Any) -> tuple[str, bytes]:
    if isinstance(table, bytes):
        return "table", table
    if not isinstance(table, str | PathLike):
        return "DataFrame", _as_parquet(table)
    path = Path(table).expanduser()
    try:
        return path.name.encode(errors="replace").decode(), path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "table") from None


def _as_parquet(table: Any) -> bytes:
    """Parquet keeps every bit and type. Reading first gives it the plain columns that it needs."""
    from consift.reading.sources import load_table
    from consift.reading.to_pandas import as_typed

    read = load_table(table)
    content = io.BytesIO()
    as_typed(read).set_axis([str(label) for label in read.rows]).to_parquet(content, index=True)
    return content.getvalue()
