import numpy as np
import pytest

from consift.service.progress import TimeLeft


def readings(fractions):
    """One a second."""
    time_left = TimeLeft()
    return [time_left.at(now, fraction) for now, fraction in enumerate(fractions)]


def test_a_steady_pace_gives_the_true_time_also_for_a_job_that_resumes():
    assert readings(np.linspace(0.5, 1, 101))[10:60] == pytest.approx(list(range(90, 40, -1)))


def test_no_time_is_given_near_the_end():
    assert readings(np.linspace(0, 1, 101))[81:] == [None] * 20


def test_no_time_is_given_during_a_stall_or_in_the_rush_after_it():
    left = readings(np.r_[np.linspace(0, 0.08, 5), [0.08] * 30, np.linspace(0.08, 1, 30)])

    assert left[8:35] == [None] * 27
    assert left[40:] == [None] * 25
