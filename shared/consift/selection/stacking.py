"""The default procedure: transform, screen, rank, choose a size, and stack.

Each validation fold ranks the features anew, on its own training rows. Its held-out rows then
choose how many to keep, and weigh the models (stacked regressions, Breiman 1996).
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from consift.arrays import Floats, quantised
from consift.data.dataset import Dataset
from consift.data.splits import Split, each_fold, scored_in, visible_rows
from consift.data.subsets import Subset, members, ranked, size_besides
from consift.errors import JobError
from consift.inspection.surfaces import is_small_experiment
from consift.models.spec import ModelSpec
from consift.searches.base import Run, UnscorableSplitError
from consift.selection.procedure import Procedure, selector_names
from consift.selection.ranking import Ranking, ranking_of
from consift.selection.screening.outcome import Screening
from consift.selection.stack_weights import VALIDATED_TREES, Option, models_to_stack, stacked
from consift.selection.transforms import Transforms, chosen_transforms
from consift.spec import presets
from consift.spec.resampling import Resampling
from consift.spec.resolved import ResolvedSelect
from consift.study.choice import Choice, Member
from consift.study.outputs import FeatureImportances
from consift.study.splitting import (
    can_split_again,
    inner_splits,
    remaining_parts,
    sample_of,
    setup_for,
)
from consift.study.steps import Steps, Tally, ask_about, together

_SIZE_RATIO = 4
"""The sizes to try are the confirmed features with 0, 4, 16 ... further ones, and with all."""
_ENOUGH_GROUPS = 300
"""Validation stops once it has held out so many."""
_SAMPLED_ROWS, _MOST_WORK = (3000, 20_000), 10_000_000
"""The least and most rows to choose on, and between those their rows x columns x outputs."""


class Stacking(Procedure):
    def __init__(self, dataset: Dataset, spec: ResolvedSelect, within: Split | None = None) -> None:
        super().__init__(dataset, spec, within)
        self._rows = _sample_to_choose_on(dataset, spec, within)
        self._splits = _validation_folds(dataset, spec, self._rows)
        self._ranking: Ranking | None = None
        self._inner: list[Ranking] = []
        self._scores: Floats | None = None
        self._screenings: list[Screening] = []
        self._n_ranked, self._validation = 0, Tally()
        # All channels would have to be measured, which defeats a limit on the features.
        self._raw_channels = spec.max_features is not None and spec.preprocess == "auto"

    def choose(self) -> Steps[Choice]:
        dataset, spec = self.dataset, self.spec
        # Validation could tell nothing on a small experiment, whose surface weighs its own terms.
        splits = [] if is_small_experiment(dataset) else self._splits
        rows = [self._rows, *splits]
        transforms = yield from together(
            chosen_transforms(dataset, spec, each, self._raw_channels) for each in rows
        )
        whole, *self._inner = yield from together(map(self._rank, rows, transforms))
        self._ranking, self.screening = whole, whole.screening
        models = models_to_stack(dataset, spec)
        limit = spec.feature_limit * whole.screening["signal"]
        if not (splits and whole.top(limit)):
            self._validation.finish()
            self.choice = Choice.of(whole.transforms.before(models[0]), whole.top(limit))
            return self.choice
        # By the subset that they give on all rows: the numbers of features besides the confirmed.
        further = {whole.beyond_confirmed(n, limit): n for n in _sizes(whole)}

        def option(model: ModelSpec, n: int, with_skewed: bool = True) -> Option:
            first, *by_fold = (
                Member(each.transforms.before(model, with_skewed), each.beyond_confirmed(n, limit))
                for each in (whole, *self._inner)
            )
            return Option(first, by_fold)

        options = [option(model, n) for n in further.values() for model in models]
        # Validation says whether the further logarithms help, on the shortest list.
        logged = (
            model
            for model in models
            if whole.transforms.before(model).transforms != whole.transforms.shared
        )
        options += [option(model, next(iter(further.values())), False) for model in logged]
        stacking = stacked(dataset, spec, self._splits, options, self._rows)
        self.choice = yield from self._validation.of(stacking)
        return self.choice

    def short_lists(self, sizes: Sequence[int]) -> Steps[list[Choice]]:
        """They take raw channels, as an instrument with a few filters would."""
        assert self._ranking
        ranking = self._ranking
        if self.choice.preprocesses:
            logs = yield from chosen_transforms(
                self.dataset, self.spec, self._rows, raw_channels=True
            )
            ranking = yield from ranking_of(self.dataset, self.spec, self._rows, logs)
        limit = self.spec.feature_limit * ranking.screening["signal"]
        raw = [m._replace(model=ranking.transforms.before(m.model)) for m in self.choice.members]
        return [Choice(tuple(raw)).on(self.dataset, ranking.top(min(n, limit))) for n in sizes]

    def describe(self) -> Steps[None]:
        """Score the features by their share of what the stack explains, and finish the runs."""
        assert self._ranking
        slow = ["gaussian_process", *["response_surface"] * bool(self._inner)]
        quick = [m.model for m in self.choice.members if m.model.name not in slow]
        model = quick[0] if quick else self._ranking.transforms.before(ModelSpec(name="ridge"))
        model = model.model_copy(update={"trees": min(model.trees, VALIDATED_TREES)})
        self.sweep_setups = [setup_for(self.spec, split, model) for split in self._splits]
        shares = yield from together(
            self._shares(member.model, member.subset, self._rows) for member in self.choice.members
        )
        self._scores = quantised(np.dot([member.weight for member in self.choice.members], shares))
        self._scores /= self._scores.sum() or 1.0
        if added := members(self.choice.subset & ~self.dataset.keep):
            least = float(self._scores[added].min() / (self._scores.max() or 1.0))
            self.choice = self.choice._replace(threshold=least)
        self.selectors = {name: [] for name in self.selectors}
        if self.choice.subset:
            rankings = self._inner or [self._ranking]
            yield from together(map(self._finish_runs, rankings, self._splits))

    def scores(self) -> Floats:
        return super().scores() if self._scores is None else self._scores

    def fraction(self) -> float:
        if (validated := self._validation.fraction) == 1:
            return 1.0
        ranked = 0.4 * len(self._screenings) + 0.1 * self._n_ranked
        return ranked / (len(self._splits) + 1) + 0.5 * validated

    def expected_fits(self) -> float:
        return 100 * (len(self._splits) + 1) * (1 + len(self.dataset.columns) / 1000)

    def _rank(self, within: Split | None, transforms: Transforms) -> Steps[Ranking]:
        permutes = within is self._rows
        ranking = yield from ranking_of(
            self.dataset, self.spec, within, transforms, permutes, self._screenings.append
        )
        self._n_ranked += 1
        for name, run in zip(selector_names(self.spec.methods), ranking.runs, strict=True):
            run.selected |= run.keep
            self.selectors[name].append(run)  # to show while the job runs
        return ranking

    def _finish_runs(self, ranking: Ranking, split: Split) -> Steps[None]:
        """Cut each run's ranking at the chosen size, and score it on the fold's held-out rows."""
        size = size_besides(self.choice.subset, self.dataset.keep)

        def finish(run: Run) -> Steps[None]:
            voted = [f for f in run.free if run.votes[f]] if len(run.free) > 1 else run.free
            by_this_run = ranking._replace(others=ranked(voted, quantised(run.votes)))
            subsets = list(
                dict.fromkeys(map(by_this_run.top, (size // 8, size // 4, size // 2, size)))
            )
            run.selected, run.history = subsets[-1], []
            run.setup = setup_for(self.spec, split, run.setup.model)
            try:
                for subset, loss in zip(subsets, (yield from run.losses(subsets)), strict=True):
                    run.note(subset, loss)
                    run.loss = loss
            except UnscorableSplitError:
                run.loss = np.inf
            run.was_scored = True
            run.weights = yield from self._shares(run.setup.model, run.selected, split)

        for name, run in zip(selector_names(self.spec.methods), ranking.runs, strict=True):
            self.selectors[name].append(run)
        yield from together(map(finish, ranking.runs))

    def _shares(self, model: ModelSpec, subset: Subset, within: Split | None) -> Steps[Floats]:
        """Return each feature's share of what a model explains of the training rows."""
        shares = np.zeros(len(self.dataset.features))
        setup = setup_for(self.spec, Split("whole", within=within), model)
        with suppress(JobError):
            if subset:
                shares[members(subset)] = (
                    yield from ask_about(setup, FeatureImportances(), subset)
                )["gains"]
        return quantised(shares / (shares.sum() or 1.0))


