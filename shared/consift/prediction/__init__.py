"""Predictions for new rows from a finished job. The model is refitted, so nothing is pickled."""

from consift.prediction.answer import Prediction, as_records
from consift.prediction.predicting import needed_columns, prediction_for

__all__ = ["Prediction", "as_records", "needed_columns", "prediction_for"]
