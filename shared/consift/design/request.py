"""What plans, designs, next runs and design spaces are asked for, as users give it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator, ConfigDict, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from consift.validation import Section, as_plain, listed

MOST_DESIGNS = 200

Value = bool | float | str
Bounds = dict[str, list[Value | None] | dict[str, float] | Value]
Rows = list[dict[str, Any]] | SkipJsonSchema[InstanceOf[pd.DataFrame]] | None
"""Never a path, which would let a client of the server name its files."""


class TotalRequest(Section):
    columns: list[str] = Field(min_length=1, description="The parts.")
    sum: float | tuple[float | None, float | None] | None = Field(
        None, description="What they sum to, or a range for that."
    )
    at_most: int | None = Field(None, ge=1, description="How many of them may be other than 0.")


class _Request(Section):
    total: Annotated[list[TotalRequest], BeforeValidator(listed)] = Field(
        [], max_length=50, description="Parts that sum to a total, or of which few may be used."
    )

    @classmethod
    def _expand(cls, given: Any) -> Any:
        """None stands for a key's default. A labelled curve keeps its labels."""
        if not isinstance(given, Mapping):
            return given
        tables = {"reference", "candidates", "pending"}
        return {k: v if k in tables else as_plain(v) for k, v in given.items() if v is not None}


class PlanRequest(_Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"factors": {"force": [5, 25]}}]})

    factors: Bounds = Field(min_length=1, max_length=47, description="As a design's `bounds`.")
    runs: int | None = Field(None, ge=2, le=400, description="By default, the fewest that serve.")
    aim: Literal["optimise", "screen"] = "optimise"
    targets: Annotated[list[str], BeforeValidator(listed)] = Field(
        [], description="Empty columns to add, for the measurements."
    )
    seed: int = Field(0, ge=0, description="Of the run order.")


class GoalRequest(_Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"goals": {"y": [80, None]}}]})

    reference: Any = Field(None, description="A curve to match, in percent: one value per target.")
    goals: dict[str, list[Value | None] | Value] = Field(
        {}, description='By target: a range with null for an open end, "min", "max", or classes.'
    )
    bounds: Bounds = Field(
        {}, description='By column: a range, its levels, or {"from": 0, "to": 9, "step": 0.5}.'
    )
    fixed: dict[str, Value | None] = Field({}, description="By column: its value.")
    ties: bool = Field(
        True, description="Whether columns that go together, as a drug's properties do, stay so."
    )
    features: list[str] | str | None = Field(None, description="In place of the selected ones.")


class DesignRequest(GoalRequest):
    count: int = Field(10, ge=1, le=MOST_DESIGNS, description="How many designs to propose.")
    level: float = Field(0.9, gt=0, lt=1, description="What the intervals should cover.")


class NextRunsRequest(DesignRequest):
    count: int = Field(4, ge=1, le=MOST_DESIGNS, description="How many runs to propose.")
    candidates: Rows = Field(None, description="Rows to pick from.")
    pending: Rows = Field(None, description="Rows that are being made.")


class DesignSpaceRequest(GoalRequest):
    chance: float = Field(0.9, gt=0, le=0.995, description="Of meeting all goals, at any setting.")
