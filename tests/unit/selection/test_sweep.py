import numpy as np
import pytest

from consift.metrics import METRICS
from consift.models.base import Candidate
from consift.selection.sweep import Validation, smallest_within, subsets_by_threshold


def validations(*scored):
    return [
        Validation(Candidate(subset, 1), [] if score is None else [{"score": score}])
        for subset, score in scored
    ]


def test_a_threshold_keeps_the_features_that_reach_it_and_keep():
    subsets = subsets_by_threshold(np.array([0.07, 0.7, 0.0, 0.35]), keep=0b0100)
    assert subsets == [0b1111] * 11 + [0b1110] * 40 + [0b0110] * 50


@pytest.mark.parametrize(("tolerance", "wanted"), [(0, 0), (0.01, 1), (0.05, 2)])
def test_the_smallest_subset_within_the_tolerance_wins(tolerance, wanted):
    sweep = validations((0b1111, 1.0), (0b111, 1.005), (0b11, 1.04), (0b1, None))
    assert smallest_within(sweep, METRICS["rmse"], tolerance) == wanted


def test_rounding_error_earns_no_feature():
    rmse = METRICS["rmse"]
    assert smallest_within(validations((0b11, 1 - 1e-12), (0b1, 1.0), (0b1, 1.0)), rmse) == 2
