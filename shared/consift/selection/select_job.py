"""The `select` job: the procedure on all rows, and again inside each outer fold."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from consift.arrays import Mask, coarse
from consift.data.dataset import Dataset
from consift.data.splits import Split, each_fold, n_folds
from consift.data.subsets import Subset, as_masks
from consift.errors import InputError
from consift.inspection.explaining import effects_of, probed_with_effects
from consift.models.lookup import model_for
from consift.models.spec import ModelSpec
from consift.searches import SEARCHES
from consift.searches.base import Run
from consift.selection.blending import Blending
from consift.selection.consensus import stability
from consift.selection.front import front_of
from consift.selection.procedure import Procedure
from consift.selection.profiles import paper_outputs
from consift.selection.thresholding import Thresholding
from consift.spec import presets
from consift.spec.resolved import ResolvedSelect
from consift.study.choice import Choice
from consift.study.estimate import Estimate, estimate_for
from consift.study.harder import Harder, harder_estimates
from consift.study.plan import Findings, Plan
from consift.study.splitting import can_split_again, check_splits, outer_split
from consift.study.steps import Steps, together

_SMALLER_FOLDS = 20
# With more groups than these, a blend's estimate gains little from so many smaller folds.
_SMALLER_FOLDS_OF_A_BLEND = ((2000, 5), (200, 10), (0, _SMALLER_FOLDS))
_SHARE_AFTER_CHOOSING = 0.15
_PARTIAL_FEATURES = 30
_PARTIAL_RUNS = 5


class SelectionPlan(Plan[ResolvedSelect]):
    def __init__(self, dataset: Dataset, spec: ResolvedSelect) -> None:
        super().__init__(dataset, spec)
        check_splits(dataset, spec)
        for method in spec.methods:  # this refuses a search of absurd size
            SEARCHES[method.search].effort(method, (dataset.everything & ~dataset.keep).bit_count())
        self._outer = outer_split(spec)
        if spec.outer_folds and not can_split_again(dataset, self._outer):
            what = "times" if spec.order else "independent groups of rows"
            count = len(set(dataset.timeline.ranks)) if spec.order and dataset.timeline else None
            raise InputError(
                f"The table has {count or dataset.n_groups} {what}, too few to split again "
                "inside the outer folds. Add rows, or set `outer_folds` to 0.",
                "outer_folds",
            )
        self._kind = Blending if spec.blends else Thresholding

    @cached_property
    def _whole(self) -> Procedure:
        return self._kind(self.dataset, self.spec)

    @cached_property
    def _inside_folds(self) -> list[Procedure]:
        return self._inside(self._outer) if self.spec.outer_folds else []

    def models(self) -> list[ModelSpec]:
        final = self.spec.final_model
        finals = presets.blend_models() if final == "auto" else [final]
        return [*finals, *(method.model for method in self.spec.methods)]

    def expected_fits(self) -> float:
        folds = n_folds(self.dataset, self._outer) if self.spec.outer_folds else 0
        return self._whole.expected_fits() * (1 + folds)

    def fraction(self) -> float:
        done = [procedure.fraction() for procedure in (self._whole, *self._inside_folds)]
        return (1 - _SHARE_AFTER_CHOOSING) * sum(done) / len(done)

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
        whole = self._whole
        choice, *inside = yield from together(p.choose() for p in (whole, *self._inside_folds))
        assert whole.screened
        parts: list[Steps[Any]] = [
            self._estimate(choice, inside),
            paper_outputs(whole, choice),
            probed_with_effects(self.spec, choice),
            front_of(whole, choice),
        ]
        (estimate, harder), outputs, probed, front = yield from together(parts)
        held_out, ranking = estimate.held_out(), self._ranking()
        order = [feature for feature in ranking if choice.subset >> feature & 1]
        labels, confirmed = whole.screened.labels, whole.screened.confirmed
        effects = yield from effects_of(
            self.dataset, self.spec, order, probed, held_out, labels, confirmed
        )
        described = None
        if inside:
            described = estimate.to_json() | self._describe_folds([own.subset for own in inside])
            described |= {"signal": whole.screened.signal, "harder": harder.described}
        document = {
            "selected": [self.dataset.features[feature].name for feature in order],
            "features": self._describe_features(ranking),
            "signal": whole.screened.signal,
            "model": choice.to_json(self.dataset),
            "estimate": described,
            "stability": stability(self._selections()),
            "threshold": choice.threshold,
            **effects,
            "front": front,
            **outputs,
            "runs": self._describe_runs(),
        }
        warnings = self._warnings(choice.subset, described)
        return Findings(document, held_out, warnings, probed.probes, harder.held_out)

    def _inside(self, outer: Split) -> list[Procedure]:
        return [self._kind(self.dataset, self.spec, f) for f in each_fold(self.dataset, outer)]

    def _estimate(self, choice: Choice, inside: list[Choice]) -> Steps[tuple[Estimate, Harder]]:
        dataset, spec, screened = self.dataset, self.spec, self._whole.screened
        if not inside:
            same = [choice] * n_folds(dataset, self._outer)
            return (yield from estimate_for(dataset, spec, self._outer, same)), Harder([], {})
        by_size = (folds for n, folds in _SMALLER_FOLDS_OF_A_BLEND if dataset.n_groups > n)
        smaller = next(by_size) if spec.blends else _SMALLER_FOLDS
        usual = yield from estimate_for(dataset, spec, self._outer, inside, smaller, True)

        def estimate_on(split: Split) -> Steps[Estimate]:
            choices = yield from together(procedure.choose() for procedure in self._inside(split))
            return (yield from estimate_for(dataset, spec, split, choices))

        assert screened
        harder = yield from harder_estimates(dataset, spec, usual, screened.labels, estimate_on)
        return usual, harder

    def _selections(self) -> Mask:
        """A run whose split could not be scored says nothing for or against a feature."""
        scored = [run.selected for run in self._whole.runs if run.was_scored]
        return as_masks(scored, len(self.dataset.features))

    def _describe_folds(self, subsets: list[Subset]) -> dict[str, Any]:
        """Unlike runs, the outer folds share no head start, so their agreement is the plainer."""
        return {
            "selections": [self.dataset.names(subset) for subset in subsets],
            "stability": stability(as_masks(subsets, len(self.dataset.features))),
        }

    def _ranking(self) -> list[int]:
        scores, screened = self._whole.scores(), self._whole.screened
        assert screened
        ties = coarse(np.array(screened.p_values)) if self.spec.blends else np.zeros(len(scores))
        ranking: list[int] = np.lexsort((ties, -scores)).tolist()
        return ranking

    def _describe_features(self, ranking: list[int]) -> list[dict[str, Any]]:
        scores, by_selector = self._whole.scores(), self._whole.scores_by_selector()
        screened, selections = self._whole.screened, self._selections()
        assert screened
        if not scores.any():
            scores = np.full(len(scores), 1 / len(scores))
        frequency = selections.sum(axis=0) / max(len(selections), 1)
        return [
            {
                "name": self.dataset.features[f].name,
                "score": float(scores[f]),
                "p_value": screened.p_values[f],
                "confirmed": f in screened.confirmed,
                "label": f in screened.labels,
                "frequency": float(frequency[f]),
                "same_as": list(self.dataset.features[f].same_as),
                "by_selector": {name: float(own[f]) for name, own in by_selector.items()},
            }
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

    def _warnings(self, selected: Subset, estimate: dict[str, Any] | None) -> list[str]:
        failures = sum((run.failures for run in self._whole.runs), Counter[str]())
        warnings = [
            f"{count} candidates could not be fitted and were left out: {cause}"
            for cause, count in failures.most_common(5)
        ]
        assert self._whole.screened
        if not selected or (selected == self.dataset.keep and not self._whole.screened.signal):
            advice = "A `compare` job shows whether another kind of model does."
            warnings.append(
                "Nothing predicts the targets clearly better than their mean, so no feature is "
                f"selected{' besides `keep`' if selected else ''}. "
                + ("A weak effect needs more independent rows." if self.spec.blends else advice)
            )
        elif estimate and not estimate["beats_mean"]:
            warnings.append(
                "The features carry a signal, but on held-out rows the selection's predictions "
                "are no better than the targets' mean. More independent rows are needed."
            )
        return warnings
