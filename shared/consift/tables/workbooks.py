"""Read xlsx, xls and ods workbooks."""

import io
import json
import os
import subprocess
import sys
import zipfile
from typing import Any

from consift.errors import ConsiftError, InputError, suggestion
from consift.tables import limits, sheet_text
from consift.tables.delimited import Grid, read_sheet

_ZIP = b"PK\x03\x04"
SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")


def read_workbook(content: bytes, sheet: str | int | None) -> tuple[dict[str, Grid], list[str]]:
    """Return the cells of `sheet`, or of each visible sheet that has any, and all sheet names."""
    if content.startswith(_ZIP):
        try:
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise _unreadable(str(error)) from None
        limits.check_unpacked_size(sum(member.file_size for member in members))
    answer = _convert(content, sheet)
    if "error" in answer:
        raise _unreadable(answer["error"])
    if sheet is not None and not answer["found"]:
        hint = suggestion(str(sheet), answer["names"])
        raise InputError(f"The workbook has no sheet {sheet!r}. {hint}", "sheet")
    grids = {name: read_sheet(text) for name, text in answer["texts"].items()}
    return grids, answer["names"]


def _convert(content: bytes, sheet: str | int | None) -> dict[str, Any]:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", sheet_text.__name__, json.dumps(sheet)],
            input=content,
            capture_output=True,
            timeout=limits.WORKBOOK_SECONDS,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as failure:
        if b"ModuleNotFoundError" in (failure.stderr or b""):
            raise ConsiftError("Reading workbooks needs python-calamine. Install it.") from None
        raise InputError(
            f"The workbook is too large to read: the limit for a sheet is {limits.SHEET_CELLS:,} "
            "cells, counted up to its last filled one. Delete stray cells far from the table, "
            "name the one `sheet` to read, or save the table as CSV.",
            "table",
        ) from None
    answer: dict[str, Any] = json.loads(done.stdout)
    return answer


def _unreadable(cause: str) -> InputError:
    return InputError(
        f"The file cannot be read as a workbook ({cause}). It may be damaged, have a password, or "
        f"be past the limit of {limits.SHEET_CELLS:,} cells. Save the table again as xlsx or CSV.",
        "table",
    )
