"""Consensus feature selection for small, wide tables.

Names are imported on first use, so `import consift` is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from consift import metrics as metrics
    from consift.client import Client as Client
    from consift.data.curves.kinetics import curve_summary as curve_summary
    from consift.design.planning import plan as plan
    from consift.errors import ConsiftError as ConsiftError
    from consift.errors import InputError as InputError
    from consift.errors import JobError as JobError
    from consift.estimators.forest_regressors import BaggedTrees as BaggedTrees
    from consift.estimators.forest_regressors import ExtraTrees as ExtraTrees
    from consift.estimators.lag_chain import LagChainRegressor as LagChainRegressor
    from consift.estimators.selectors import ConsensusSelector as ConsensusSelector
    from consift.estimators.selectors import GeneticSelector as GeneticSelector
    from consift.estimators.selectors import SequentialSelector as SequentialSelector
    from consift.reading.sources import read_table as read_table
    from consift.result import Result as Result
    from consift.running import compare as compare
    from consift.running import select as select
    from consift.selection.consensus import stability as stability

_HOMES = {
    "BaggedTrees": "consift.estimators.forest_regressors",
    "Client": "consift.client",
    "ConsensusSelector": "consift.estimators.selectors",
    "ConsiftError": "consift.errors",
    "ExtraTrees": "consift.estimators.forest_regressors",
    "GeneticSelector": "consift.estimators.selectors",
    "InputError": "consift.errors",
    "JobError": "consift.errors",
    "LagChainRegressor": "consift.estimators.lag_chain",
    "Result": "consift.result",
    "SequentialSelector": "consift.estimators.selectors",
    "compare": "consift.running",
    "curve_summary": "consift.data.curves.kinetics",
    "plan": "consift.design.planning",
    "read_table": "consift.reading.sources",
    "select": "consift.running",
    "stability": "consift.selection.consensus",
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
