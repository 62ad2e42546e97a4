"""Specs that earlier releases stored, in today's terms."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from consift.registry import SHADOWED

_OF_SELECT = {"preset", "methods", "final_model", "outer_folds", "racing"}
_OF_COMPARE = {"models", "links"}


def upgraded(spec: Any) -> Any:
    """Up to 0.2.0 a stored spec held every key of both kinds of job, which gives it away."""
    if not (isinstance(spec, Mapping) and spec.keys() >= _OF_SELECT | _OF_COMPARE):
        return spec
    unused = _OF_SELECT if spec.get("kind") == "compare" else _OF_COMPARE
    found = {key: value for key, value in spec.items() if key not in unused}
    with suppress(KeyError, TypeError):  # what is malformed is for validation to name
        if "models" in found:
            found["models"] = [upgraded_model(model) for model in found["models"]]
        else:
            found["final_model"] = upgraded_model(found["final_model"])
            found["methods"] = [m | {"model": upgraded_model(m["model"])} for m in found["methods"]]
    return found


def upgraded_model(model: Any) -> Any:
    """Up to 0.2.0, `pls` had two components by default, and some names were free for packages."""
    if model["name"] == "pls":
        return model | {"params": {"n_components": 2} | model["params"]}
    if model["name"] in ("ridge", "gaussian_process"):
        return model | {"name": SHADOWED + model["name"]}
    return model
