"""The last stage: choose a size, and weigh the models, by their errors on validation rows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, quantised
from consift.data.dataset import Dataset
from consift.data.splits import Split, folds, scored_in
from consift.errors import JobError
from consift.inspection.surfaces import is_small_experiment
from consift.metrics import METRICS
from consift.models.base import Candidate, Failure
from consift.models.lookup import model_for
from consift.models.spec import ModelSpec
from consift.spec.resolved import ResolvedSelect
from consift.study.choice import Choice, Member
from consift.study.outputs import HeldOutPredictions
from consift.study.pooling import training_mean
from consift.study.splitting import setup_for
from consift.study.steps import Steps, ask, together

_TOLERANCE = 0.01
"""The fewest features win whose stack has at most this much more error than the best."""
VALIDATED_TREES = 40
SURFACE_ROWS, SURFACE_COLUMNS = 100, 10
"""The largest table and subset on which a response surface is tried."""


class Option(NamedTuple):
    """A model and a size, as they come out on all training rows and in each validation fold."""

    whole: Member
    by_fold: list[Member]


def models_to_stack(dataset: Dataset, spec: ResolvedSelect) -> list[ModelSpec]:
    if spec.final_model != "auto":
        return [spec.final_model]
    names = ["linear" if dataset.classes else "ridge", "gaussian_process", "extra_trees", "bagging"]
    if is_small_experiment(dataset):
        names = ["response_surface"]
    elif len(dataset.y) <= SURFACE_ROWS and not dataset.classes:
        names.append("response_surface")
    return [ModelSpec(name=name, flag_blanks=True) for name in names]


def stacked(
    dataset: Dataset,
    spec: ResolvedSelect,
    splits: Sequence[Split],
    options: Sequence[Option],
    within: Split | None = None,
) -> Steps[Choice]:
    """The subsets of `options` are nested."""
    if spec.final_model == "auto" and len(options) > 1:
        options = [option for option in options if _is_affordable(dataset, option)]
    if len(options) == 1:
        return Choice((options[0].whole,))
    by_fold = yield from together(
        _errors(dataset, spec, split, [option.by_fold[at] for option in options], within)
        for at, split in enumerate(splits)
    )
    errors = np.concatenate(by_fold, axis=-1)
    if METRICS[spec.metric].scale_free and not dataset.classes:
        spreads = np.sqrt(np.square(errors[-1]).mean(axis=1, keepdims=True))
        errors /= np.where(spreads > 0, spreads, np.inf)
    errors, naive = errors[:-1].reshape(len(options), -1), np.linalg.norm(errors[-1])
    lengths = np.linalg.norm(errors, axis=1)
    sizes = np.where(np.isfinite(lengths), [o.whole.subset.bit_count() for o in options], np.inf)
    if np.isinf(sizes).all():
        raise JobError(
            f"{options[0].whole.model.label} could not be fitted on the validation folds."
        )
    weights = np.zeros((len(limits := np.unique(sizes[np.isfinite(sizes)])), len(options)))
    for of_limit, limit in zip(weights, limits, strict=True):
        of_limit[sizes <= limit] = _convex_weights(errors[sizes <= limit])
    # Errors that are all but 0 differ by rounding alone.
    by_limit = quantised(np.linalg.norm(weights @ np.nan_to_num(errors), axis=1) + 1e-6 * naive)
    best = weights[np.argmax(by_limit <= by_limit.min() * (1 + _TOLERANCE))]
    order = np.argsort(-best, kind="stable")[: np.count_nonzero(best)]
    return Choice(tuple(options[at].whole._replace(weight=float(best[at])) for at in order))


def _is_affordable(dataset: Dataset, option: Option) -> bool:
    widths = (len(dataset.columns_of(m.subset)) for m in (option.whole, *option.by_fold))
    return option.whole.model.name != "response_surface" or max(widths) <= SURFACE_COLUMNS


def _errors(
    dataset: Dataset,
    spec: ResolvedSelect,
    split: Split,
    members: Sequence[Member],
    within: Split | None,
) -> Steps[Floats]:
    """Return shape (members and then the mean, outputs, held-out rows). A failed fit has NaN."""
    fold, by_model = next(folds(dataset, split)), defaultdict(list)
    for at, member in enumerate(members):
        by_model[member.model.name, len(member.model.transforms)].append(at)
    naive = training_mean(dataset, fold)
    predicted = np.array([naive] * (len(members) + 1))

    def predict(places: list[int]) -> Steps[None]:
        model = members[places[0]].model
        most = VALIDATED_TREES if model_for(model).has_budget else model.budget
        candidates = [Candidate(members[at].subset, min(model.budget, most)) for at in places]
        outcomes = yield from ask(setup_for(spec, split, model), HeldOutPredictions(), candidates)
        for at, outcome in zip(places, outcomes, strict=True):
            predicted[at] = np.nan if isinstance(outcome, Failure) else outcome["predicted"]

    yield from together(map(predict, by_model.values()))
    actual = dataset.y[fold.held_out].T
    errors = np.where(np.isnan(actual + naive), 0.0, predicted - actual)
    return errors[..., np.isin(fold.held_out, scored_in(dataset, split, within))]


def _convex_weights(errors: Floats) -> Floats:
    """Return the non-negative weights of sum 1 with the least squared error, in twentieths."""
    from scipy.optimize import nnls

    lengths = np.linalg.norm(errors, axis=1)
    # The origin's nearest point in the errors' convex hull. A slight ridge makes it unique.
    scaled = errors.T / (lengths.min() or 1.0)
    system = np.vstack([np.ones(len(errors)), 1e-3 * np.eye(len(errors)), scaled])
    weights = nnls(system, np.eye(1, len(system))[0], maxiter=1000)[0]
    # Rounded down, so that no poor model gets more than it earned. The best takes the rest.
    twentieths = np.floor(20 * quantised(weights / weights.sum()) + 1e-3)
    twentieths[quantised(weights).argmax()] += 20 - twentieths.sum()
    return twentieths / 20
