"""Predictions for new rows from a finished job."""

from consift.prediction.predicting import Prediction as Prediction
from consift.prediction.predicting import needed_columns as needed_columns
from consift.prediction.scoring import Score as Score
from consift.prediction.scoring import score_of as score_of
from consift.results.spreadsheets import as_records as as_records
