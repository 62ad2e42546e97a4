"""The job spec: one model for Python, the command line and HTTP."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationError,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from consift.errors import InputError, suggestion
from consift.metrics import METRICS
from consift.models import MODELS
from consift.presets import PAPER_NODE_SHARE, PRESETS
from consift.searches import SEARCHES


def _plain(value: Any) -> Any:
    """Turn tuples, and numpy and pandas values such as `frame.columns[:3]`, into JSON's kinds."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _listed(value: Any) -> Any:
    """Let one value stand for a list of one."""
    single = np.isscalar(value) or isinstance(value, Mapping) or hasattr(value, "fit")
    return [value] if single else value


ColumnRef = StrictStr | StrictInt
Columns = Annotated[list[ColumnRef], BeforeValidator(_listed)]
Cell = StrictStr | StrictBool | StrictInt | float
Link = Literal["none", "previous", "random"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        given = cls._expand(given)
        if isinstance(given, Mapping):
            for key in given:
                if key not in cls.model_fields:
                    known = [name for name, info in cls.model_fields.items() if not info.exclude]
                    raise InputError(f"Unknown key {key!r}. {suggestion(str(key), known)}", key)
        return given

    @classmethod
    def _expand(cls, given: Any) -> Any:
        """Spell out a short form of this section."""
        return given


class ModelSpec(_Section):
    """A learner. A bare name stands for `{"name": ...}`."""

    name: str = "extra_trees"
    trees: int = Field(100, ge=1, le=5000, description="Size of a forest")
    node_share: float = Field(1.0, gt=0, le=1, description="Chance that a node tries a column")
    link: Link = Field("none", description="Which earlier target each later one sees")
    lags: int = Field(1, ge=1, le=100, description="How many earlier targets it sees")
    params: dict[str, JsonValue] = Field({}, description="Settings of a scikit-learn learner")
    estimator: SkipJsonSchema[Any] = Field(None, exclude=True, repr=False)
    """A scikit-learn estimator in place of a registered name; from Python only."""

    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"name": given}
        if hasattr(given, "fit"):
            given = {"estimator": given}
        if isinstance(given, Mapping) and given.get("estimator") is not None:
            return {"name": " ".join(repr(given["estimator"]).split()), **given}
        return given

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.estimator is None:
            MODELS.check(self.name)
        elif not (hasattr(self.estimator, "fit") and hasattr(self.estimator, "predict")):
            raise ValueError(f"Give a model by name. {suggestion('', MODELS)}")
        return self

    @property
    def label(self) -> str:
        """The name, with the link if there is one."""
        return self.name if self.link == "none" else f"{self.name} with {self.link} link"


class Method(_Section):
    """A search with the model that scores its candidates. A bare name stands for the search."""

    search: Annotated[str, AfterValidator(SEARCHES.check)]
    model: ModelSpec = ModelSpec()
    max_features: int | None = Field(None, ge=1, description="Most features besides `keep`")
    floating: bool = Field(False, description="Undo earlier steps when that scores better")
    start: Literal["empty", "consensus"] = Field(
        "empty", description="`consensus`: go forward from the other methods' best features"
    )
    population: int = Field(50, ge=2, le=10_000)
    generations: int = Field(40, ge=1, le=10_000)

    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"search": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _fits_the_search(self) -> Self:
        if self.start != "empty" and self.search != "forward":
            raise ValueError("Only the forward search takes `start`.")
        if self.floating and self.search not in ("forward", "backward"):
            raise ValueError("Only the forward and backward searches take `floating`.")
        return self


class Resampling(_Section):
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


class Curve(_Section):
    """A long table: one row per curve and time."""

    id: Columns = Field(min_length=1)
    time: ColumnRef
    at: Annotated[list[float], BeforeValidator(_listed)] = Field(min_length=1, max_length=1000)
    reduce: dict[ColumnRef, Literal["first", "max", "mean"]] = {}
    after_end: Literal["blank", "hold"] = "blank"


