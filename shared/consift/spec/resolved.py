"""A spec with nothing left open: columns have names, and every default is filled in.

A study runs on this, and a result holds it. As JSON it is a spec that can be given again.
"""

from collections.abc import Mapping
from typing import Any, Literal

from consift.models.lookup import KnownModel
from consift.models.spec import Link, ModelSpec
from consift.spec import presets
from consift.spec.given import CompareSpec, Procedure, Spec
from consift.spec.method import Method
from consift.spec.resampling import Resampling
from consift.spec.table_keys import TableKeys, TableSpec, Task
from consift.spec.upgrades import upgraded


class Resolved(TableSpec[str]):
    """What every kind of job has."""

    kind: Literal["select", "compare"]
    task: Task
    metric: str
    label: str | None = None
    f2_cutoff: float | None = None
    resampling: Resampling
    seed: int


class ResolvedSelect(Resolved):
    preset: str
    methods: list[Method]
    final_model: KnownModel | Literal["auto"]
    procedure: Procedure
    outer_folds: int | None = None
    """The study fills this in, as it depends on the rows."""
    racing: bool
    max_features: int | None = None

    @property
    def feature_limit(self) -> int:
        """The most features that may be selected besides `keep`."""
        return max(m.at_most(self.max_features).max_features or 2**62 for m in self.methods)


class ResolvedCompare(Resolved):
    models: list[KnownModel]
    links: list[Link]


def preset_metric(spec: Spec) -> str | None:
    """Return the metric that the spec or its preset names. Otherwise the targets decide."""
    is_paper = spec.kind == "select" and spec.preset == "paper"
    return spec.metric or (presets.PAPER_METRIC if is_paper else None)


def resolve(spec: Spec, roles: TableKeys, n_groups: int) -> Resolved:
    """`roles` are the spec's table keys as `prepare` has settled them, and `n_groups` its count."""
    given = {key: value for key, value in [*spec, *roles] if value is not None}
    if isinstance(spec, CompareSpec):
        if n_groups > presets.MOST_LEFT_OUT_SINGLY:
            given.setdefault("resampling", {"folds": 10})
        return ResolvedCompare.model_validate(presets.COMPARISON | given)
    given = presets.SELECTIONS[spec.preset] | given

    def in_preset(model: ModelSpec) -> ModelSpec:
        unset = "node_share" not in model.model_fields_set
        if spec.preset == "paper" and model.name == "extra_trees" and unset:
            return model.model_copy(update={"node_share": presets.PAPER_NODE_SHARE})
        return model

    methods = [Method.model_validate(method) for method in given["methods"]]
    methods = [method.model_copy(update={"model": in_preset(method.model)}) for method in methods]
    final, is_default = spec.final_model, spec.preset == "default" and spec.methods is None
    procedure = given.setdefault(
        "procedure", "stacking" if is_default or final == "auto" else "consensus"
    )
    if final is None:
        final = "auto" if procedure == "stacking" else _shared_model([m.model for m in methods])
    final = final if final == "auto" else in_preset(final)
    given.setdefault(
        "resampling", presets.STACKING_RESAMPLING if procedure == "stacking" else "holdout"
    )
    return ResolvedSelect.model_validate(given | {"methods": methods, "final_model": final})


def stored_spec(stored: Mapping[str, Any]) -> Resolved:
    """Return a resolved spec from its JSON form, as this or an earlier release wrote it."""
    kind = ResolvedCompare if stored["kind"] == "compare" else ResolvedSelect
    return kind.model_validate(upgraded(stored))


def stored_common_keys(stored: Mapping[str, Any]) -> Resolved:
    """Like `stored_spec`, but without the models, which need not all be installed here."""
    common = {k: v for k, v in upgraded(stored).items() if k in Resolved.model_fields}
    return Resolved.model_validate(common)


def _shared_model(models: list[ModelSpec]) -> ModelSpec:
    if len({model.label for model in models}) > 1:
        return ModelSpec()
    return max(models, key=lambda model: model.trees)
