"""Specs that earlier releases stored, in today's terms."""

from collections.abc import Mapping
from typing import Any

_OF_SELECT = {"preset", "methods", "final_model", "outer_folds", "racing"}
_OF_COMPARE = {"models", "links"}


def upgraded(spec: Any) -> Any:
    """Up to 0.2.0 a stored spec held every key of both kinds of job, which gives it away."""
    if not (isinstance(spec, Mapping) and spec.keys() >= _OF_SELECT | _OF_COMPARE):
        return spec
    unused = _OF_SELECT if spec.get("kind") == "compare" else _OF_COMPARE
    return {key: value for key, value in spec.items() if key not in unused}
