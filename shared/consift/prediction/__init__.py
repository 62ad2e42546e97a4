"""Predictions for new rows from a finished job. The model is refitted, so nothing is pickled."""

from consift.prediction.answer import Prediction, as_records
from consift.prediction.predicting import needed_columns, prediction_for
from consift.prediction.scoring import Score, score_of, score_table

__all__ = [
    "Prediction",
    "Score",
    "as_records",
    "needed_columns",
    "prediction_for",
    "score_of",
    "score_table",
]
