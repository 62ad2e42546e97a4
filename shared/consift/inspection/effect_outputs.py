"""The outputs that explain a final model. A task's candidate holds the features in question."""

import numpy as np

from consift.arrays import with_nulls
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, subset_of
from consift.inspection.axes import Axis, axes_of, checked_rows
from consift.inspection.describing import Checked, described
from consift.inspection.likeness import spectra, stand_ins
from consift.inspection.local_effects import LocalEffects, added_up, local_effects
from consift.inspection.shape import Standing
from consift.models.base import Candidate
from consift.models.lookup import model_for
from consift.study.final import fit_final, probe
from consift.study.tasks import Outcome, Task


def probes_and_local_effects(dataset: Dataset, task: Task) -> list[Outcome]:
    """One fit gives a member's probe, and its `local` effects for `Setup.options["features"]`.

    `fitted` has its predictions for `checked_rows`. A forest has memorised its training rows, so
    there it is the sum of the local effects instead.
    """
    axes, rows = _axes(dataset, subset_of(task.setup.options["features"])), checked_rows(dataset)

    def asked(candidate: Candidate) -> Outcome:
        fitted = fit_final(dataset, task.setup, candidate)
        probed, columns = probe(dataset, fitted, candidate), dataset.columns_of(candidate.subset)
        local = local_effects(dataset, axes, columns, fitted.predict)
        if model_for(task.setup.model).has_budget:
            at_rows = added_up(axes, local, rows)
        else:
            at_rows = fitted.predict(dataset.x[np.ix_(rows, columns)])
        return {
            "predicted": with_nulls(probed),
            "local": np.ravel(local).tolist(),
            "fitted": with_nulls(at_rows.ravel()),
        }

    return task.each(asked)


def curves(dataset: Dataset, task: Task) -> list[Outcome]:
    """The result's `effects` and `interactions`.

    `Setup.options` has the blend's `local` and `fitted`, the `held_out` predictions of the same
    rows, the `labels`, and the `standings`: each a feature and the fields of its `Standing`.
    """
    options, rows = task.setup.options, checked_rows(dataset)
    standings = {feature: Standing(*own) for feature, *own in options["standings"]}
    local, fitted, held_out = (
        np.array(options[key], float).reshape(-1, dataset.y.shape[1])
        for key in ("local", "fitted", "held_out")
    )
    clusters = dataset.levels(options["labels"][0]) + 1 if options["labels"] else dataset.groups
    checked = Checked(fitted, held_out, clusters[rows])
    axes = _axes(dataset, subset_of(standings))
    found = described(dataset, axes, LocalEffects(*np.split(local, 2)), checked, standings)
    return [found for _ in task.candidates]


def likenesses(dataset: Dataset, task: Task) -> list[Outcome]:
    """The result's `stand_ins` and `spectra`. `Setup.options` has the `labels`."""
    labels = task.setup.options["labels"]
    return [
        {"stand_ins": stand_ins(dataset, subset, labels), "spectra": spectra(dataset)}
        for subset, _ in task.candidates
    ]


def _axes(dataset: Dataset, subset: Subset) -> list[Axis]:
    """Only the last subset's are cached: a dataset may be asked about any number of subsets."""
    known, axes = dataset.derived.get(Axis, (None, []))
    if known != subset:
        axes = axes_of(dataset, subset)
        dataset.derived[Axis] = subset, axes
    return list(axes)
