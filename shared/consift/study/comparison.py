"""The `compare` job: every model with every link, on all features and the same folds."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from consift.data.dataset import Dataset
from consift.data.splits import Split, n_folds
from consift.errors import JobError
from consift.evaluation.steps import Steps, outcomes, together
from consift.evaluation.tasks import Setup
from consift.foundation.arrays import Floats
from consift.models.base import Candidate, Failure
from consift.models.lookup import learner_for
from consift.models.refitting import Learner
from consift.models.spec import ModelSpec
from consift.spec.resolved import ResolvedCompare
from consift.study.comparison_tables import Entry, Pooled, Row, findings
from consift.study.plan import Findings, Plan, fit_size
from consift.study.splitting import inner_splits

_TASK_SECONDS = 0.2


class ComparisonPlan(Plan[ResolvedCompare]):
    def __init__(self, dataset: Dataset, spec: ResolvedCompare) -> None:
        super().__init__(dataset, spec)
        self._models = [m for at, m in enumerate(spec.models) if m not in spec.models[:at]]
        self._splits = inner_splits(spec)
        self._n_folds = sum(n_folds(dataset, split) for split in self._splits)
        self._done = 0.0

    def models(self) -> list[ModelSpec]:
        return self._models

    def expected_fits(self) -> float:
        fits = sum(self._fits_per_fold(model) * fit_size(model) for model in self._models)
        return self._n_folds * fits

    def fraction(self) -> float:
        return self._done / (self._n_folds * sum(map(self._fold_seconds, self._models)))

    def steps(self) -> Steps[Findings]:
        labelled = zip(self._models, _labels(self._models), strict=True)
        compared = yield from together(self._compare(model, label) for model, label in labelled)
        rows = [row for _, rows_of_model in compared for row in rows_of_model]
        return findings(self.dataset, self.spec, compared[0][0], rows)

    def _entries(self, model: ModelSpec, label: str = "") -> list[Entry]:
        """A model that names its own link is compared with that link alone."""
        links: Sequence[str] = self.spec.links if model.link == "none" else [model.link]
        if len(self.dataset.targets) == 1:
            links = ["none"]
        return [
            Entry(
                label,
                self.spec.models.index(model),
                model.model_copy(update={"link": link}),
                previous,
            )
            for link in dict.fromkeys(links)
            for previous in ([None] if link == "none" else ["predicted", "measured"])
        ]

    def _compare(self, model: ModelSpec, label: str) -> Steps[tuple[Pooled, list[Row]]]:
        entries = self._entries(model, label)
        chains = [[entry.model.link, entry.previous == "measured"] for entry in entries]
        size = max(1, int(_TASK_SECONDS / self._fold_seconds(model)))
        parts = yield from together(
            self._predict(model, chains, split.only(start, min(start + size, total)))
            for split in self._splits
            for total in [n_folds(self.dataset, split)]
            for start in range(0, total, size)
        )
        rows_of_folds = [rows for part in parts for rows in part["rows"]]
        pooled = Pooled(
            rows=np.concatenate(rows_of_folds),
            folds=np.repeat(np.arange(len(rows_of_folds)), list(map(len, rows_of_folds))),
            naive=_joined([part["naive"] for part in parts]),
        )
        converged = all(part["converged"] for part in parts)
        return pooled, [
            Row(entry, _or_failure([part["chains"][at] for part in parts]), converged)
            for at, entry in enumerate(entries)
        ]

    def _predict(self, model: ModelSpec, chains: list[Any], split: Split) -> Steps[dict[str, Any]]:
        spec, options = self.spec, {"chains": chains}
        setup = Setup(split, model, spec.metric, spec.seed, spec.f2_cutoff, "links", options)
        [found] = yield from outcomes(setup, [Candidate(self.dataset.everything, model.trees)])
        if isinstance(found, Failure):
            raise JobError(f"{model.name} could not be evaluated: {found.cause}")
        assert isinstance(found, dict)
        self._done += len(found["rows"]) * self._fold_seconds(model)
        return found

    def _fits_per_fold(self, model: ModelSpec) -> int:
        links = {entry.model.link for entry in self._entries(model)}
        return 1 + (len(self.dataset.targets) - 1) * len(links)

    def _fold_seconds(self, model: ModelSpec) -> float:
        """A guess from sizes alone, so that a replay asks for the same tasks."""
        learner = learner_for(model)
        cost = learner.relative_cost if isinstance(learner, Learner) else 2 * fit_size(model)
        return self._fits_per_fold(model) * cost * (5e-4 + 3e-8 * self.dataset.x.size)


def _labels(models: list[ModelSpec]) -> list[str]:
    """Return each model's name, with its settings where another model has the same name."""
    names = Counter(model.name for model in models)
    labels: list[str] = []
    for model in models:
        settings = model.model_dump(exclude_defaults=True, exclude={"name", "params"})
        said = ", ".join(f"{key}={value}" for key, value in (settings | model.params).items())
        label = f"{model.name} ({said})" if said and names[model.name] > 1 else model.name
        labels.append(f"{label} #{len(labels) + 1}" if label in labels else label)
    return labels


def _or_failure(parts: list[Any]) -> Floats | Failure:
    """A model that fails on one fold fails, rather than being judged on the others."""
    causes = [part for part in parts if isinstance(part, str)]
    return Failure(causes[0]) if causes else _joined(parts)


def _joined(parts: list[Any]) -> Floats:
    return np.concatenate([np.array(part, float) for part in parts], axis=1)
