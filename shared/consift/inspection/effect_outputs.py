"""The outputs that explain a final model. A task's candidate holds the features in question."""

from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np

from consift.arrays import with_nulls
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, subset_of
from consift.inspection.axes import Axis, axes_of, checked_rows
from consift.inspection.describing import Checked, described
from consift.inspection.local_effects import LocalEffects, added_up, local_effects
from consift.inspection.shape import Evidence
from consift.inspection.similar_features import spectra, stand_ins
from consift.models.base import Candidate, Failure
from consift.models.lookup import model_for
from consift.models.transforming import FittedAfterTransforms, Logarithm, transformed
from consift.results.parts import Spectrum, StandIn
from consift.study.choice import Member
from consift.study.final import Stored, fit_final, stored
from consift.study.tasks import Output, Task


class OfMember(TypedDict):
    stored: Stored
    local: list[float]
    fitted: list[float | None]
    """Its predictions for `checked_rows`. A forest has memorised those, so it adds up `local`."""


class Similar(TypedDict):
    stand_ins: dict[str, list[StandIn]]
    spectra: list[Spectrum]


@dataclass
class MemberEffects(Output[OfMember]):
    """One fit gives what is stored of a member, and its local effects for `features`."""

    features: list[int]

    def compute(self, dataset: Dataset, task: Task) -> list[OfMember | Failure]:
        seen, seed = _with_spectra_preprocessed(dataset, task), task.setup.seed
        axes, rows = _axes(seen, subset_of(self.features)), checked_rows(dataset, seed)

        def of_member(candidate: Candidate) -> OfMember:
            member = Member(task.setup.model, candidate.subset)
            fitted = fit_final(dataset, task.setup, candidate, per_target=False)
            kept, columns = (
                stored(dataset, fitted, member),
                dataset.columns_of(member.needed(dataset)),
            )
            if isinstance(fitted, FittedAfterTransforms):
                fitted = replace(
                    fitted, steps=[s for s in fitted.steps if isinstance(s, Logarithm)]
                )
            local = local_effects(seen, axes, columns, fitted.predict, seed)
            if model_for(member.model).has_budget:
                at_rows = added_up(axes, local, rows)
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
        seen, rows = (
            _with_spectra_preprocessed(dataset, task),
            checked_rows(dataset, task.setup.seed),
        )
        clusters = dataset.levels(self.labels[0]) + 1 if self.labels else dataset.groups
        checked = Checked(rows, fitted, held_out, clusters[rows])
        axes, changes = _axes(seen, subset_of(evidence)), LocalEffects(*np.split(local, 2))
        return [described(seen, axes, changes, checked, evidence, self.products)]


@dataclass
class SimilarFeatures(Output[Similar]):
    labels: list[int]

    def compute(self, dataset: Dataset, task: Task) -> list[Similar]:
        return [
            Similar(
                stand_ins=stand_ins(dataset, subset, self.labels, task.setup.seed),
                spectra=spectra(dataset),
            )
            for subset, _ in task.candidates
        ]


def _with_spectra_preprocessed(dataset: Dataset, task: Task) -> Dataset:
    """An effect is that of a channel as the model sees it. Logarithms stay inside the model."""
    steps = [step for step in task.setup.model.transforms if step.is_spectral]
    return transformed(dataset, steps, np.arange(len(dataset.y)))


def _axes(dataset: Dataset, subset: Subset) -> list[Axis]:
    """Only the last subset's are cached: a dataset may be asked about any number of subsets."""
    known, axes = dataset.derived.get(Axis, (None, []))
    if known != subset:
        axes = axes_of(dataset, subset)
        dataset.derived[Axis] = subset, axes
    return list(axes)
