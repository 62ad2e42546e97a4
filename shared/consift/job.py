"""A job's whole computation, for any executor to drive."""

import time
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from consift.data.dataset import Dataset
from consift.models.lookup import model_for
from consift.results.record import KINDS, Record
from consift.results.saved import FORMAT_VERSION
from consift.selection.select_job import SelectionPlan
from consift.spec.resolved import Resolved, ResolvedCompare, ResolvedSelect
from consift.study.comparison import ComparisonPlan
from consift.study.plan import Findings, Plan
from consift.study.scheduler import Scheduler
from consift.version import engine_version

_LIBRARIES = ("consift", "numpy", "scipy", "scikit-learn")


class Progress(NamedTuple):
    candidates: int
    fraction: float
    eta_seconds: float | None


def plan_for(dataset: Dataset, spec: Resolved) -> Plan[Any]:
    if isinstance(spec, ResolvedSelect):
        return SelectionPlan(dataset, spec)
    assert isinstance(spec, ResolvedCompare)
    return ComparisonPlan(dataset, spec)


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
        self.spec = spec
        self.plan = plan_for(dataset, spec)
        for model in self.plan.models():
            model_for(model).check(model, dataset)
        super().__init__(self.plan.steps())
        self._started = time.monotonic()
        self.paused_seconds = 0.0
        """Time in which nothing could be scored. The ETA leaves it out."""
        self._fraction = 0.0
        self._first_look: tuple[float, float] | None = None

    def progress(self) -> Progress:
        """The fraction never goes back. The ETA extends the pace since the first look."""
        now = time.monotonic() - self.paused_seconds
        self._fraction = 1.0 if self.done else max(self._fraction, min(self.plan.fraction(), 0.99))
        if self._first_look is None and self.candidates:
            self._first_look = now, self._fraction
        since, fraction_then = self._first_look or (now, self._fraction)
        gained = self._fraction - fraction_then
        eta = (now - since) * (1 - self._fraction) / gained if gained > 0.005 else None
        return Progress(self.candidates, self._fraction, 0.0 if self.done else eta)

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
            "provenance": {
                "format": FORMAT_VERSION,
                "table_hash": dataset.digest,
                "engine": engine_version(),
                "versions": {name: version(name) for name in _LIBRARIES},
                "probes": findings.probes,
            },
            "spec": self.spec.model_dump(mode="json"),
            "cost": {
                "candidates": self.candidates,
                "cpu_seconds": self.cpu_seconds,
                "wall_seconds": wall_seconds or time.monotonic() - self._started,
            },
        }
        return KINDS[self.spec.kind](
            document, dataset, findings.held_out, self.spec, findings.harder
        )
