"""The `params` that each learner takes, under scikit-learn's names.

They may come from the network, so each is a plain value with bounds. One that is left out keeps
scikit-learn's default.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from consift.errors import InputError, suggestion
from consift.validation import checked

Positive = Annotated[float, Field(gt=0, le=1e6)]
Penalty = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1, le=100_000)]

_MOST_UNITS = 1024


def _few_units(widths: list[int]) -> list[int]:
    if sum(widths) > _MOST_UNITS:
        raise ValueError(f"the layers may have {_MOST_UNITS} units in all")
    return widths


Width = Annotated[int, Field(ge=1, le=_MOST_UNITS)]
Layers = Annotated[list[Width], Field(min_length=1, max_length=8), AfterValidator(_few_units)]


class Settings(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def check(cls, learner: str, params: Mapping[str, Any]) -> None:
        for key, value in params.items():
            if key not in cls.model_fields:
                advice = suggestion(key, cls.model_fields) if cls.model_fields else "It takes none."
                raise InputError(f"The model {learner} has no setting {key!r}. {advice}", "params")
            if value is None:
                raise InputError(f"Give {key!r} of {learner} a value, or leave it out.", "params")
        try:
            checked(cls, params, f"{learner}: params")
        except InputError as fault:
            raise InputError(str(fault), "params") from None


class LinearSettings(Settings):
    positive: bool | None = None


class LogisticSettings(Settings):
    C: Positive | None = None
    max_iter: Count | None = None


class RidgeSettings(Settings):
    alpha: Positive | None = None


class PolynomialSettings(Settings):
    degree: Annotated[int, Field(ge=1, le=5)] | None = None
    interaction_only: bool | None = None


class SvcSettings(Settings):
    C: Positive | None = None
    kernel: Literal["linear", "poly", "rbf", "sigmoid"] | None = None
    gamma: Positive | Literal["scale", "auto"] | None = None
    degree: Annotated[int, Field(ge=1, le=5)] | None = None
    coef0: Annotated[float, Field(ge=-100, le=100)] | None = None
    tol: Annotated[float, Field(ge=1e-10, lt=1)] | None = None
    max_iter: Annotated[int, Field(ge=1, le=100_000_000)] | None = None
    shrinking: bool | None = None


class SvrSettings(SvcSettings):
    epsilon: Penalty | None = None


class MlpSettings(Settings):
    hidden_layer_sizes: Width | Layers | None = None
    activation: Literal["identity", "logistic", "tanh", "relu"] | None = None
    solver: Literal["lbfgs", "sgd", "adam"] | None = None
    alpha: Penalty | None = None
    batch_size: Count | None = None
    learning_rate: Literal["constant", "invscaling", "adaptive"] | None = None
    learning_rate_init: Positive | None = None
    momentum: Annotated[float, Field(ge=0, le=1)] | None = None
    max_iter: Count | None = None
    tol: Penalty | None = None
    early_stopping: bool | None = None
    validation_fraction: Share | None = None
    n_iter_no_change: Count | None = None
    random_state: Annotated[int, Field(ge=0, lt=2**32)] | None = None


class BoostingSettings(Settings):
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    max_iter: Annotated[int, Field(ge=1, le=5000)] | None = None
    max_leaf_nodes: Annotated[int, Field(ge=2, le=1024)] | None = None
    min_samples_leaf: Count | None = None
    l2_regularization: Penalty | None = None
    max_features: Annotated[float, Field(gt=0, le=1)] | None = None


class SurfaceSettings(Settings):
    terms: Annotated[list[str], Field(min_length=1, max_length=200)] | None = None


class PlsSettings(Settings):
    n_components: Annotated[int, Field(ge=1, le=1000)] | None = None
    max_iter: Count | None = None
    tol: Penalty | None = None
