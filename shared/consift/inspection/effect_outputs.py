"""The outputs that explain a final model. A task's candidate holds the features in question."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from consift.arrays import with_nulls
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, subset_of
from consift.inspection.axes import Axis, axes_of, checked_rows
from consift.inspection.describing import Checked, described
from consift.inspection.likeness import spectra, stand_ins
from consift.inspection.local_effects import LocalEffects, added_up, local_effects
from consift.inspection.shape import Standing
from consift.models.base import Candidate, Failure
from consift.models.lookup import model_for
from consift.results.parts import Spectrum, StandIn
from consift.study.final import fit_final, probe
from consift.study.tasks import Output, Task


class OfMember(TypedDict):
    predicted: list[list[float | None]]
    """Its probe."""
    local: list[float]
    fitted: list[float | None]
    """Its predictions for `checked_rows`. A forest has memorised those, so it adds up `local`."""


class Similar(TypedDict):
    stand_ins: dict[str, list[StandIn]]
    spectra: list[Spectrum]


@dataclass
class MemberEffects(Output[OfMember]):
    """One fit gives a member's probe, and its local effects for `features`."""

    features: list[int]

    def compute(self, dataset: Dataset, task: Task) -> list[OfMember | Failure]:
        axes, rows = _axes(dataset, subset_of(self.features)), checked_rows(dataset)

        def of_member(candidate: Candidate) -> OfMember:
            fitted = fit_final(dataset, task.setup, candidate, per_target=False)
            probed, columns = (
                probe(dataset, fitted, candidate),
                dataset.columns_of(candidate.subset),
            )
            local = local_effects(dataset, axes, columns, fitted.predict)
            if model_for(task.setup.model).has_budget:
                at_rows = added_up(axes, local, rows)
            else:
                at_rows = fitted.predict(dataset.x[np.ix_(rows, columns)])
            return OfMember(
                predicted=with_nulls(probed),
                local=np.ravel(local).tolist(),
                fitted=with_nulls(at_rows.ravel()),
            )

        return task.each(of_member)


@dataclass
class EffectCurves(Output[dict[str, Any]]):
    """The result's `effects` and `interactions`, from the weighted sum of the members'."""

    local: list[float | None]
    fitted: list[float | None]
    held_out: list[float | None]
    labels: list[int]
    standings: list[tuple[int, bool, bool, float]]

    def compute(self, dataset: Dataset, task: Task) -> list[dict[str, Any]]:
        standings = {row[0]: Standing(*row[1:]) for row in self.standings}
        local, fitted, held_out = (
            np.array(values, float).reshape(-1, dataset.y.shape[1])
            for values in (self.local, self.fitted, self.held_out)
        )
        clusters = dataset.levels(self.labels[0]) + 1 if self.labels else dataset.groups
        checked = Checked(fitted, held_out, clusters[checked_rows(dataset)])
        axes = _axes(dataset, subset_of(standings))
        return [described(dataset, axes, LocalEffects(*np.split(local, 2)), checked, standings)]


@dataclass
class SimilarFeatures(Output[Similar]):
    labels: list[int]

    def compute(self, dataset: Dataset, task: Task) -> list[Similar]:
        return [
            Similar(stand_ins=stand_ins(dataset, subset, self.labels), spectra=spectra(dataset))
            for subset, _ in task.candidates
        ]


def _axes(dataset: Dataset, subset: Subset) -> list[Axis]:
    """Only the last subset's are cached: a dataset may be asked about any number of subsets."""
    known, axes = dataset.derived.get(Axis, (None, []))
    if known != subset:
        axes = axes_of(dataset, subset)
        dataset.derived[Axis] = subset, axes
    return list(axes)