def _sizes(ranking: Ranking) -> list[int]:
    """The last stands for all eligible features, however many a fold has."""
    sizes = [0]
    while 2 * (size := max(sizes[-1], 1) * _SIZE_RATIO) <= len(ranking.others):
        sizes.append(size)
    return [*sizes, 2**62]


def _has_preset_resampling(spec: ResolvedSelect) -> bool:
    return spec.resampling == Resampling.model_validate(presets.STACKING_RESAMPLING)


def _sample_to_choose_on(
    dataset: Dataset, spec: ResolvedSelect, within: Split | None
) -> Split | None:
    affordable = _MOST_WORK // (len(dataset.columns) * dataset.y.shape[1])
    most = int(np.clip(affordable, *_SAMPLED_ROWS))
    if len(visible_rows(dataset, within)) <= most or not _has_preset_resampling(spec):
        return within
    sample = sample_of(spec, most, within)
    # Where one group or one time has nearly all the rows, a sample may hold no other.
    return sample if can_split_again(dataset, inner_splits(spec, sample)[0]) else within


def _validation_folds(dataset: Dataset, spec: ResolvedSelect, within: Split | None) -> list[Split]:
    """A resampling that the user gives is used in full, but leave-one-out as ten folds."""
    splits = [
        split._replace(kind="kfold", size=10) if split.kind == "leave_one_out" else split
        for split in inner_splits(spec, within)
    ]
    # In time, the latest matter most.
    each = [fold for split in splits for fold in reversed(each_fold(dataset, split))]
    if not _has_preset_resampling(spec):
        return each
    each = remaining_parts(dataset, spec, within) or each
    scored = (scored_in(dataset, fold, within) for fold in each)
    n_groups = np.cumsum([len(np.unique(dataset.groups[rows])) for rows in scored])
    return each[: np.searchsorted(n_groups, _ENOUGH_GROUPS) + 1]
