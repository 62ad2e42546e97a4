"""The shapes of requests and answers, for validation and for the OpenAPI document."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from consift.service.store.activity import ClusterState, Totals, WorkerState
from consift.service.store.jobs import Status

OTHER_FEATURES = "Use these features, as in binder,force, and not the selected ones; or `knee`"


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31)


class Search(Paging):
    q: str | None = Field(None, max_length=500, description="Words, in any case or accents")


class JobsQuery(Search):
    status: Status | None = None


class JobQuery(BaseModel):
    partial: bool = Field(True, description="false leaves out `partial`, which can be large")


class FeaturesQuery(BaseModel):
    features: str | None = Field(None, description=OTHER_FEATURES)


class ResultQuery(FeaturesQuery):
    format: Literal["json", "xlsx", "csv", "zip"] = Field(
        "json", description="`zip` is the saved form, which `Result.from_bytes` reads"
    )
    table: str | None = Field(None, max_length=100, description="One table of a spreadsheet")

    @field_validator("table")
    @classmethod
    def _needs_a_spreadsheet(cls, table: str | None, others: ValidationInfo) -> str | None:
        if table is not None and others.data.get("format") in {"json", "zip"}:
            raise ValueError("give format=csv or format=xlsx with it")
        return table


class PredictionQuery(BaseModel):
    format: Literal["json", "csv", "xlsx"] = "json"


class ScoreOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    level: float = Field(0.9, gt=0, lt=1, description="The share that the intervals should cover")
    features: list[str] | str | None = Field(None, description=OTHER_FEATURES, exclude=True)


class PredictionOptions(ScoreOptions):
    reference: list[float] | dict[str, float] | str | None = Field(
        None, description="A profile to compare each prediction with, by f2 and f1"
    )
    dose: float | str | None = Field(
        None,
        union_mode="left_to_right",  # A form gives a number as text.
        description="For clearance and volume: a number, or the name of the column that holds it",
    )
    times: list[float] | None = Field(None, description="Of the targets, for curve summaries")
    goals: dict[str, Any] | None = Field(None, description="Limits by target; adds `chance`")


class ScoreRequest(ScoreOptions):
    """Each row has the `columns` that GET .../predict lists, and its measured targets."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"rows": [{"column": 1.5}]}]})

    rows: list[dict[str, str | bool | int | float | None]] = Field(min_length=1)


class PredictionRequest(ScoreRequest, PredictionOptions):
    """The columns depend on the job: GET at this address gives an `example` to paste here."""


class PredictionInputs(BaseModel):
    columns: list[str]
    targets: list[str]
    example: dict[str, Any] = Field(description="A body for POST, with one typical row")


class Predictions(BaseModel):
    predictions: list[dict[str, Any]]


class Progress(BaseModel):
    candidates: int
    fraction: float
    eta_seconds: float | None


class Score(BaseModel):
    metric: str
    value: float
    higher_is_better: bool


class JobSummary(BaseModel):
    id: str
    status: Status
    name: str = Field(description="The name of the table's file")
    label: str | None
    dataset: str | None = Field(description="Its table, for wherever a dataset's id is taken")
    kind: str
    targets: list[str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    progress: Progress
    error: str | None = Field(description="Why the job failed")
    queue_position: int | None = Field(description="Of a queued job; 1 is next")
    score: Score | None = Field(description="On held-out rows")
    n_selected: int | None
    waiting: str | None = Field(description="What keeps an unfinished job from moving")
    waiting_since: datetime | None


class Job(JobSummary):
    spec: dict[str, Any] | None = Field(None, description="As it was given")
    resolved_spec: dict[str, Any] | None = Field(None, description="With every default filled in")
    partial: dict[str, Any] | None = Field(None, description="What it has found so far")


class Dataset(BaseModel):
    id: str
    name: str
    size: int = Field(description="In bytes")
    created_at: datetime


class _Page(Paging):
    total: int
    next: str | None = Field(description="The address of the next page")


class JobPage(_Page):
    items: list[JobSummary]


class DatasetPage(_Page):
    items: list[Dataset]


class WorkerPage(_Page):
    items: list[WorkerState]


class Cluster(ClusterState):
    waiting: str | None = Field(description="What keeps jobs from moving")
    waiting_since: datetime | None
    totals: Totals
    jobs: dict[Status, int]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
