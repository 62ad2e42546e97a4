"""From a goal to rows worth making: a finished job's model, run backwards."""

from consift.design.designing import Design, design_for, design_query
from consift.design.form import design_form
from consift.design.request import DesignRequest

__all__ = ["Design", "DesignRequest", "design_for", "design_form", "design_query"]
