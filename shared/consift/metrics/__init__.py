"""The metrics, by name."""

from consift.metrics.base import Metric
from consift.metrics.classes import AVERAGE_PRECISION, BALANCED_ACCURACY, LOG_LOSS, ROC_AUC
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
        "roc_auc": ROC_AUC,
        "average_precision": AVERAGE_PRECISION,
    },
)