class Spec(_Section):
    """What to do with a table. A column is a name, or a position counted from 0."""

    kind: Literal["select", "compare"] = "select"
    targets: Columns = Field(min_length=1, description="Columns to predict, in time order")
    ignore: Columns = Field([], description="Columns that are not features")
    where: dict[ColumnRef, Annotated[list[Cell], BeforeValidator(_listed)]] = Field(
        {}, description="The rows to use"
    )
    group: StrictBool | Columns | None = Field(
        None, description="Columns whose rows stay together; false for plain row splits"
    )
    group_as_feature: bool = False
    keep: Columns = Field([], description="Features in every subset")
    categorical: Columns = Field([], description="Further columns to treat as categories")
    bundles: dict[str, Columns] = Field({}, description="Columns that enter and leave together")
    families: dict[str, Columns] = Field({}, description="For the reduction per family")
    curve: Curve | None = None
    target_scale: float = Field(1.0, gt=0, description="100 turns fractions into percent")
    sheet: StrictStr | StrictInt | None = None
    task: Literal["regression", "classification"] | None = None
    metric: Annotated[str, AfterValidator(METRICS.check)] | None = None
    f2_cutoff: float | None = Field(None, gt=0, description="Use one point past this percent")
    preset: Literal["default", "paper"] = "default"
    final_model: ModelSpec = ModelSpec()
    methods: Annotated[list[Method], BeforeValidator(_listed)] = Field([], max_length=100)
    resampling: Resampling = Resampling()
    outer_folds: int = Field(5, ge=0, le=100, description="0 skips the honest estimate")
    racing: bool = True
    models: Annotated[list[ModelSpec], BeforeValidator(_listed)] = Field(
        [ModelSpec(name=name) for name in ("linear", "polynomial", "svr", "mlp", "pls")],
        min_length=1,
        max_length=100,
    )
    links: Annotated[list[Link], BeforeValidator(_listed)] = Field(
        ["none", "previous", "random"], min_length=1, max_length=3
    )
    seed: int = Field(0, ge=0, lt=2**63)

    @classmethod
    def _expand(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        explicit = {
            k: _plain(v) for k, v in given.items() if v is not None or k not in cls.model_fields
        }
        if explicit.get("kind") == "compare":
            return {"resampling": "leave_one_out"} | explicit
        return PRESETS.get(str(explicit.get("preset", "default")), {}) | explicit

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.group is True:
            raise InputError("Name the columns to group by, or leave `group` out.", "group")
        if self.outer_folds == 1:
            raise InputError("Use 2 or more folds, or 0 to skip the estimate.", "outer_folds")
        if self.kind == "compare":
            return self
        if not self.methods:
            raise InputError("Give at least one method, or leave `methods` out.", "methods")
        if all(method.start == "consensus" for method in self.methods):
            raise InputError("Add a method whose consensus this one can start from.", "methods")
        methods = [m.model_copy(update={"model": self._preset(m.model)}) for m in self.methods]
        final = self.final_model
        models = [method.model for method in methods]
        if "final_model" not in self.model_fields_set and len({m.label for m in models}) == 1:
            final = max(models, key=lambda model: model.trees)
        self.__dict__.update(methods=methods, final_model=self._preset(final))
        return self

    def _preset(self, model: ModelSpec) -> ModelSpec:
        unset = "node_share" not in model.model_fields_set
        if self.preset == "paper" and model.name == "extra_trees" and unset:
            return model.model_copy(update={"node_share": PAPER_NODE_SHARE})
        return model


def parse_spec(given: Any) -> Spec:
    """Return the spec for a mapping, or raise an InputError about its first fault."""
    try:
        return Spec.model_validate(given)
    except RecursionError:
        raise InputError("The spec is nested too deeply.", "spec") from None
    except ValidationError as invalid:
        raise _first_fault(invalid) from None


def _first_fault(invalid: ValidationError) -> InputError:
    fault = invalid.errors()[0]
    path = [part for part in fault["loc"] if not _names_a_type(part)]
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, InputError) and not path:
        path = [str(cause.field)]
    if cause is not None:
        message = str(cause)
    elif fault["type"] == "missing":
        message = "This key is required."
    else:
        message = f"{fault['msg']}, but got {repr(fault['input'])[:80]}."
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return InputError(f"spec{where}: {message}", str(path[0]) if path else "spec")


def _names_a_type(part: int | str) -> bool:
    """pydantic puts the union member that it tried into an error's location."""
    return isinstance(part, str) and (part in {"str", "int", "bool", "float"} or "[" in part)
