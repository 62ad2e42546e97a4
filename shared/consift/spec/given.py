"""A job's spec as it was given, from Python, the command line or HTTP. None means "left out"."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from consift.errors import InputError
from consift.models.lookup import KnownModel
from consift.models.spec import Link
from consift.spec.method import Method
from consift.spec.resampling import Resampling
from consift.spec.table_keys import NameOrPosition, TableSpec
from consift.spec.upgrades import upgraded
from consift.validation import as_plain, checked, listed

Procedure = Literal["stacking", "consensus"]


class _JobSpec(TableSpec[NameOrPosition]):
    label: str | None = Field(None, max_length=200, description="Your name for the job")
    f2_cutoff: float | None = Field(None, gt=0, description="Use one point past this percent")
    resampling: Resampling | None = None
    seed: int = Field(0, ge=0, lt=2**63)

    @classmethod
    def _expand(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        known = SelectSpec.model_fields | CompareSpec.model_fields
        return {k: as_plain(v) for k, v in given.items() if v is not None or k not in known}

    @classmethod
    def _unknown(cls, key: str) -> str:
        if key in CompareSpec.model_fields:
            return (
                f"{key!r} belongs to `compare` jobs. A selection takes its models from `methods` "
                "and `final_model`."
            )
        if key in SelectSpec.model_fields:
            return f"{key!r} belongs to `select` jobs. A comparison takes `models` and `links`."
        return super()._unknown(key)


class SelectSpec(_JobSpec):
    """Find the features that matter. A column is a name, or a position counted from 0."""

    kind: Literal["select"] = "select"
    preset: Literal["default", "paper"] = "default"
    methods: Annotated[list[Method], BeforeValidator(listed)] | None = Field(None, max_length=100)
    final_model: KnownModel | Literal["auto"] | None = None
    outer_folds: int | None = Field(None, ge=0, le=100, description="0 skips the honest estimate")
    racing: bool | None = None
    max_features: int | None = Field(None, ge=1, description="The most features besides `keep`")
    procedure: Procedure | None = Field(None, description="How the searches lead to a selection")

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.outer_folds == 1:
            raise InputError("Use 2 or more folds, or 0 to skip the estimate.", "outer_folds")
        if self.procedure == "consensus" and self.final_model == "auto":
            raise InputError("Only stacking chooses models. Name a `final_model`.", "final_model")
        if self.methods == []:
            raise InputError("Give at least one method, or leave `methods` out.", "methods")
        if self.methods and all(method.start == "consensus" for method in self.methods):
            raise InputError("Add a method whose consensus this one can start from.", "methods")
        return self


class CompareSpec(_JobSpec):
    """Compare models on all features. A column is a name, or a position counted from 0."""

    kind: Literal["compare"]
    models: Annotated[list[KnownModel], BeforeValidator(listed)] | None = Field(
        None, min_length=1, max_length=100
    )
    links: Annotated[list[Link], BeforeValidator(listed)] | None = Field(
        None, min_length=1, max_length=3
    )


Spec = SelectSpec | CompareSpec


def parse_spec(given: Any) -> Spec:
    """Return the spec for a mapping, or raise an InputError about its first fault."""
    if isinstance(given, Spec):
        return given
    kind = given.get("kind") if isinstance(given, Mapping) else None
    if kind not in (None, "select", "compare"):
        raise InputError(f"spec.kind: Give 'select' or 'compare', not {repr(kind)[:80]}.", "kind")
    if kind == "compare":
        return checked(CompareSpec, upgraded(given), "spec")
    return checked(SelectSpec, upgraded(given), "spec")
