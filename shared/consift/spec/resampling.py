"""How a spec says that rows are split for scoring."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from consift.validation import Section

_IMPLIED = {"folds": "kfold", "splits": "listed"}


class Resampling(Section):
    """How rows are split for scoring. A bare name stands for `{"kind": ...}`."""

    kind: Literal["holdout", "kfold", "leave_one_out", "listed"] = "holdout"
    repeats: int = Field(10, ge=1, le=1000, description="10 for `holdout`, otherwise 1")
    validation_share: float = Field(0.3, gt=0, lt=1)
    folds: int = Field(5, ge=2, le=1000)
    splits: list[tuple[list[int], list[int]]] = Field(
        [], description="For `listed`: pairs of training and scoring rows, by their numbers"
    )

    @classmethod
    def _expand(cls, given: Any) -> Any:
        given = {"kind": given} if isinstance(given, str) else given
        if isinstance(given, Mapping):
            kind = given.get("kind") or next(
                (k for key, k in _IMPLIED.items() if key in given), "holdout"
            )
            if kind in ("leave_one_out", "listed"):  # a repeat would make the same folds
                return {**given, "kind": kind, "repeats": 1}
            return {"kind": kind, "repeats": 10 if kind == "holdout" else 1, **given}
        return given
