"""The default procedure: each kind of model finds its features, and validation blends them.

On each inner split the searches build ladders from the training rows alone, and the held-out rows
judge their rungs and the models. What wins there is then built from all rows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, coarse
from consift.data.dataset import Dataset
from consift.data.splits import Split, each_fold, folds, visible_rows
from consift.data.subsets import members
from consift.errors import JobError
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.searches.base import Run
from consift.seeds import derive_seed
from consift.selection.judging import Judge
from consift.selection.ladders import Ladders, most_features, rung_sizes
from consift.selection.procedure import Procedure, selector_names
from consift.selection.screening.screening_step import screened
from consift.spec import presets
from consift.spec.resampling import Resampling
from consift.spec.resolved import ResolvedSelect
from consift.study.choice import Choice, Member
from consift.study.outputs import HeldOutPredictions
from consift.study.splitting import can_split_again, inner_splits, setup_for
from consift.study.steps import Steps, ask, together

# Further splits would tell little more: (groups scored, splits made).
_ENOUGH = ((300, 3), (1500, 2), (0, 10))
_MOST_FOLDS = 10
_MOST_JUDGED_CELLS = 50_000
_SAMPLED_ROWS, _MOST_WORK = (3000, 20_000), 10_000_000
"""The least and most rows of a sample, and between those its rows x columns x outputs."""
_FEW_GROUPS = 40
_JUDGED_BUDGET = 40
_FITS_PER_SPLIT = 150
_LEAST_SKILL = 0.02


class Rung(NamedTuple):
    method: int
    size: int


class Entrant(NamedTuple):
    model: ModelSpec
    rung: Rung
    predicted: Floats
    """Of the held-out rows of all inner splits. NaN if it could not be fitted."""


class Blending(Procedure):
    def __init__(self, dataset: Dataset, spec: ResolvedSelect, within: Split | None = None) -> None:
        super().__init__(dataset, spec, within)
        self._models = [spec.final_model] if spec.final_model != "auto" else presets.blend_models()
        sample = _sample_to_choose_on(dataset, spec, within)
        self._splits = _judging_splits(dataset, spec, sample)
        self._inner = [Ladders(dataset, spec, split) for split in self._splits]
        self._whole = Ladders(dataset, spec, sample)
        self._skills = [1.0] * len(spec.methods)
        self._done = 0.0
        self._sweep_with(presets.blend_models()[0])

    def fraction(self) -> float:
        return self._done

    def expected_fits(self) -> float:
        return _FITS_PER_SPLIT * (len(self._splits) + 1) * (1 + len(self.dataset.columns) / 1000)

    def scores(self) -> Floats:
        """A selector whose features predict poorly has little say."""
        by_selector, names = self.scores_by_selector(), selector_names(self.spec.methods)
        total = sum(by_selector[name] * own for name, own in zip(names, self._skills, strict=True))
        return np.asarray(total / (np.sum(total) or 1.0))

    def choose(self) -> Steps[Choice]:
        found = yield from screened(self.spec, self.within)
        if self.within and self.dataset.n_groups < _FEW_GROUPS and found.eligible:
            # A fold of a small design misses what all its runs show. Had it then to predict the
            # mean, the estimate would say little of the model that the user gets.
            found = found._replace(signal=True)
        self.screened = found
        if not (found.signal or self.dataset.keep):
            self._done = 1.0
            return Choice.of(self._models[0], 0)
        self._done = 0.1
        yield from together([self._climb(self._whole), *map(self._climb, self._inner)])
        self._whole.agree_with(self._inner)
        judge = Judge(self.dataset, self.spec, self._splits)
        ladders = yield from together(map(self._ladder, range(len(self.spec.methods))))
        best = [self._best(judge, ladder) for ladder in ladders]
        self._done = 0.7
        rungs = [Rung(0, 0), *(entrant.rung for entrant in best)]
        finals = yield from together(self._enter(model, rungs) for model in self._models)
        finalists = [self._best(judge, entrants) for entrants in finals]
        subsets = [self._whole.rung(*entrant.rung) for entrant in finalists]
        limit = most_features(self.spec) + self.dataset.keep.bit_count()
        weights = judge.blend([entrant.predicted for entrant in finalists], subsets, limit)
        blend = zip((entrant.model for entrant in finalists), subsets, weights, strict=True)
        chosen = sorted((Member(*own) for own in blend if own[2]), key=lambda own: -own.weight)
        choice = Choice(tuple(chosen))
        if self.within is None:
            yield from self._describe(judge, ladders, best, finalists)
            scores = self.scores()
            added = members(choice.subset & ~self.dataset.keep)
            least = float(scores[added].min() / (scores.max() or 1.0)) if added else None
            choice = choice._replace(threshold=least)
        self._done = 1.0
        return choice

    def _climb(self, ladders: Ladders) -> Steps[None]:
        assert self.screened
        yield from ladders.climb(self.screened, own_rows=ladders is self._whole)
        self._done += 0.5 / (len(self._inner) + 1)
        for name, run in zip(selector_names(self.spec.methods), ladders.runs, strict=True):
            self.selectors[name].append(run)  # to show while the job runs

    def _ladder(self, at: int) -> Steps[list[Entrant]]:
        method = self.spec.methods[at]
        sizes = rung_sizes(method, len(self.dataset.features))
        return self._enter(method.model, [Rung(at, size) for size in sizes])

    def _enter(self, model: ModelSpec, rungs: Sequence[Rung]) -> Steps[list[Entrant]]:
        """Predict the held-out rows of every inner split, from that split's own rungs."""
        budget = min(model.budget, _JUDGED_BUDGET)

        def on_split(ladders: Ladders) -> Steps[Floats]:
            assert ladders.within
            setup = setup_for(self.spec, ladders.within, model)
            found = yield from ask(
                setup, HeldOutPredictions(), [Candidate(ladders.rung(*r), budget) for r in rungs]
            )
            n_rows = len(next(folds(self.dataset, ladders.within)).held_out)
            failed = np.full((self.dataset.y.shape[1], n_rows), np.nan)
            return np.array(
                [own["predicted"] if isinstance(own, dict) else failed for own in found]
            )

        predicted = np.concatenate((yield from together(map(on_split, self._inner))), axis=-1)
        return [Entrant(model, *own) for own in zip(rungs, predicted, strict=True)]

    def _best(self, judge: Judge, entrants: Sequence[Entrant]) -> Entrant:
        subsets = [self._whole.rung(*entrant.rung) for entrant in entrants]
        return entrants[judge.best([entrant.predicted for entrant in entrants], subsets)]

    def _describe(
        self,
        judge: Judge,
        ladders: list[list[Entrant]],
        best: list[Entrant],
        finalists: list[Entrant],
    ) -> Steps[None]:
        """Give each run its selection, scores and votes, and choose what scores the thresholds."""
        errors = judge.errors([entrant.predicted for entrant in [*best, *finalists]])
        skills = np.nan_to_num(1 - np.square(errors[: len(best)] / judge.naive_error), neginf=0)
        self._skills = coarse(skills.clip(_LEAST_SKILL)).tolist()
        quick = {
            e.model.name: error for e, error in zip(finalists, errors[len(best) :], strict=True)
        }
        if quick.get("extra_trees", 0) < quick.get("ridge", math.inf):
            self._sweep_with(ModelSpec(flag_blanks=True))
        for at, name in enumerate(selector_names(self.spec.methods)):
            by_rung = judge.losses_by_split([entrant.predicted for entrant in ladders[at]])
            # The run on all rows has none left to judge it, so it shows the others' mean.
            by_rung = np.vstack([by_rung, by_rung.mean(axis=0)])
            self.selectors[name].clear()
            for own, losses in zip([*self._inner, self._whole], by_rung.tolist(), strict=True):
                run = own.runs[at]
                rungs = (own.rung(*entrant.rung) for entrant in ladders[at])
                loss_of = dict(zip(rungs, losses, strict=True))
                run.selected, run.was_scored = own.rung(*best[at].rung), True
                run.loss = loss_of[run.selected]
                for subset, loss in () if run.history else reversed(loss_of.items()):
                    run.note(subset, loss)
                self.selectors[name].append(run)
        yield from together(map(_vote, self.runs))

    def _sweep_with(self, model: ModelSpec) -> None:
        self.sweep_setups = [setup_for(self.spec, split, model) for split in self._splits]


