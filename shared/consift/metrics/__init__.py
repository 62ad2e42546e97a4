"""The metrics, by name."""

from consift.metrics.base import Metric
from consift.metrics.classes import BALANCED_ACCURACY, LOG_LOSS
from consift.metrics.dissolution import F2, f1, f2
from consift.metrics.regression import ARRMSE, MAE, MAPE, R2, RMSE
from consift.registry import Registry

__all__ = ["METRICS", "f1", "f2"]

METRICS: Registry[Metric] = Registry(
    "metric",
    {
        "arrmse": ARRMSE,
        "rmse": RMSE,
        "mae": MAE,
        "mape": MAPE,
        "r2": R2,
        "f2": F2,
        "log_loss": LOG_LOSS,
        "balanced_accuracy": BALANCED_ACCURACY,
    },
)
