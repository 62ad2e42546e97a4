"""The shapes of a result's parts. They are plain JSON data, and docs/spec.md explains each key."""

from typing import Any, Literal, NotRequired, TypedDict


class FeatureScore(TypedDict):
    name: str
    score: float
    p_value: float
    p_adjusted: float
    confirmed: bool
    label: bool
    frequency: float
    same_as: list[str]
    by_selector: dict[str, float]


class BlankEffect(TypedDict):
    value: float
    lower: float
    upper: float


_Output = TypedDict("_Output", {"target": str, "class": str | None})


class Effect(_Output):
    feature: str
    column: str
    """Another name than `feature` only within a bundle."""
    kind: Literal["number", "flag", "category"]
    direction: Literal["rises", "falls", "peaks", "dips", "flat", "differs"]
    change: float
    """From `start` to `end`, which are values of `grid`, or None for a blank."""
    start: Any
    end: Any
    grid: list[Any]
    values: list[float]
    lower: list[float]
    upper: list[float]
    blank: BlankEffect | None
    label: bool
    entangled: bool


class Interaction(_Output):
    features: list[str]
    strength: float


class StandIn(TypedDict):
    name: str
    similarity: float


class Spectrum(TypedDict):
    name: str
    features: list[str]
    axis: list[float]


class FrontPoint(TypedDict):
    features: list[str]
    score: float
    estimate: dict[str, float | None] | None
    """Its `mean` and `sd`. None without outer folds."""
    knee: bool
    model: str


class Transform(TypedDict):
    columns: list[str]
    name: str


class Term(TypedDict):
    term: str
    coefficient: float
    """For factors coded from -1 to 1."""
    se: float
    p_value: float | None
    natural: float | None
    """The coefficient in the user's units."""
    aliases: list[str]


class Equation(TypedDict):
    target: str
    terms: list[Term]
    r2: float | None
    q2: float | None
    lack_of_fit_p: float | None
    pure_error_sd: float | None
    coding: dict[str, dict[str, float]]
    scale: Literal["log"] | None
    blocks: list[str]
    fitted: list[float | None]
    residuals: list[float | None]


class HeldOutScore(TypedDict):
    mean: float | None
    sd: float | None
    per_target: dict[str, float | None]
    rmse: NotRequired[dict[str, float | None]]
    r2: NotRequired[dict[str, float | None]]
    accuracy: NotRequired[dict[str, float | None]]
    recall: NotRequired[dict[str, dict[str, float | None]]]
    err_f2: NotRequired[float | None]


class HarderEstimate(TypedDict):
    new: str
    kind: Literal["time", "level", "grouping"]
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
    optimistic: NotRequired[bool]
    """True after `with_features`, whose features were chosen with these rows in view."""
    honest: NotRequired[HeldOutScore | None]
    """Then, the score of the job's own selection, if it had an estimate."""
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
