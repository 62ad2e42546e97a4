"""Scores of class targets, from predicted probabilities, one value per target."""

from collections.abc import Sequence

import numpy as np

from consift.arrays import Floats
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


def _balanced_accuracy(scored: Scored) -> Floats:
    accuracies = []
    for block in scored.class_blocks:
        actual = scored.actual[block] == 1
        chosen = scored.predicted[:, block].argmax(axis=1)
        hits = (chosen[:, None] == np.arange(len(actual))[:, None]) & actual
        accuracies.append(mean_of_known(ratio(hits.sum(axis=-1), actual.sum(axis=-1))))
    return np.stack(accuracies, axis=-1)


def accuracy(scored: Scored) -> Floats:
    """The share of rows whose likeliest class is right, with shape (candidates, targets)."""
    hits = (
        np.take_along_axis(scored.actual[None, block], chosen[:, None], axis=1)[:, 0]
        for block in scored.class_blocks
        for chosen in [scored.predicted[:, block].argmax(axis=1)]
    )
    return np.stack([mean_of_known(own) for own in hits], axis=-1)


LOG_LOSS = Metric(_log_loss, higher_is_better=False, scale_free=False, for_classes=True)
BALANCED_ACCURACY = Metric(
    _balanced_accuracy,
    higher_is_better=True,
    scale_free=False,
    for_classes=True,
    error=lambda accuracy: 1 - accuracy,
)
