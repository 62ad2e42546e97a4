"""The metrics, by name."""

from consift.metrics.base import Metric
from consift.metrics.classes import FOR_CLASSES
from consift.metrics.dissolution import F2, f1, f2
from consift.metrics.regression import FOR_NUMBERS
from consift.registry import Registry

__all__ = ["METRICS", "f1", "f2"]

METRICS: Registry[Metric] = Registry("metric", FOR_NUMBERS | {"f2": F2} | FOR_CLASSES)
