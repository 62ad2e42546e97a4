"""A record's saved form: three files without pickles, in a folder or a zip archive."""

import io
import json
import zipfile
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np

from consift.data.dataset import Dataset
from consift.errors import InputError
from consift.foundation.arrays import with_nulls
from consift.results.record import KINDS, HeldOut, Record

FORMAT_VERSION = 1


def save(record: Record, folder: str | PathLike[str]) -> None:
    path, files = Path(folder), _files(record)
    path.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (path / f".{name}.part").write_bytes(content)
    # The answer goes first and comes last, so a crash never pairs it with another job's table.
    (path / "result.json").unlink(missing_ok=True)
    for name in files:
        (path / f".{name}.part").replace(path / name)


def load(folder: str | PathLike[str]) -> Record:
    try:
        return _from_files(lambda name: Path(folder, name).read_bytes())
    except (FileNotFoundError, NotADirectoryError) as missing:
        raise InputError(
            f"{folder} holds no saved result: {Path(missing.filename).name} is missing. "
            "Give a folder written by `consift run --out` or `Result.save`."
        ) from None
    except (json.JSONDecodeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"The result in {folder} is damaged. Run the job again.") from error


def to_archive(record: Record) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _files(record).items():
            archive.writestr(name, content)
    return buffer.getvalue()


def from_archive(content: bytes) -> Record:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _from_files(archive.read)


def _files(record: Record) -> dict[str, bytes]:
    rows, folds, predicted = record.held_out
    held_out = {
        "row": rows.tolist(),
        "group": record.dataset.groups[rows].tolist(),
        "fold": folds.tolist(),
        "predicted": with_nulls(predicted),
    }
    return {
        "table.npz": record.dataset.to_bytes(),
        "held_out.json": json.dumps(held_out).encode(),
        "result.json": json.dumps(record.document, indent=1, allow_nan=False).encode(),
    }


def _from_files(read: Callable[[str], bytes]) -> Record:
    document = json.loads(read("result.json"))
    if (version := document["provenance"]["format"]) > FORMAT_VERSION:
        raise InputError(f"This result has format {version}. Upgrade Consift to open it.")
    dataset = Dataset.from_bytes(read("table.npz"))
    held_out = json.loads(read("held_out.json"))
    rows, folds = (np.array(held_out[key], np.int64) for key in ("row", "fold"))
    predicted = np.array(held_out["predicted"], float).reshape(len(rows), dataset.y.shape[1])
    return KINDS[document["spec"]["kind"]](document, dataset, HeldOut(rows, folds, predicted))
