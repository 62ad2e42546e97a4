"""A record's saved form: a few files without pickles, in a folder or a zip archive."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from consift.arrays import with_nulls
from consift.data.dataset import Dataset
from consift.errors import InputError
from consift.results.record import KINDS, HeldOut, Record

FORMAT_VERSION = 3
_DAMAGE = ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error


def save(record: Record, folder: str | PathLike[str]) -> None:
    path, files = Path(folder), _files(record)
    path.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (path / f".{name}.part").write_bytes(content)
    # result.json is deleted first and written last, so a crash never mixes two jobs' files.
    (path / "result.json").unlink(missing_ok=True)
    for name in files:
        (path / f".{name}.part").replace(path / name)


def load(folder: str | PathLike[str]) -> Record:
    try:
        with _refusing_damage(f"The result in {folder}"):
            return _from_files(lambda name: Path(folder, name).read_bytes())
    except (FileNotFoundError, NotADirectoryError) as missing:
        raise InputError(
            f"{folder} holds no saved result: {Path(missing.filename).name} is missing. "
            "Give a folder written by `consift run --out` or `Result.save`."
        ) from None


def to_archive(record: Record) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _files(record).items():
            archive.writestr(name, content)
    return buffer.getvalue()


def from_archive(content: bytes) -> Record:
    with _refusing_damage("The result"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _from_files(archive.read)


@contextmanager
def _refusing_damage(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{subject} is damaged. Run the job again.") from error


def _files(record: Record) -> dict[str, bytes]:
    held_out = _to_json(record.dataset, record.held_out)
    held_out["harder"] = {
        new: _to_json(record.dataset, each) for new, each in record.harder.items()
    }
    fitted: dict[str, Any] = {
        str(at): np.frombuffer(m, np.uint8) for at, m in enumerate(record.fitted) if m
    }
    np.savez(models := io.BytesIO(), **fitted)
    return {
        "models.npz": models.getvalue(),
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
    harder = {new: _from_json(dataset, each) for new, each in held_out.get("harder", {}).items()}
    kind = KINDS[document["spec"]["kind"]]
    fitted = []
    if version >= 3:
        with np.load(io.BytesIO(read("models.npz")), allow_pickle=False) as models:
            places = map(str, range(len(document["provenance"]["probes"])))
            fitted = [models[at].tobytes() if at in models else None for at in places]
    return kind(document, dataset, _from_json(dataset, held_out), harder=harder, fitted=fitted)


def _to_json(dataset: Dataset, held_out: HeldOut) -> dict[str, Any]:
    return {
        "row": held_out.rows.tolist(),
        "group": dataset.groups[held_out.rows].tolist(),
        "fold": held_out.folds.tolist(),
        "predicted": with_nulls(held_out.predicted),
    }


def _from_json(dataset: Dataset, held_out: dict[str, Any]) -> HeldOut:
    rows, folds = (np.array(held_out[key], np.int64) for key in ("row", "fold"))
    predicted = np.array(held_out["predicted"], float).reshape(len(rows), dataset.y.shape[1])
    return HeldOut(rows, folds, predicted)
