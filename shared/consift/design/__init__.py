"""From no data to a formulation: plans, next runs, designs and design spaces."""

from consift.design.design_space import design_space_query as design_space_query
from consift.design.designing import LIKELY as LIKELY
from consift.design.designing import Design as Design
from consift.design.designing import design_for as design_for
from consift.design.designing import design_query as design_query
from consift.design.next_runs import next_runs_for as next_runs_for
from consift.design.next_runs import next_runs_query as next_runs_query
from consift.design.planning import plan_for as plan_for
from consift.design.planning import plan_query as plan_query
from consift.design.request import DesignRequest as DesignRequest
from consift.design.request import DesignSpaceRequest as DesignSpaceRequest
from consift.design.request import NextRunsRequest as NextRunsRequest
from consift.design.request import PlanRequest as PlanRequest
from consift.design.variables import design_form as design_form
