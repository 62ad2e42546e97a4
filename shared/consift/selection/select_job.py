"""The `select` job: the procedure on all rows, and again inside each outer fold."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from consift.arrays import Mask, quantised
from consift.data.dataset import Dataset
from consift.data.splits import Split, each_fold, n_folds
from consift.data.subsets import Subset, as_masks, has, size_besides
from consift.errors import InputError
from consift.inspection.surfaces import is_small_experiment
from consift.models.lookup import model_for
from consift.models.spec import ModelSpec
from consift.results.parts import FeatureScore
from consift.searches import SEARCHES
from consift.searches.base import Run
from consift.selection.consensus import stability
from consift.selection.explaining import explain, fitted_members
from consift.selection.front import front_of, scored_short_lists
from consift.selection.outer_folds import n_refit_folds, outer_folds_of
from consift.selection.procedure import Procedure
from consift.selection.profiles import paper_outputs
from consift.selection.stack_weights import models_to_stack
from consift.selection.stacking import Stacking
from consift.selection.thresholding import Thresholding
from consift.selection.transforms import stated_transforms
from consift.spec.resolved import ResolvedSelect
from consift.study.estimate import Estimate, estimate_for
from consift.study.harder import Harder, foreseen_estimates, grouping_estimates, harder_estimates
from consift.study.plan import Findings, Plan
from consift.study.splitting import can_split_again, check_splits, outer_split
from consift.study.steps import Steps, Tally, together

_PARTIAL_FEATURES = 30
_PARTIAL_RUNS = 5


class SelectionPlan(Plan[ResolvedSelect]):
    def __init__(self, dataset: Dataset, spec: ResolvedSelect) -> None:
        super().__init__(dataset, spec)
        check_splits(dataset, spec)
        stated_transforms(dataset, spec)  # this refuses preprocessing without a spectrum
        n_free = size_besides(dataset.everything, dataset.keep)
        for method in spec.methods:  # this refuses a search of absurd size
            SEARCHES[method.search].effort(method.at_most(spec.max_features), n_free)
        self._outer = outer_split(spec)
        if spec.outer_folds and not can_split_again(dataset, self._outer):
            what = "times" if spec.order else "independent groups of rows"
            count = len(set(dataset.timeline.ranks)) if spec.order and dataset.timeline else None
            raise InputError(
                f"The table has {count or dataset.n_groups} {what}, too few to split again "
                "inside the outer folds. Add rows, or set `outer_folds` to 0.",
                "outer_folds",
            )
        self._n_outer = n_folds(dataset, self._outer) if spec.outer_folds else 0
        self._begun: list[Procedure] = []
        self._afterwards = Tally()

    @cached_property
    def _whole(self) -> Procedure:
        return self._procedure(None)

    def models(self) -> list[ModelSpec]:
        return [*models_to_stack(self.dataset, self.spec), *(m.model for m in self.spec.methods)]

    def expected_fits(self) -> float:
        return self._whole.expected_fits() * (1 + self._n_outer)

    def fraction(self) -> float:
        """Each run of the procedure counts as 1, and so does each fold of a harder estimate."""
        afterwards = (0.2 if self.spec.procedure == "stacking" else 0.05) * (1 + self._n_outer)
        done = sum(p.fraction() for p in self._begun) + afterwards * self._afterwards.fraction
        return done / (max(1 + self._n_outer, len(self._begun)) + afterwards)

    def partial(self) -> dict[str, Any]:
        scores = self._whole.scores()
        best = np.argsort(-scores, kind="stable")[:_PARTIAL_FEATURES]
        names = [feature.name for feature in self.dataset.features]
        return {
            "metric": self.spec.metric,
            "features": [{"name": names[f], "score": float(scores[f])} for f in best if scores[f]],
            "runs": self._describe_runs(_PARTIAL_RUNS),
        }

    def steps(self) -> Steps[Findings]:
        dataset, spec, whole = self.dataset, self.spec, self._whole
        if is_small := is_small_experiment(dataset):  # its screening says what one run is
            yield from whole.choose()
        outer = outer_folds_of(dataset, spec, whole.screening)
        inside = self._inside(outer) if spec.outer_folds else []
        parts: list[Steps[Any]] = [p.choose() for p in [whole, *inside][is_small:]]
        parts += [foreseen_estimates(dataset, spec, self._estimate_on)] if inside else []
        chosen_and_foreseen = yield from together(parts)
        assert whole.screening
        screening, chosen = whole.screening, [p.choice for p in inside]
        choices = chosen or [whole.choice] * n_folds(dataset, outer)
        refits = n_refit_folds(dataset, spec) if inside else 0
        parts = [
            estimate_for(dataset, spec, outer, choices, refits, with_all_features=bool(inside)),
            scored_short_lists(whole, inside, outer),
            fitted_members(spec, whole.choice),
            self._outputs(),
        ]
        if inside:
            parts.append(grouping_estimates(dataset, spec, self._estimate_on, whole.choice))
        estimate, short_lists, fits, outputs, *of_grouping = yield from self._afterwards.of(
            together(parts)
        )
        choice, ranking, held_out = whole.choice, self._ranking(), estimate.held_out()
        order = [feature for feature in ranking if has(choice.subset, feature)]
        explained = yield from explain(dataset, spec, choice, order, fits, estimate, screening)
        described, harder = None, Harder([], {})
        if inside:
            harder = yield from harder_estimates(
                dataset, spec, estimate, self._estimate_on, chosen_and_foreseen[-1] | of_grouping[0]
            )
            described = estimate.to_json() | self._describe_folds([each.subset for each in chosen])
            if described["beats_mean"] and not choice.subset:  # only the folds found a signal
                described |= {"selected": described["no_features"], "beats_mean": False}
            described |= {"signal": screening["signal"], "harder": harder.described}
        document = {
            "selected": [dataset.features[feature].name for feature in order],
            "features": self._describe_features(ranking),
            "signal": screening["signal"],
            "model": choice.to_json(dataset),
            "transforms": choice.transforms_to_json(dataset),
            "estimate": described,
            "stability": stability(self._selections()),
            "threshold": choice.threshold,
            **explained,
            "front": front_of(whole, short_lists, estimate),
            **outputs,
            "runs": self._describe_runs(),
        }
        members = [fit and fit["stored"] for fit in fits]
        return Findings(document, held_out, self._warnings(described), members, harder.held_out)

    def _procedure(self, within: Split | None) -> Procedure:
        kind = Stacking if self.spec.procedure == "stacking" else Thresholding
        self._begun.append(kind(self.dataset, self.spec, within))
        return self._begun[-1]

    def _inside(self, outer: Split) -> list[Procedure]:
        return list(map(self._procedure, each_fold(self.dataset, outer)))

    def _estimate_on(self, outer: Split) -> Steps[Estimate]:
        choices = yield from together(procedure.choose() for procedure in self._inside(outer))
        return (yield from estimate_for(self.dataset, self.spec, outer, choices))

    def _outputs(self) -> Steps[dict[str, Any]]:
        yield from self._whole.describe()
        return (yield from paper_outputs(self._whole, self._whole.choice))

    def _selections(self) -> Mask:
        """A run whose split could not be scored says nothing for or against a feature."""
        scored = [run.selected for run in self._whole.runs if run.was_scored]
        return as_masks(scored, len(self.dataset.features))

    def _describe_folds(self, subsets: list[Subset]) -> dict[str, Any]:
        return {
            "selections": [self.dataset.names(subset) for subset in subsets],
            "stability": stability(as_masks(subsets, len(self.dataset.features))),
        }

    def _ranking(self) -> list[int]:
        scores, screening = self._whole.scores(), self._whole.screening
        assert screening
        ties = quantised(np.array(screening["p_values"])) * (self.spec.procedure == "stacking")
        ranking: list[int] = np.lexsort((ties, -scores)).tolist()
        return ranking

    def _describe_features(self, ranking: list[int]) -> list[FeatureScore]:
        scores, by_selector = self._whole.scores(), self._whole.scores_by_selector()
        screening, selections = self._whole.screening, self._selections()
        assert screening
        if not scores.any():
            scores = np.full(len(scores), 1 / len(scores))
        frequency = selections.sum(axis=0) / max(len(selections), 1)
        return [
            FeatureScore(
                name=self.dataset.features[f].name,
                score=float(scores[f]),
                p_value=screening["p_values"][f],
                p_adjusted=screening["p_adjusted"][f],
                confirmed=f in screening["confirmed"],
                label=f in screening["labels"],
                frequency=float(frequency[f]),
                same_as=list(self.dataset.features[f].same_as),
                by_selector={name: float(votes[f]) for name, votes in by_selector.items()},
            )
            for f in ranking
        ]

    def _describe_runs(self, most: int | None = None) -> list[dict[str, Any]]:
        selectors = self._whole.selectors.items()
        return [self._describe_run(name, run) for name, runs in selectors for run in runs[:most]]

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

    def _warnings(self, estimate: dict[str, Any] | None) -> list[str]:
        failures = sum((run.failures for run in self._whole.runs), Counter[str]())
        warnings = [
            f"{count} candidates could not be fitted and were left out: {cause}"
            for cause, count in failures.most_common(5)
        ]
        assert self._whole.screening
        selected, stacks = self._whole.choice.subset, self.spec.procedure == "stacking"
        if not selected and self._whole.screening["signal"]:
            warnings.append(
                "The features carry a signal, but no subset of them predicts better than the "
                "targets' mean with this model. Try the default job, or add independent rows."
            )
        elif not selected or (
            selected == self.dataset.keep and not self._whole.screening["signal"]
        ):
            advice = "A `compare` job shows whether another kind of model does."
            warnings.append(
                "Nothing predicts the targets clearly better than their mean, so no feature is "
                f"selected{' besides `keep`' if selected else ''}. "
                + ("A weak effect needs more independent rows." if stacks else advice)
            )
        elif estimate and not estimate["beats_mean"]:
            warnings.append(
                "The features carry a signal, but on held-out rows the selection's predictions "
                "are no better than the targets' mean. More independent rows are needed."
            )
        return warnings
