"""The metrics, by name."""

from consift.metrics.base import Metric
from consift.metrics.dissolution import f1, f2
from consift.registry import Registry

__all__ = ["METRICS", "f1", "f2"]

METRICS: Registry[Metric] = Registry(
    "metric",
    {
        "arrmse": "consift.metrics.regression:ARRMSE",
        "rmse": "consift.metrics.regression:RMSE",
        "mae": "consift.metrics.regression:MAE",
        "mape": "consift.metrics.regression:MAPE",
        "r2": "consift.metrics.regression:R2",
        "f2": "consift.metrics.dissolution:F2",
        "log_loss": "consift.metrics.classes:LOG_LOSS",
        "balanced_accuracy": "consift.metrics.classes:BALANCED_ACCURACY",
    },
)
