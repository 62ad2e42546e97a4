"""The `select` job: the procedure on all rows, and again inside each outer fold."""

import math
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from consift.data.dataset import Dataset
from consift.data.splits import n_folds
from consift.data.subsets import Subset, as_masks
from consift.errors import InputError
from consift.evaluation.steps import Steps, together
from consift.models.lookup import model_for
from consift.models.spec import ModelSpec
from consift.searches import SEARCHES
from consift.searches.base import Effort, Run, Search
from consift.searches.method import Method
from consift.spec.resolved import ResolvedSelect
from consift.study.consensus import stability
from consift.study.estimate import estimate_for
from consift.study.plan import Findings, Plan, fit_size
from consift.study.procedure import Choice, Procedure
from consift.study.profiles import paper_outputs
from consift.study.splitting import inner_splits, outer_split

_SWEPT_SUBSETS = 30
_NODE_COLUMNS = 8  # the fixed cost of a node, in columns
_PARTIAL_FEATURES = 30
_PARTIAL_RUNS = 5


class SelectionPlan(Plan[ResolvedSelect]):
    def __init__(self, dataset: Dataset, spec: ResolvedSelect) -> None:
        super().__init__(dataset, spec)
        self._outer = outer = outer_split(spec)
        self._folds = [outer.only(fold) for fold in range(n_folds(dataset, outer))]
        n_groups = dataset.n_groups
        if spec.outer_folds and n_groups - math.ceil(n_groups / len(self._folds)) < 2:
            raise InputError(
                f"The table has {n_groups} independent groups of rows, too few to split again "
                "inside the outer folds. Add rows, or set `outer_folds` to 0.",
                "outer_folds",
            )
        self._described = False

    @cached_property
    def _whole(self) -> Procedure:
        return Procedure(self.dataset, self.spec)

    @cached_property
    def _inside_folds(self) -> list[Procedure]:
        folds = self._folds if self.spec.outer_folds else []
        return [Procedure(self.dataset, self.spec, fold) for fold in folds]

    def models(self) -> list[ModelSpec]:
        return [self.spec.final_model, *(method.model for method in self.spec.methods)]

    def expected_fits(self) -> float:
        spec, splits = self.spec, inner_splits(self.spec)
        fits = sum(self._effort(m).candidates * fit_size(m.model) for m in spec.methods)
        fits += _SWEPT_SUBSETS * fit_size(spec.final_model)
        procedures = 1 + (len(self._folds) if spec.outer_folds else 0)
        return fits * len(splits) * n_folds(self.dataset, splits[0]) * procedures

    def fraction(self) -> float:
        done = total = 0.0
        sweep = self._cost(
            Effort(_SWEPT_SUBSETS, len(self.dataset.features) / 8), self.spec.final_model
        )
        sweep *= self.spec.resampling.repeats
        costs = {id(m): self._cost(self._effort(m), m.model) for m in self.spec.methods}
        for procedure in (self._whole, *self._inside_folds):
            for run in procedure.runs:
                done += costs[id(run.method)] * run.fraction
                total += costs[id(run.method)]
            done, total = done + sweep * procedure.finished, total + sweep
        profiles = sweep * len(self._whole.selectors)
        return (done + profiles * self._described) / (total + profiles)

    def partial(self) -> dict[str, Any]:
        scores = self._whole.scores()
        best = np.argsort(-scores, kind="stable")[:_PARTIAL_FEATURES]
        names = [feature.name for feature in self.dataset.features]
        return {
            "metric": self.spec.metric,
            "features": [{"name": names[f], "score": float(scores[f])} for f in best if scores[f]],
            "runs": [
                self._describe_run(name, run)
                for name, runs in self._whole.selectors.items()
                for run in runs[:_PARTIAL_RUNS]
            ],
        }

    def steps(self) -> Steps[Findings]:
        dataset, spec = self.dataset, self.spec
        choice, *inside = yield from together(
            p.choose() for p in (self._whole, *self._inside_folds)
        )
        subsets = [own.subset for own in inside] or [choice.subset] * len(self._folds)
        estimate = yield from estimate_for(dataset, spec, self._outer, subsets)
        described = estimate.to_json() | self._describe_folds(subsets) if inside else None
        if described and not described["signal"]:
            choice = Choice(dataset.keep, None)
        outputs = yield from paper_outputs(self._whole, choice)
        self._described = True
        features = self._describe_features()
        chosen = set(dataset.names(choice.subset))
        document = {
            "selected": [feature["name"] for feature in features if feature["name"] in chosen],
            "features": features,
            "estimate": described,
            "stability": stability(self._masks(self._whole.runs)),
            "threshold": choice.threshold,
            **outputs,
            "runs": [
                self._describe_run(name, run)
                for name, runs in self._whole.selectors.items()
                for run in runs
            ],
        }
        return Findings(document, estimate.held_out(), self._warnings(choice.subset, described))

    def _effort(self, method: Method) -> Effort:
        n_free = len(self.dataset.features) - self.dataset.keep.bit_count()
        search: Search = SEARCHES[method.search]
        return search.effort(method, n_free)

    def _cost(self, effort: Effort, model: ModelSpec) -> float:
        return effort.candidates * (_NODE_COLUMNS + effort.columns) * fit_size(model)

    def _masks(self, runs: list[Run]) -> Any:
        return as_masks([run.selected for run in runs], len(self.dataset.features))

    def _describe_folds(self, subsets: list[Subset]) -> dict[str, Any]:
        """Unlike runs, the outer folds share no head start, so their agreement is the plainer."""
        return {
            "selections": [self.dataset.names(subset) for subset in subsets],
            "stability": stability(as_masks(subsets, len(self.dataset.features))),
        }

    def _describe_features(self) -> list[dict[str, Any]]:
        scores, by_selector = self._whole.scores(), self._whole.scores_by_selector()
        if not scores.any():
            scores = np.full(len(scores), 1 / len(scores))
        frequency = self._masks(self._whole.runs).mean(axis=0)
        return [
            {
                "name": self.dataset.features[f].name,
                "score": float(scores[f]),
                "frequency": float(frequency[f]),
                "same_as": list(self.dataset.features[f].same_as),
                "by_selector": {name: float(own[f]) for name, own in by_selector.items()},
            }
            for f in np.argsort(-scores, kind="stable")
        ]

    def _describe_run(self, selector: str, run: Run) -> dict[str, Any]:
        model = run.method.model
        return {
            "selector": selector,
            "search": run.method.search,
            "model": model.name,
            "trees": model.trees if model_for(model).has_budget else None,
            "selected": self.dataset.names(run.selected),
            "search_score": run.score(run.loss),
            "history": list(run.history),
        }

    def _warnings(self, selected: Subset, estimate: dict[str, Any] | None) -> list[str]:
        failures = sum((run.failures for run in self._whole.runs), Counter[str]())
        warnings = [
            f"{count} candidates could not be fitted and were left out: {cause}"
            for cause, count in failures.most_common(5)
        ]
        if not selected or (estimate and not estimate["signal"]):
            warnings.append(
                "Nothing predicts the targets clearly better than their mean, so no feature is "
                f"selected{' besides `keep`' if selected else ''}. A `compare` job shows whether "
                "another kind of model does."
            )
        elif estimate and not estimate["beats_mean"]:
            warnings.append(
                "The features carry a signal, but on held-out rows the selection's predictions "
                "are no better than the targets' mean. More independent rows are needed."
            )
        return warnings
