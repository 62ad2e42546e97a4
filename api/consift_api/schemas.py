"""The shapes of requests and answers, for validation and for the OpenAPI document."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from flask import request, url_for
from pydantic import BaseModel, ConfigDict, Field

from consift.service.store.activity import ClusterState, Totals, WorkerState
from consift.service.store.jobs import Job as JobRecord
from consift.service.store.jobs import Status
from consift.service.store.uploads import Upload

_OTHER_FEATURES = "Use these features, as in binder,force, and not the selected ones; or `knee`"


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31)

    def page(self, items: Sequence[Any], total: int) -> dict[str, Any]:
        following: Any = self.model_dump(exclude_none=True) | {"offset": self.offset + self.limit}
        address = url_for(str(request.endpoint), **following)
        is_last = following["offset"] >= total
        return dict(self, items=items, total=total, next=None if is_last else address)


class Search(Paging):
    q: str | None = Field(None, max_length=500, description="Words, in any case or accents")


class JobsQuery(Search):
    status: Status | None = None


class JobQuery(BaseModel):
    partial: bool = Field(True, description="false leaves out `partial`, which can be large")


class FeaturesQuery(BaseModel):
    features: str | None = Field(None, description=_OTHER_FEATURES)


class ResultQuery(FeaturesQuery):
    format: Literal["json", "xlsx", "csv", "zip"] = Field(
        "json", description="`zip` is the saved form, which `Result.from_bytes` reads"
    )
    table: str | None = Field(None, max_length=100, description="One table of a spreadsheet")


class PredictionQuery(BaseModel):
    format: Literal["json", "csv", "xlsx"] = "json"


class ScoreRequest(BaseModel):
    """Each row has the `columns` that GET .../predict lists, and its measured targets."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        json_schema_extra={"examples": [{"rows": [{"column": 1.5}]}]},
    )

    level: float = Field(0.9, gt=0, lt=1, description="The share that the intervals should cover")
    features: list[str] | str | None = Field(None, description=_OTHER_FEATURES, exclude=True)
    rows: list[dict[str, str | bool | int | float | None]] = Field(min_length=1, exclude=True)


class PredictionRequest(ScoreRequest):
    """The columns depend on the job: GET at this address gives an `example` to paste here."""

    reference: list[float] | dict[str, float] | str | None = Field(
        None, description="A profile to compare with, one value per target, as in 35,60,85"
    )
    dose: float | str | None = Field(
        None,
        union_mode="left_to_right",  # A form gives a number as text.
        description="For clearance and volume: a number, or the name of the column that holds it",
    )
    times: list[float] | None = Field(None, description="Of the targets, as in 1,2,4")
    goals: dict[str, Any] | None = Field(None, description='As in {"hardness": [80, 120]}')


class PredictionInputs(BaseModel):
    columns: list[str]
    targets: list[str]
    example: dict[str, Any] = Field(description="A body for POST, with one typical row")


class Predictions(BaseModel):
    predictions: list[dict[str, Any]]


class JobSummary(JobRecord):
    waiting: str | None = Field(description="What keeps an unfinished job from moving")
    waiting_since: datetime | None


class Job(JobSummary):
    spec: dict[str, Any] | None = Field(None, description="As it was given")
    resolved_spec: dict[str, Any] | None = Field(None, description="With every default filled in")
    partial: dict[str, Any] | None = Field(None, description="What it has found so far")


class _Page(Paging):
    total: int
    next: str | None = Field(description="The address of the next page")


class JobPage(_Page):
    items: list[JobSummary]


class DatasetPage(_Page):
    items: list[Upload]


class WorkerPage(_Page):
    items: list[WorkerState]


class Cluster(ClusterState):
    waiting: str | None = Field(description="What keeps jobs from moving")
    waiting_since: datetime | None
    totals: Totals
    jobs: dict[Status, int]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