def _vote(run: Run) -> Steps[None]:
    """A run's vote for a feature is the share that it explains, among those that it selects."""
    run.weights = np.zeros(len(run.dataset.features))
    run.setup = replace(run.setup, split=run.setup.split._replace(kind="whole"))
    if not run.selected:
        return
    try:
        _, gains = yield from run.importances(run.selected)
    except JobError:
        return
    run.weights = coarse(gains / (gains.sum() or 1.0))


def _has_preset_resampling(spec: ResolvedSelect) -> bool:
    return spec.resampling == Resampling.model_validate(presets.BLEND_RESAMPLING)


def _sample_to_choose_on(
    dataset: Dataset, spec: ResolvedSelect, within: Split | None
) -> Split | None:
    """A very long table's features and models are chosen on a sample of its rows."""
    affordable = _MOST_WORK // (len(dataset.columns) * dataset.y.shape[1])
    most = int(np.clip(affordable, *_SAMPLED_ROWS))
    if len(visible_rows(dataset, within)) <= most or not _has_preset_resampling(spec):
        return within
    sample = Split("sample", most, derive_seed(spec.seed, "sample"), within=within)
    # Where one group or one time has nearly all the rows, a sample may hold no other.
    return sample if can_split_again(dataset, inner_splits(spec, sample)[0]) else within


def _judging_splits(dataset: Dataset, spec: ResolvedSelect, within: Split | None) -> list[Split]:
    """Each has one fold. The preset's resampling stops once enough groups are scored."""
    splits, scored = [], 0
    is_preset = _has_preset_resampling(spec)
    for split in inner_splits(spec, within):
        if split.kind == "leave_one_out":  # the searches would be run once for every row
            split = split._replace(kind="kfold", size=_MOST_FOLDS)
        elif is_preset:  # predictions travel, so with many targets a smaller share is held out
            cells = len(visible_rows(dataset, within)) * dataset.y.shape[1]
            split = split._replace(size=max(split.size, cells // _MOST_JUDGED_CELLS))
        for fold in reversed(each_fold(dataset, split)):  # in time, the latest matter most
            splits.append(fold)
            scored += len(np.unique(dataset.groups[next(folds(dataset, fold)).held_out]))
            if is_preset and any(scored >= rows and len(splits) >= n for rows, n in _ENOUGH):
                return splits
    return splits
