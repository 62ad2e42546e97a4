"""The outputs that explain a final model. A task's candidate holds the features in question."""

import numpy as np

from consift.data.dataset import Dataset
from consift.data.subsets import Subset, subset_of
from consift.effects.axes import Axis, axes_of
from consift.effects.correction import Errors
from consift.effects.describing import described
from consift.effects.likeness import spectra, stand_ins
from consift.effects.local import LocalEffects, local_effects
from consift.errors import JobError
from consift.evaluation.final import fit_final, probe
from consift.evaluation.tasks import Outcome, Task
from consift.foundation.arrays import with_nulls
from consift.models.base import Candidate, Failure


def probes_and_steps(dataset: Dataset, task: Task) -> list[Outcome]:
    """One fit gives a member's probe, and its local effects for `Setup.options["features"]`."""
    axes = _axes(dataset, subset_of(task.setup.options["features"]))

    def asked(candidate: Candidate) -> Outcome:
        try:
            fitted = fit_final(dataset, task.setup, candidate)
            probed = with_nulls(probe(dataset, fitted, candidate))
            columns = dataset.columns_of(candidate.subset)
            local = local_effects(dataset, axes, columns, fitted.predict)
        except JobError as error:
            return Failure(str(error))
        return {"predicted": probed, "local": np.ravel(local).tolist()}

    return [asked(candidate) for candidate in task.candidates]


def curves(dataset: Dataset, task: Task) -> list[Outcome]:
    """The result's `effects` and `interactions`.

    `Setup.options` has the blend's `local` effects; its features in `order`, and which are `labels`
    or `confirmed`; and for some held-out `rows` what was `predicted` and in which `folds`.
    `lacking` lists for each fold the features that its predictions say nothing about.
    """
    options = task.setup.options
    order, labels, rows = options["order"], options["labels"], np.array(options["rows"], int)
    axes, lacking = _axes(dataset, subset_of(order)), list(map(set, options["lacking"]))
    used = np.array([[axis.feature not in own for own in lacking] for axis in axes])
    clusters = dataset.levels(labels[0]) + 1 if labels else dataset.groups
    left = dataset.y[rows] - np.array(options["predicted"], float)
    errors = Errors(rows, left, clusters[rows], used[:, options["folds"]])
    local = LocalEffects(*np.array(options["local"]).reshape(2, -1, dataset.y.shape[1]))
    found = described(dataset, axes, local, errors, order, labels, options["confirmed"])
    return [found for _ in task.candidates]


def likenesses(dataset: Dataset, task: Task) -> list[Outcome]:
    """The result's `stand_ins` and `spectra`. `Setup.options` has the `labels`."""
    labels = task.setup.options["labels"]
    return [
        {"stand_ins": stand_ins(dataset, subset, labels), "spectra": spectra(dataset)}
        for subset, _ in task.candidates
    ]


def _axes(dataset: Dataset, subset: Subset) -> list[Axis]:
    """Only the last are kept, since a dataset may be asked about any number of subsets."""
    known, axes = dataset.derived.get(Axis, (None, []))
    if known != subset:
        axes = axes_of(dataset, subset)
        dataset.derived[Axis] = subset, axes
    return list(axes)
