"""What a procedure chooses: the models that predict, each with its features and its weight."""

from functools import reduce
from operator import or_
from typing import Any, NamedTuple, Self

from consift.data.dataset import Dataset
from consift.data.subsets import Subset
from consift.models.response_surface import MOST_COLUMNS
from consift.models.spec import ModelSpec
from consift.models.transforming import needed_features
from consift.results.parts import Transform as AppliedTransform


class Member(NamedTuple):
    model: ModelSpec
    subset: Subset
    weight: float = 1.0

    def needed(self, dataset: Dataset) -> Subset:
        """Return the features that a row must give: with preprocessing, whole spectra."""
        return needed_features(dataset, self.model.transforms, self.subset)


class Choice(NamedTuple):
    members: tuple[Member, ...]
    threshold: float | None = None
    """The share of the top score that a feature needed. None if only `keep` is selected."""

    @classmethod
    def of(cls, model: ModelSpec, subset: Subset, threshold: float | None = None) -> Self:
        return cls((Member(model, subset),), threshold)

    @property
    def subset(self) -> Subset:
        return reduce(or_, (member.subset for member in self.members))

    @property
    def preprocesses(self) -> bool:
        """Whether a model takes preprocessed spectra."""
        return any(step.is_spectral for m in self.members for step in m.model.transforms)

    def on(self, dataset: Dataset, subset: Subset) -> "Choice":
        """The same models and weights on other features. On many, no response surface is fitted."""
        is_wide, merged = len(dataset.columns_of(subset)) > MOST_COLUMNS, dict[str, Member]()
        for model, _, weight in self.members:
            if is_wide and model.name == "response_surface":
                model = model.model_copy(update={"name": "gaussian_process", "params": {}})
            earlier = merged.get(model.name, Member(model, subset, 0.0))
            merged[model.name] = earlier._replace(weight=earlier.weight + weight)
        return Choice(tuple(merged.values()))

    def to_json(self, dataset: Dataset) -> list[dict[str, Any]]:
        return [
            {
                "name": model.name if subset else "mean",
                "weight": weight,
                "features": dataset.names(subset),
                "spec": model.model_dump(mode="json"),
            }
            for model, subset, weight in self.members
        ]

    def transforms_to_json(self, dataset: Dataset) -> list[AppliedTransform]:
        """Return the transforms that reach a model. Logarithms are one entry."""
        steps, logs = [], dict[str, None]()
        for model, subset, _ in (member for member in self.members if member.subset):
            used = {
                *dataset.targets,
                *(dataset.columns[c].source for c in dataset.columns_of(subset)),
            }
            for step in (step for step in model.transforms if used.intersection(step.columns)):
                steps.append(step)
                logs |= dict.fromkeys(c for c in step.columns if c in used and step.name == "log")
        applied = [AppliedTransform(columns=list(logs), name="log")] if logs else []
        for step in steps:
            name = f"derivative {step.derivative}, window {step.window}"
            entry = AppliedTransform(
                columns=step.columns, name="snv" if step.name == "snv" else name
            )
            if step.is_spectral and entry not in applied:
                applied.append(entry)
        return applied
