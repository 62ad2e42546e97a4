"""Read a file, an upload or a DataFrame."""

import io
from os import PathLike
from pathlib import Path

import pandas as pd

Source = str | PathLike[str] | bytes | pd.DataFrame


def read_table(source: Source, sheet: str | int | None = None) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source.rename(columns=str)
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    if content.startswith(b"PK"):
        return pd.read_excel(io.BytesIO(content), sheet_name=sheet or 0).rename(columns=str)
    return pd.read_csv(io.BytesIO(content), sep="\t" if b"\t" in content[:1000] else ",")
