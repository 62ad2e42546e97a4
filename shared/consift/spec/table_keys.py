"""The keys that turn a table into a dataset. Every kind of job has them."""

from itertools import pairwise
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    StrictStr,
    field_validator,
    model_validator,
)

from consift.durations import in_hours
from consift.errors import InputError
from consift.metrics import METRICS
from consift.reading.text import cell_text, has_surrogate
from consift.validation import Section, listed

NameOrPosition = StrictStr | StrictInt
Ref = TypeVar("Ref", bound=str | int)
"""How a column is referred to: `NameOrPosition` as given, and `str` once the table is read."""

Columns = Annotated[list[Ref], BeforeValidator(listed)]
Cell = StrictStr | StrictBool | StrictInt | float
Task = Literal["regression", "classification"]
READING_KEYS = ("sheet", "encoding", "transpose")
"""Those that decide which columns a file has."""
TimeUnit = Literal["s", "min", "h", "d", "week"]
Cells = Annotated[list[Cell], BeforeValidator(listed)]
Times = Annotated[
    list[float],
    Field(min_length=1, max_length=1000),
    BeforeValidator(lambda times: listed(in_hours(times))),
]


Condition = dict[Literal["is", "not", "at_least", "at_most", "above", "below"], Cells]
"""What a row's cell must be. Every key that is given must hold."""


class Curve(Section, Generic[Ref]):
    """A long table: one row per curve and time."""

    id: Columns[Ref] = Field(min_length=1)
    time: Ref
    at: Times | None = Field(None, description="Left out, times that most curves cover")
    reduce: dict[Ref, Literal["first", "max", "mean"]] = Field(
        {}, description="How a column that varies within a curve is summarised"
    )
    after_end: Literal["finished", "blank", "hold"] = Field(
        "finished", description="Which curves go on at their last value: finished, none or all"
    )

    @classmethod
    def model_parametrized_name(cls, params: Any) -> str:
        return "Curve"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle finds a class by its name, and that name is the generic class's."""
        return Curve.model_validate, (self.model_dump(exclude_unset=True),)


class SavitzkyGolay(Section):
    """A derivative of each spectrum by local polynomials (Savitzky and Golay, 1964). 0 smooths."""

    derivative: StrictInt = Field(ge=0, le=2)
    window: StrictInt = Field(ge=3, description="An odd number of channels")

    @field_validator("window")
    @classmethod
    def _is_odd(cls, window: int) -> int:
        if window % 2 == 0:
            raise ValueError(f"Give an odd number of channels, such as {window + 1}.")
        return window


SpectralStep = SavitzkyGolay | Literal["snv"]
SpectralSteps = Annotated[list[SpectralStep], Field(max_length=10), BeforeValidator(listed)]


class TableSpec(Section, Generic[Ref]):
    targets: Columns[Ref] = Field(min_length=1, description="Columns to predict, in time order")
    ignore: Columns[Ref] = Field([], description="Columns that are not features")
    where: dict[Ref, Condition | Cells] = Field({}, description="The rows to use")
    group: StrictBool | Columns[Ref] | None = Field(
        None, description="Columns whose rows stay together; false for plain row splits"
    )
    group_as_feature: bool = False
    block: Columns[Ref] = Field([], description="Columns that may shift the targets: a day, a lot")
    order: StrictBool | Ref | None = Field(
        None, description="A column, or true for the rows' order: splits then learn from the past"
    )
    keep: Columns[Ref] = Field([], description="Features in every subset")
    categorical: Columns[Ref] = Field([], description="Further columns to treat as categories")
    bundles: dict[str, Columns[Ref]] = Field({}, description="Columns that are selected as one")
    families: dict[str, Columns[Ref]] = Field({}, description="For the reduction per family")
    curve: Curve[Ref] | None = None
    times: Times | Literal[False] | None = Field(
        None, description="The times of a wide table's targets; false if they are no curve"
    )
    time_unit: TimeUnit | None = Field(None, description="Of `times` or `curve.at`")
    cumulative: StrictBool | Literal["auto"] | None = Field(
        None, description="Whether the curves never fall. By default their values decide"
    )
    target_scale: float = Field(1.0, gt=0, description="100 turns fractions into percent")
    sheet: NameOrPosition | None = None
    encoding: str | None = Field(None, max_length=40, description="A text file's code page")
    transpose: bool = Field(False, description="The samples are in columns")
    read_as: dict[Annotated[str, BeforeValidator(cell_text)], float | None] = Field(
        {},
        max_length=100,
        description="What cells such as BLQ stand for; * is every unreadable one",
    )
    transform: dict[Ref, Literal["log", "none"]] | Literal["auto", False] = Field(
        "auto", description="The scale of features and targets; false leaves all as they are"
    )
    preprocess: SpectralSteps | Literal["auto", False] = Field(
        "auto", description='For spectra: steps such as "snv", or false for none'
    )
    task: Task | None = None
    positive: dict[Ref, Cell] | Cell | None = Field(
        None, description="Of two classes, the one that results speak of. By default the rarer"
    )
    metric: Annotated[str, AfterValidator(METRICS.check)] | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _is_unicode(cls, given: Any) -> Any:
        if isinstance(given, str) and has_surrogate(given):
            raise ValueError(f"{given[:80]!r} is not valid Unicode. Retype it.")
        if isinstance(given, dict | list):
            for part in [*given, *given.values()] if isinstance(given, dict) else given:
                cls._is_unicode(part)
        return given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.group is True:
            raise InputError("Name the columns to group by, or leave `group` out.", "group")
        if self.times and any(later <= time for time, later in pairwise(self.times)):
            raise InputError("Give the targets in time order, and rising `times`.", "times")
        return self

    @property
    def target_names(self) -> list[str]:
        """The targets that are given by name, which help to find the header and the sheet."""
        return [target for target in self.targets if isinstance(target, str)]

    @property
    def group_columns(self) -> list[Ref]:
        return self.group if isinstance(self.group, list) else []

    @property
    def order_columns(self) -> list[Ref]:
        return [] if self.order is None or isinstance(self.order, bool) else [self.order]

    @property
    def id_columns(self) -> list[Ref]:
        return self.curve.id if self.curve else []


TableKeys = TableSpec[str]
"""These keys with every column under the table's own name for it."""
