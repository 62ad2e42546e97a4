"""How a spec says that rows are split for scoring."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from consift.foundation.validation import Section


class Resampling(Section):
    """How rows are split for scoring. A bare name stands for `{"kind": ...}`."""

    kind: Literal["holdout", "kfold", "leave_one_out"] = "holdout"
    repeats: int = Field(10, ge=1, le=1000, description="10 for `holdout`, otherwise 1")
    validation_share: float = Field(0.3, gt=0, lt=1)
    folds: int = Field(5, ge=2, le=1000)

    @classmethod
    def _expand(cls, given: Any) -> Any:
        given = {"kind": given} if isinstance(given, str) else given
        if isinstance(given, Mapping):
            kind = given.get("kind", "kfold" if "folds" in given else "holdout")
            if kind == "leave_one_out":  # a repeat would make the same folds
                return {**given, "repeats": 1}
            return {"kind": kind, "repeats": 10 if kind == "holdout" else 1, **given}
        return given
