"""The shapes of a result's parts. They are plain JSON data, and docs/spec.md explains each key."""

from typing import Any, Literal, NotRequired, TypedDict


class FeatureScore(TypedDict):
    name: str
    score: float
    p_value: float
    confirmed: bool
    label: bool
    frequency: float
    same_as: list[str]
    by_selector: dict[str, float]


class HeldOutScore(TypedDict):
    mean: float | None
    sd: float | None
    per_target: dict[str, float | None]
    rmse: NotRequired[dict[str, float | None]]
    r2: NotRequired[dict[str, float | None]]
    accuracy: NotRequired[dict[str, float | None]]
    err_f2: NotRequired[float | None]


class HarderEstimate(TypedDict):
    new: str
    kind: Literal["time", "level"]
    folds: int
    clearly_worse: bool
    beats_mean: bool
    selected: HeldOutScore
    no_features: HeldOutScore


class Estimate(TypedDict):
    """A comparison's has `winners` for `signal`, `all_features`, `selections` and `stability`."""

    metric: str
    higher_is_better: bool
    folds: int
    per_target_metric: str
    signal: bool
    beats_mean: bool
    selected: HeldOutScore
    all_features: HeldOutScore
    no_features: HeldOutScore
    selections: list[list[str]]
    stability: float | None
    harder: list[HarderEstimate]
    winners: NotRequired[list[dict[str, str] | None]]


class Member(TypedDict):
    name: str
    weight: float
    features: list[str]
    spec: dict[str, Any]


class DataSummary(TypedDict):
    rows: int
    groups: int
    features: int
    targets: list[str]
    coverage: dict[str, float]


class Cost(TypedDict):
    candidates: int
    cpu_seconds: float
    wall_seconds: float


Rows = list[dict[str, Any]]
"""A table, with one mapping per row."""
