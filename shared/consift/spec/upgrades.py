"""Specs that earlier releases stored, in today's terms."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from consift.registry import SHADOWED

_OF_SELECT = {"preset", "methods", "final_model", "outer_folds", "racing"}
_OF_COMPARE = {"models", "links"}
_SEARCHES_OF_0_3_0 = ["elimination", "elimination", "importance", "forward"]


def upgraded(spec: Any) -> Any:
    """Up to 0.3.0 a stored spec did not name its procedure."""
    spec = _of_one_kind(spec)
    if not (isinstance(spec, Mapping) and spec.keys() >= _OF_SELECT) or "procedure" in spec:
        return spec
    with suppress(KeyError, TypeError):  # what is malformed is for validation to name
        had_default_searches = [m["search"] for m in spec["methods"]] == _SEARCHES_OF_0_3_0
        stacks = spec["final_model"] == "auto" or had_default_searches
        return {**spec, "procedure": "stacking" if stacks else "consensus"}
    return spec


def _of_one_kind(spec: Any) -> Any:
    """Up to 0.2.0 a stored spec held every key of both kinds of job, which gives it away."""
    if not (isinstance(spec, Mapping) and spec.keys() >= _OF_SELECT | _OF_COMPARE):
        return spec
    unused = _OF_SELECT if spec.get("kind") == "compare" else _OF_COMPARE
    kept = {key: value for key, value in spec.items() if key not in unused}
    with suppress(KeyError, TypeError):  # what is malformed is for validation to name
        if "models" in kept:
            kept["models"] = [upgraded_model(model) for model in kept["models"]]
        else:
            kept["final_model"] = upgraded_model(kept["final_model"])
            kept["methods"] = [m | {"model": upgraded_model(m["model"])} for m in kept["methods"]]
    return kept


def upgraded_model(model: Any) -> Any:
    """Up to 0.2.0, `pls` had two components by default, and some names were free for packages."""
    if model["name"] == "pls":
        return model | {"params": {"n_components": 2} | model["params"]}
    if model["name"] in ("ridge", "gaussian_process"):
        return model | {"name": SHADOWED + model["name"]}
    return model
