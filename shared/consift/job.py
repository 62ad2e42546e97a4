"""A job's whole computation, for any executor to drive."""

import time
from typing import Any, NamedTuple

import numpy as np

from consift.data.dataset import Dataset
from consift.models.lookup import model_for
from consift.results.record import KINDS, Record
from consift.selection.outer_folds import with_outer_folds
from consift.selection.select_job import SelectionPlan
from consift.selection.transforms import stated_transforms
from consift.spec.resolved import Resolved, ResolvedCompare, ResolvedSelect
from consift.study.comparison import ComparisonPlan
from consift.study.plan import Findings, Plan, fitted_arrays, provenance
from consift.study.scheduler import Scheduler


class Progress(NamedTuple):
    candidates: int
    fraction: float


def plan_for(dataset: Dataset, spec: Resolved) -> Plan[Any]:
    if isinstance(spec, ResolvedSelect):
        return SelectionPlan(dataset, with_outer_folds(dataset, spec))
    assert isinstance(spec, ResolvedCompare)
    transforms = stated_transforms(dataset, spec)
    models = [model.after(transforms) for model in spec.models]
    return ComparisonPlan(dataset, spec.model_copy(update={"models": models}))


class Study(Scheduler):
    """Takes a dataset and a spec as `prepare` returns them.

    Building one is cheap, and raises an InputError if the job cannot work. `take` and `advance`
    raise a JobError if it turns out that it cannot be finished.

        while not study.done:
            if task := study.take():
                study.deliver(task, evaluate(dataset, task))
        result = study.result()
    """

    def __init__(self, dataset: Dataset, spec: Resolved) -> None:
        self.dataset = dataset
        self.spec = with_outer_folds(dataset, spec)
        self.plan = plan_for(dataset, self.spec)
        for model in self.plan.models():
            model_for(model).check(model, dataset)
        super().__init__(self.plan.steps())
        self._started = time.monotonic()
        self._fraction = 0.0

    def progress(self) -> Progress:
        """The fraction never goes back."""
        self._fraction = 1.0 if self.done else max(self._fraction, min(self.plan.fraction(), 0.99))
        return Progress(self.candidates, self._fraction)

    def result(self, wall_seconds: float | None = None) -> Record:
        """`wall_seconds` replaces this object's age, for a job that outlived a restart."""
        findings: Findings = self.returned
        dataset = self.dataset
        measured = ~np.isnan(dataset.y[:, [b.start for b in dataset.class_blocks] or slice(None)])
        document = findings.document | {
            "dropped": [dropped._asdict() for dropped in dataset.dropped],
            "data": {
                "rows": len(dataset.y),
                "groups": dataset.n_groups,
                "features": len(dataset.features),
                "targets": list(dataset.targets),
                "coverage": dict(zip(dataset.targets, measured.mean(0).tolist(), strict=True)),
            },
            "warnings": [*dataset.warnings, *findings.warnings],
            "provenance": provenance(dataset, findings.members),
            "spec": self.spec.model_dump(mode="json"),
            "cost": {
                "candidates": self.candidates,
                "cpu_seconds": self.cpu_seconds,
                "wall_seconds": wall_seconds or time.monotonic() - self._started,
            },
        }
        return KINDS[self.spec.kind](
            document,
            dataset,
            findings.held_out,
            self.spec,
            findings.harder,
            fitted_arrays(findings.members),
        )
