"""Scores of class targets, from predicted probabilities, one value per target."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest

import numpy as np

from consift.arrays import Floats, Mask, finite_or_none
from consift.data.dataset import Dataset
from consift.metrics.base import Metric, Scored, mean_of_known, portable_log, ratio

# A forest can give a class no vote at all. Without a floor, one such row would decide a search.
LEAST_PROBABILITY = 1e-3


def likeliest(shares: Floats, classes: Sequence[str]) -> list[str | None]:
    """Return each row's class of the highest share, or None where its shares are blank."""
    codes = np.where(np.isnan(shares).any(axis=1), -1, shares.argmax(axis=1))
    return [classes[code] if code >= 0 else None for code in codes.tolist()]


def _log_loss(scored: Scored) -> Floats:
    losses = []
    for block in scored.class_blocks:
        given_to_truth = (scored.predicted[:, block] * scored.actual[block]).sum(axis=1)
        losses.append(-mean_of_known(portable_log(np.maximum(given_to_truth, LEAST_PROBABILITY))))
    return np.stack(losses, axis=-1)


def _recalls(scored: Scored, block: slice) -> Floats:
    """Shape (candidates, classes), and NaN for a class that no row has."""
    actual = scored.actual[block] == 1
    chosen = scored.predicted[:, block].argmax(axis=1)
    hits = (chosen[:, None] == np.arange(len(actual))[:, None]) & actual
    return ratio(hits.sum(axis=-1), actual.sum(axis=-1))


def _balanced_accuracy(scored: Scored) -> Floats:
    return np.stack([mean_of_known(_recalls(scored, b)) for b in scored.class_blocks], axis=-1)


def recall_by_class(
    dataset: Dataset, scored: Scored, candidate: int
) -> dict[str, dict[str, float | None]]:
    """Return by target and class the share of its rows that are predicted right."""
    return {
        target: dict(zip(classes, map(finite_or_none, _recalls(scored, b)[candidate]), strict=True))
        for target, classes, b in zip(
            dataset.targets, dataset.classes, dataset.class_blocks, strict=True
        )
    }


def _one_against_rest(measure: Callable[[Mask, Floats], float], scored: Scored) -> Floats:
    """Measure the positive class, or else the mean over all classes that have rows on each side."""
    by_target = []
    for block, positive in zip_longest(scored.class_blocks, scored.positive):
        known = ~np.isnan(scored.actual[block.start])
        outputs = range(block.start, block.stop) if positive is None else [block.start + positive]
        values = np.full((len(scored.predicted), len(outputs)), np.nan)
        for at, output in enumerate(outputs):
            is_it = scored.actual[output, known] == 1
            if is_it.any() and not is_it.all():
                values[:, at] = [measure(is_it, p[known]) for p in scored.predicted[:, output]]
        by_target.append(mean_of_known(values))
    return np.stack(by_target, axis=-1)


def _roc_auc(is_positive: Mask, chances: Floats) -> float:
    """By the Mann-Whitney statistic. scikit-learn's checks would take most of a search's time."""
    negatives, positives = np.sort(chances[~is_positive]), chances[is_positive]
    below = sum(np.searchsorted(negatives, positives, side).sum() for side in ("left", "right"))
    return float(below / 2 / len(negatives) / len(positives))


def _average_precision(is_positive: Mask, chances: Floats) -> float:
    """The mean precision at the chance of each positive row."""
    positives = np.sort(chances[is_positive])
    hits = len(positives) - np.searchsorted(positives, positives)
    return float((hits / (len(chances) - np.searchsorted(np.sort(chances), positives))).mean())


def accuracy(scored: Scored) -> Floats:
    """The share of rows whose likeliest class is right, with shape (candidates, targets)."""
    hits = (
        np.take_along_axis(scored.actual[None, block], chosen[:, None], axis=1)[:, 0]
        for block in scored.class_blocks
        for chosen in [scored.predicted[:, block].argmax(axis=1)]
    )
    return np.stack([mean_of_known(of_target) for of_target in hits], axis=-1)


_UP_TO_1 = partial(
    Metric, higher_is_better=True, scale_free=False, for_classes=True, error=lambda score: 1 - score
)
FOR_CLASSES = {
    "log_loss": Metric(_log_loss, higher_is_better=False, scale_free=False, for_classes=True),
    "balanced_accuracy": _UP_TO_1(_balanced_accuracy),
    "roc_auc": _UP_TO_1(partial(_one_against_rest, _roc_auc)),
    "average_precision": _UP_TO_1(partial(_one_against_rest, _average_precision)),
}
