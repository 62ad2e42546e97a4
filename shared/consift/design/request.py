"""What a design is asked for, as users give it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from consift.validation import Section, listed

MOST_DESIGNS = 200

Value = bool | float | str


class TotalRequest(Section):
    columns: list[str] = Field(min_length=1, description="The parts.")
    sum: float | tuple[float | None, float | None] | None = Field(
        None, description="What they sum to, or a range for that."
    )
    at_most: int | None = Field(None, ge=1, description="How many of them may be other than 0.")


class DesignRequest(Section):
    reference: list[Any] | dict[str, Any] | str | None = Field(
        None, description="A curve to match, in percent: one value per target."
    )
    goals: dict[str, list[Value | None] | Value] = Field(
        {}, description='By target: a range with null for an open end, "min", "max", or classes.'
    )
    bounds: dict[str, list[Value | None] | Value] = Field(
        {}, description="By column: a range, or the allowed categories. The training range if none."
    )
    fixed: dict[str, Value | None] = Field({}, description="By column: its value.")
    total: Annotated[list[TotalRequest], BeforeValidator(listed)] = Field(
        [], max_length=50, description="Parts that sum to a total, or of which few may be used."
    )
    count: int = Field(10, ge=1, le=MOST_DESIGNS, description="How many designs to propose.")
    level: float = Field(0.9, gt=0, lt=1, description="What the intervals should cover.")
    ties: bool = Field(
        True, description="Whether columns that go together, as a drug's properties do, stay so."
    )
