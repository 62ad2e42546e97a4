"""From a goal to rows worth making: a finished job's model, run backwards."""

from consift.design.designing import LIKELY, Design, design_for, design_query
from consift.design.form import design_form
from consift.design.request import MOST_DESIGNS, DesignRequest
from consift.design.variables import variables_of

__all__ = [
    "LIKELY",
    "MOST_DESIGNS",
    "Design",
    "DesignRequest",
    "design_for",
    "design_form",
    "design_query",
    "variables_of",
]
