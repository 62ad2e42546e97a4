"""Consensus feature selection for small, wide tables.

Names are imported on first use, so `import consift` is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from consift import metrics as metrics
    from consift.errors import ConsiftError as ConsiftError
    from consift.errors import InputError as InputError
    from consift.errors import JobError as JobError
    from consift.result import Result as Result

_HOMES = {
    "BaggedTrees": "consift.estimators.forests",
    "Client": "consift.client",
    "ConsensusSelector": "consift.estimators.selectors",
    "ConsiftError": "consift.errors",
    "ExtraTrees": "consift.estimators.forests",
    "GeneticSelector": "consift.estimators.selectors",
    "InputError": "consift.errors",
    "JobError": "consift.errors",
    "LagChainRegressor": "consift.estimators.chain",
    "Result": "consift.result",
    "SequentialSelector": "consift.estimators.selectors",
    "compare": "consift.local",
    "curve_summary": "consift.kinetics",
    "read_table": "consift.tables.reading",
    "select": "consift.local",
    "stability": "consift.study.consensus",
}

__all__ = [*_HOMES, "metrics"]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return importlib.import_module("consift.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'consift' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
