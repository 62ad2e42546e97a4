"""The first paper's procedure: runs vote, and the final model finds the best threshold."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from consift.arrays import quantised
from consift.data.dataset import Dataset
from consift.data.splits import Split, n_folds
from consift.data.subsets import members, ranked, size_besides, subset_of
from consift.models.spec import ModelSpec
from consift.searches import SEARCHES
from consift.searches.base import Effort, Run
from consift.selection.procedure import Procedure, search, selector_names
from consift.selection.screening.screen import screened
from consift.selection.sweep import THRESHOLDS, smallest_within, subsets_by_threshold
from consift.selection.transforms import stated_transforms
from consift.spec.method import Method
from consift.spec.resolved import ResolvedSelect
from consift.study.choice import Choice
from consift.study.plan import fit_size
from consift.study.splitting import inner_splits, setup_for
from consift.study.steps import Steps, together

_TOLERANCE = 0.01
"""Additions to a head start were chosen on the rows that score them, so they must gain this."""

# For the progress bar: a sweep's distinct subsets, and the share of columns that they do not share.
_SWEPT_SUBSETS, _UNSHARED_SHARE = 30, 1 / 8
_NODE_COLUMNS = 8  # the fixed cost of a node, in columns


class Thresholding(Procedure):
    def __init__(self, dataset: Dataset, spec: ResolvedSelect, within: Split | None = None) -> None:
        super().__init__(dataset, spec, within)
        assert isinstance(spec.final_model, ModelSpec)
        self._transforms = stated_transforms(dataset, spec)
        self._splits = inner_splits(spec, within)
        self._model = spec.final_model.after(self._transforms)
        self.sweep_setups = [setup_for(spec, split, self._model) for split in self._splits]
        for name, method in zip(selector_names(spec.methods), spec.methods, strict=True):
            model = method.model.after(self._transforms)
            limited = method.at_most(spec.max_features)
            for split in self._splits:
                run = Run.of(dataset, limited, setup_for(spec, split, model), spec.racing)
                self.selectors[name].append(run)
        self._costs = [_cost(self._effort(run.method), run.method.model) for run in self.runs]
        self._finished = False

    def choose(self) -> Steps[Choice]:
        dataset, spec = self.dataset, self.spec
        parts: list[Steps[Any]] = [
            screened(dataset, spec, self.within, self._transforms, dataset.keep),
            self._best_threshold(),
        ]
        self.screening, best = yield from together(parts)
        choice: Choice = best
        assert self.screening
        if (
            not choice.subset
            and (confirmed := self.screening["confirmed"])
            and spec.preset != "paper"
        ):
            # Runs that overfit can outvote a plain effect, so that no threshold isolates it.
            choices = [choice, choice.on(dataset, subset_of(confirmed[: spec.feature_limit]))]
            sweep = yield from self.validate([each.subset for each in choices])
            choice = choices[smallest_within(sweep, self.metric)]
        if not self._may_select():
            choice = choice.on(dataset, dataset.keep)
        self.choice = choice
        return choice

    def short_lists(self, sizes: Sequence[int]) -> Steps[list[Choice]]:
        """The consensus nominates its top, and the runs what most of them found best."""
        keep, top = self.dataset.keep, ranked(self.runs[0].free, quantised(self.scores()))

        def best_of_size(size: int) -> Steps[Choice]:
            bests = (run.best_by_size.get(size + keep.bit_count()) for run in self.runs)
            commonest = Counter(best[1] for best in bests if best).most_common(1)
            subsets = sorted({keep | subset_of(top[:size]), *dict(commonest)})
            if len(subsets) > 1:
                subsets = [
                    subsets[smallest_within((yield from self.validate(subsets)), self.metric)]
                ]
            return Choice.of(self._model, subsets[0])

        return together(best_of_size(size * self._may_select()) for size in sizes)

    def _may_select(self) -> bool:
        """The paper's own protocol has no test against chance."""
        assert self.screening
        return self.screening["signal"] or (
            self.spec.preset == "paper" and not self.spec.outer_folds
        )

    def fraction(self) -> float:
        unshared = _UNSHARED_SHARE * len(self.dataset.features)
        effort = Effort(_SWEPT_SUBSETS * len(self._splits), unshared)
        costs = [(cost, run.fraction) for cost, run in zip(self._costs, self.runs, strict=True)]
        costs.append((_cost(effort, self._model), self._finished))
        return sum(cost * done for cost, done in costs) / sum(cost for cost, _ in costs)

    def expected_fits(self) -> float:
        fits = sum(self._effort(m).candidates * fit_size(m.model) for m in self.spec.methods)
        fits += _SWEPT_SUBSETS * fit_size(self._model)
        return fits * len(self._splits) * n_folds(self.dataset, self._splits[0])

    def _effort(self, method: Method) -> Effort:
        n_free = size_besides(self.dataset.everything, self.dataset.keep)
        effort: Effort = SEARCHES[method.search].effort(
            method.at_most(self.spec.max_features), n_free
        )
        return effort

    def _best_threshold(self) -> Steps[Choice]:
        """A run with a head start begins from what the others alone would have chosen."""
        choice = Choice.of(self._model, self.dataset.keep)
        tolerance = _TOLERANCE * any(method.start == "consensus" for method in self.spec.methods)
        for start in ("empty", "consensus"):
            if runs := [run for run in self.runs if run.method.start == start]:
                best = ranked(members(choice.subset & ~self.dataset.keep), self.scores())
                for run in runs:
                    run.start = subset_of(best[: run.limit])
                yield from together(map(search, runs))
                choices = [*self._choices(), Choice.of(self._model, self.dataset.keep)]
                sweep = yield from self.validate([each.subset for each in choices])
                choice = choices[smallest_within(sweep, self.metric, tolerance)]
        self._finished = True
        return choice

    def _choices(self) -> list[Choice]:
        """The thresholds with no more features than any run may have."""
        keep, scores, limit = self.dataset.keep, self.scores(), max(run.limit for run in self.runs)
        by_threshold = zip(subsets_by_threshold(scores, keep), THRESHOLDS, strict=True)
        allowed = [(s, t) for s, t in by_threshold if size_besides(s, keep) <= limit]
        top = ranked(self.runs[0].free, scores)[:limit]  # a tie at the top is cut by name
        return [Choice.of(self._model, *each) for each in allowed or [(subset_of(top) | keep, 1.0)]]


def _cost(effort: Effort, model: ModelSpec) -> float:
    return effort.candidates * (_NODE_COLUMNS + effort.columns) * fit_size(model)
