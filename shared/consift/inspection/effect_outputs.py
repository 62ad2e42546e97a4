"""The outputs that explain a final model. A task's candidate holds the features in question."""

from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np

from consift.arrays import with_nulls
from consift.data.dataset import Dataset
from consift.data.subsets import subset_of
from consift.inspection.axes import axes_of, checked_rows
from consift.inspection.correction import corrected
from consift.inspection.describing import Evidence, described
from consift.inspection.local_effects import added_up, local_effects
from consift.inspection.similar_features import spectra, stand_ins
from consift.models.base import Candidate, Failure
from consift.models.lookup import model_for
from consift.models.transforming import FittedAfterTransforms, Logarithm, transformed
from consift.study.choice import Member
from consift.study.final import Stored, fit_final, stored
from consift.study.tasks import Output, Task


class OfMember(TypedDict):
    stored: Stored
    local: list[float]
    fitted: list[float | None]
    """Its predictions for `checked_rows`. A forest has memorised those, so it adds up `local`."""


@dataclass
class MemberEffects(Output[OfMember]):
    """One fit gives what is stored of a member, and its local effects for `features`."""

    features: list[int]

    def compute(self, dataset: Dataset, task: Task) -> list[OfMember | Failure]:
        seen, seed = _with_spectra_preprocessed(dataset, task), task.setup.seed
        axes, rows = axes_of(seen, subset_of(self.features)), checked_rows(dataset, seed)

        def of_member(candidate: Candidate) -> OfMember:
            member = Member(task.setup.model, candidate.subset)
            fitted = fit_final(dataset, task.setup, candidate, per_target=False)
            kept = stored(dataset, fitted, member)
            columns = dataset.columns_of(member.needed(dataset))
            if isinstance(fitted, FittedAfterTransforms):
                fitted = replace(
                    fitted, steps=[s for s in fitted.steps if isinstance(s, Logarithm)]
                )
            local = local_effects(seen, axes, columns, fitted.predict, seed)
            if model_for(member.model).has_budget:
                at_rows = added_up(axes, local[0], rows)
            else:
                at_rows = fitted.predict(seen.x[np.ix_(rows, columns)])
            return OfMember(
                stored=kept, local=np.ravel(local).tolist(), fitted=with_nulls(at_rows.ravel())
            )

        return task.each(of_member)


@dataclass
class EffectCurves(Output[dict[str, Any]]):
    """The result's `effects` and `interactions`, from the weighted sum of the members'."""

    local: list[float | None]
    fitted: list[float | None]
    held_out: list[float | None]
    labels: list[int]
    evidence: list[tuple[int, Evidence]]
    """By feature, the most important first."""
    products: list[tuple[int, int, int, float]]

    def compute(self, dataset: Dataset, task: Task) -> list[dict[str, Any]]:
        evidence = {feature: Evidence(*fields) for feature, fields in self.evidence}
        local, fitted, held_out = (
            np.array(values, float).reshape(-1, dataset.y.shape[1])
            for values in (self.local, self.fitted, self.held_out)
        )
        seen = _with_spectra_preprocessed(dataset, task)
        axes, rows = axes_of(seen, subset_of(evidence)), checked_rows(dataset, task.setup.seed)
        clusters = dataset.levels(self.labels[0]) if self.labels else dataset.groups
        local, targets = np.array(np.split(local, 2)), (seen.y[rows], fitted, held_out)
        curves = corrected(
            axes, local, rows, targets, clusters[rows], [p[:2] for p in self.products]
        )
        return [described(seen, dict(zip(axes, curves, strict=True)), evidence, self.products)]


@dataclass
class SimilarFeatures(Output[dict[str, Any]]):
    """The result's `stand_ins` and `spectra`."""

    labels: list[int]

    def compute(self, dataset: Dataset, task: Task) -> list[dict[str, Any]]:
        by_feature = stand_ins(dataset, task.candidates[0].subset, self.labels, task.setup.seed)
        return [{"stand_ins": by_feature, "spectra": spectra(dataset)}]


def _with_spectra_preprocessed(dataset: Dataset, task: Task) -> Dataset:
    """An effect is that of a channel as the model sees it. Logarithms stay inside the model."""
    steps = [step for step in task.setup.model.transforms if step.is_spectral]
    return transformed(dataset, steps, np.arange(len(dataset.y)))
