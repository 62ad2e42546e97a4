"""The `compare` job: every model with every link, on all features and the same folds."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from consift.arrays import Floats
from consift.data.curves.possible_values import as_delivered
from consift.data.dataset import Dataset
from consift.data.splits import Fold, Split, each_fold, folds, n_folds
from consift.models.base import Candidate, Failure
from consift.models.lookup import learner_for
from consift.models.spec import ModelSpec
from consift.seeds import derive_seed
from consift.spec.resolved import ResolvedCompare
from consift.study.choice import Choice
from consift.study.comparison_tables import Compared, Entry, Row, best_row, findings
from consift.study.estimate import Estimate, FoldPredictions
from consift.study.final import ALL_ROWS, ComparisonFit
from consift.study.harder import Harder, harder_estimates
from consift.study.link_predictions import ByLink, LinkPredictions
from consift.study.plan import Findings, Plan, fit_size
from consift.study.splitting import (
    can_split_again,
    check_splits,
    inner_splits,
    outer_split,
    setup_for,
)
from consift.study.steps import Steps, ask, ask_about, together

_TASK_SECONDS = 0.2
_SECONDS_PER_FIT, _SECONDS_PER_CELL = 5e-4, 3e-8
"""Of least squares, roughly."""
_CHOOSING_FOLDS = 3
"""Inside an outer fold, the winner is chosen on so many folds."""


class ComparisonPlan(Plan[ResolvedCompare]):
    def __init__(self, dataset: Dataset, spec: ResolvedCompare) -> None:
        super().__init__(dataset, spec)
        check_splits(dataset, spec)
        self._models = [m for at, m in enumerate(spec.models) if m not in spec.models[:at]]
        labelled = zip(self._models, _labels(self._models), strict=True)
        self._entries = [
            entry for model, label in labelled for entry in self._entries_of(model, label)
        ]
        # Only what needs no measurement can win.
        self._contenders = [entry for entry in self._entries if entry.previous != "measured"]
        self._splits, self._outer = inner_splits(spec), outer_split(spec)
        self._n_folds = sum(n_folds(dataset, split) for split in self._splits)
        self._n_folds += _CHOOSING_FOLDS * int(self._outer.size) * (len(self._contenders) > 1)
        self._done = 0.0

    def models(self) -> list[ModelSpec]:
        return self._models

    def expected_fits(self) -> float:
        fits = sum(self._fits_per_fold(model) * fit_size(model) for model in self._models)
        return self._n_folds * fits

    def fraction(self) -> float:
        return self._done / (self._n_folds * sum(map(self._fold_seconds, self._models)))

    def steps(self) -> Steps[Findings]:
        dataset, spec = self.dataset, self.spec
        nested = len(self._contenders) == 1 or can_split_again(dataset, self._outer)
        parts: list[Steps[Any]] = [
            self._compare(self._entries, self._splits),
            together(map(self._winner, each_fold(dataset, self._outer) if nested else [])),
        ]
        compared, winners = yield from together(parts)
        best = best_row(dataset, spec, compared)
        if best is None:
            return findings(dataset, spec, compared, None, None, Harder([], {}))
        estimate = self._pooled_winners(compared, winners)
        harder = Harder([], {})
        if estimate:
            harder = yield from harder_estimates(dataset, spec, estimate, self._estimate_on)
        choice = Choice.of(compared.rows[best].entry.model, dataset.everything)
        answer = findings(dataset, spec, compared, best, estimate, harder)
        answer.document["model"] = choice.to_json(dataset)
        if estimate:
            answer.document["estimate"]["winners"] = [w and w.described for w in winners]
        answer.document["transforms"] = choice.transforms_to_json(dataset)
        model, subset, _ = choice.members[0]
        (fit,) = yield from ask(
            setup_for(spec, ALL_ROWS, model), ComparisonFit(), [Candidate(subset, model.budget)]
        )
        return answer._replace(members=[None if isinstance(fit, Failure) else fit])

    def _winner(self, fold: Split) -> Steps[Entry | None]:
        """Choose from the training rows of an outer fold alone."""
        if len(self._contenders) == 1:
            return self._contenders[0]
        split = Split("kfold", _CHOOSING_FOLDS, derive_seed(self.spec.seed, "winner"), within=fold)
        compared = yield from self._compare(self._contenders, [split])
        best = best_row(self.dataset, self.spec, compared)
        return None if best is None else self._contenders[best]

    def _pooled_winners(self, compared: Compared, winners: list[Entry | None]) -> Estimate | None:
        """Each held-out row keeps the prediction of the model that won without its outer fold."""
        by_fold = []
        for fold, winner in zip(folds(self.dataset, self._outer), winners, strict=False):
            predicted = compared.rows[self._entries.index(winner)].predicted if winner else None
            by_fold.append(self._delivered(compared, predicted, fold))
        scored = any(len(fold.rows) for fold in by_fold)
        return Estimate(self.dataset, self.spec, by_fold, len(by_fold)) if scored else None

    def _estimate_on(self, outer: Split) -> Steps[Estimate]:
        """Choose a winner inside each fold of `outer`, and predict the fold with it."""

        def on_fold(fold: Split) -> Steps[FoldPredictions]:
            winner = yield from self._winner(fold)
            compared = yield from self._compare([winner or self._contenders[0]], [fold])
            rows = next(folds(self.dataset, fold))
            return self._delivered(compared, compared.rows[0].predicted, rows)

        by_fold = yield from together(map(on_fold, each_fold(self.dataset, outer)))
        return Estimate(self.dataset, self.spec, by_fold, len(by_fold))

    def _delivered(
        self, compared: Compared, predicted: Floats | Failure | None, fold: Fold
    ) -> FoldPredictions:
        wanted = np.isin(compared.held_out, fold.held_out)
        naive = compared.naive[:, wanted]
        values = predicted[:, wanted] if isinstance(predicted, np.ndarray) else naive * np.nan
        values = as_delivered(self.dataset, self.spec, fold.train, values.T).T
        by_key = {"selected": values, "no_features": naive}
        return FoldPredictions(compared.held_out[wanted], by_key, compared.folds[wanted])

    def _entries_of(self, model: ModelSpec, label: str) -> list[Entry]:
        """A model that names its own link is compared with that link alone."""
        links: Sequence[str] = self.spec.links if model.link == "none" else [model.link]
        if len(self.dataset.targets) == 1:
            links = ["none"]
        position = self.spec.models.index(model)
        return [
            Entry(label, position, model.model_copy(update={"link": link}), previous)
            for link in dict.fromkeys(links)
            for previous in ([None] if link == "none" else ["predicted", "measured"])
        ]

    def _compare(self, entries: list[Entry], splits: list[Split]) -> Steps[Compared]:
        positions = dict.fromkeys(entry.position for entry in entries)
        by_model = yield from together(
            self._compare_links([e for e in entries if e.position == position], splits)
            for position in positions
        )
        return by_model[0]._replace(rows=[row for part in by_model for row in part.rows])

    def _compare_links(self, entries: list[Entry], splits: list[Split]) -> Steps[Compared]:
        model = self.spec.models[entries[0].position]
        chains = LinkPredictions([(e.model.link, e.previous == "measured") for e in entries])
        size = max(1, int(_TASK_SECONDS / self._fold_seconds(model)))
        parts = yield from together(
            self._predict(model, chains, split.only(start, min(start + size, stop)))
            for split in splits
            for first, stop in [split.part or (0, n_folds(self.dataset, split))]
            for start in range(first, stop, size)
        )
        rows_of_folds = [rows for part in parts for rows in part["rows"]]
        converged = all(part["converged"] for part in parts)
        return Compared(
            held_out=np.concatenate(rows_of_folds),
            folds=np.repeat(np.arange(len(rows_of_folds)), list(map(len, rows_of_folds))),
            naive=_joined([part["naive"] for part in parts]),
            rows=[
                Row(entry, _or_failure([part["chains"][at] for part in parts]), converged)
                for at, entry in enumerate(entries)
            ],
        )

    def _predict(self, model: ModelSpec, output: LinkPredictions, split: Split) -> Steps[ByLink]:
        setup = setup_for(self.spec, split, model)
        by_link = yield from ask_about(setup, output, self.dataset.everything)
        self._done += len(by_link["rows"]) * self._fold_seconds(model)
        return by_link

    def _fits_per_fold(self, model: ModelSpec) -> int:
        links = {entry.model.link for entry in self._entries_of(model, "")}
        return 1 + (len(self.dataset.targets) - 1) * len(links)

    def _fold_seconds(self, model: ModelSpec) -> float:
        """A guess from sizes alone, so that a replay asks for the same tasks."""
        cost = learner_for(model).relative_cost * fit_size(model)
        seconds = _SECONDS_PER_FIT + _SECONDS_PER_CELL * self.dataset.x.size
        return self._fits_per_fold(model) * cost * seconds


def _labels(models: list[ModelSpec]) -> list[str]:
    """Return each model's name, with its settings where another model has the same name."""
    names = Counter(model.name for model in models)
    labels: list[str] = []
    for model in models:
        usual = dict(ModelSpec(name=model.name, estimator=model.estimator))
        settings = {key: value for key, value in model if value != usual[key] and key != "params"}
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
