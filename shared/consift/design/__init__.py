"""From no data to a formulation: plans, next runs, designs and design spaces."""

from consift.design.design_space import design_space_query
from consift.design.designing import LIKELY, Design, design_for, design_query
from consift.design.form import design_form
from consift.design.next_runs import next_runs_for, next_runs_query
from consift.design.planning import plan_for, plan_query
from consift.design.request import (
    MOST_DESIGNS,
    DesignRequest,
    DesignSpaceRequest,
    NextRunsRequest,
    PlanRequest,
)
from consift.design.variables import variables_of

__all__ = [
    "LIKELY",
    "MOST_DESIGNS",
    "Design",
    "DesignRequest",
    "DesignSpaceRequest",
    "NextRunsRequest",
    "PlanRequest",
    "design_for",
    "design_form",
    "design_query",
    "design_space_query",
    "next_runs_for",
    "next_runs_query",
    "plan_for",
    "plan_query",
    "variables_of",
]
