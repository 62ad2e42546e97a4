"""A finished job: its answer, and all that is needed to predict from it."""

import copy
import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from consift.arrays import Floats, Ints
from consift.dataset import Dataset
from consift.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from consift.spec import Spec

FORMAT_VERSION = 1


class HeldOut(NamedTuple):
    """Predictions of the chosen model for rows that it was not fitted on."""

    rows: Ints
    """Positions in the dataset."""
    folds: Ints
    predicted: Floats
    """Shape (rows, outputs)."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    document: dict[str, Any]
    dataset: Dataset
    held_out: HeldOut
    live_spec: "Spec | None" = None
    """The spec as it was given, which may hold estimators. It is not saved."""

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as plain JSON data."""
        return copy.deepcopy(self.document)

    def __getitem__(self, key: str) -> Any:
        return self.document[key]

    def __getattr__(self, key: str) -> Any:
        """The answer's keys are attributes too: `result.selected`."""
        try:
            return self.__dict__["document"][key]
        except KeyError:
            raise AttributeError(f"This result has no {key!r}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.document]

    def __repr__(self) -> str:
        from consift.summary import describe

        return describe(self)

    def _repr_html_(self) -> str:
        from consift.report import notebook_html

        return notebook_html(self)

    def plot(self, name: str | None = None, **options: Any) -> Any:
        """Return one of the report's figures."""
        from consift.report import plot

        return plot(self, name, **options)

    def predict(self, table: Any, reference: Any = None, **options: Any) -> "pd.DataFrame":
        """Predict the targets for new rows, given as a DataFrame or a path."""
        from consift.prediction import predict

        return predict(self, table, reference, **options)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the result to a folder that `Result.load` and `consift predict` read."""
        path = Path(folder)
        path.mkdir(parents=True, exist_ok=True)
        for name, content in self._files.items():
            (path / f".{name}.part").write_bytes(content)
        # The answer goes first and comes last, so a crash never pairs it with another job's table.
        (path / "result.json").unlink(missing_ok=True)
        for name in self._files:
            (path / f".{name}.part").replace(path / name)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        try:
            return cls._from_files(lambda name: Path(folder, name).read_bytes())
        except (FileNotFoundError, NotADirectoryError) as missing:
            raise InputError(
                f"{folder} holds no saved result: {Path(missing.filename).name} is missing. "
                "Give a folder written by `consift run --out` or `Result.save`."
            ) from None
        except (json.JSONDecodeError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"The result in {folder} is damaged. Run the job again.") from error

    def to_bytes(self) -> bytes:
        """Return the saved form as one zip archive."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in self._files.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return cls._from_files(archive.read)

    @cached_property
    def _files(self) -> dict[str, bytes]:
        rows, folds, predicted = self.held_out
        held_out = {
            "row": rows.tolist(),
            "group": self.dataset.groups[rows].tolist(),
            "fold": folds.tolist(),
            "predicted": np.where(np.isnan(predicted), None, predicted).tolist(),  # type: ignore[call-overload]
        }
        return {
            "table.npz": self.dataset.to_bytes(),
            "held_out.json": json.dumps(held_out).encode(),
            "result.json": json.dumps(self.document, indent=1, allow_nan=False).encode(),
        }

    @classmethod
    def _from_files(cls, read: Callable[[str], bytes]) -> Self:
        document = json.loads(read("result.json"))
        if (version := document["provenance"]["format"]) > FORMAT_VERSION:
            raise InputError(f"This result has format {version}. Upgrade Consift to open it.")
        dataset = Dataset.from_bytes(read("table.npz"))
        held_out = json.loads(read("held_out.json"))
        rows, folds = (np.array(held_out[key], np.int64) for key in ("row", "fold"))
        predicted = np.array(held_out["predicted"], float).reshape(len(rows), dataset.y.shape[1])
        return cls(document, dataset, HeldOut(rows, folds, predicted))
