"""Asking which features beat chance on some rows."""

from dataclasses import replace
from typing import NamedTuple

from consift.data.splits import Split
from consift.data.subsets import Subset, subset_of
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.spec.resolved import Resolved
from consift.study.splitting import setup_for
from consift.study.steps import Steps, outcomes


class Screened(NamedTuple):
    confirmed: list[int]
    """The strongest first."""
    eligible: Subset
    labels: list[int]
    signal: bool
    p_values: list[float]


def screened(spec: Resolved, within: Split | None, twins: bool = True) -> Steps[Screened]:
    """Test the training rows of `within`, or all rows. Without `twins` there are no p-values."""
    setup = setup_for(spec, Split("whole", within=within), ModelSpec())
    setup = replace(setup, output="screening", options={"twins": twins})
    (found,) = yield from outcomes(setup, [Candidate(0, 1)])
    assert isinstance(found, dict)
    return Screened(**found)._replace(eligible=subset_of(found["eligible"]))
