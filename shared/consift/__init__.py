"""Consensus feature selection for small, wide tables.

Names are imported on first use, so `import consift` is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from consift import metrics as metrics
    from consift.client import Client as Client
    from consift.curves.kinetics import curve_summary as curve_summary
    from consift.errors import ConsiftError as ConsiftError
    from consift.errors import InputError as InputError
    from consift.errors import JobError as JobError
    from consift.estimators.chain import LagChainRegressor as LagChainRegressor
    from consift.estimators.forests import BaggedTrees as BaggedTrees
    from consift.estimators.forests import ExtraTrees as ExtraTrees
    from consift.estimators.selectors import ConsensusSelector as ConsensusSelector
    from consift.estimators.selectors import GeneticSelector as GeneticSelector
    from consift.estimators.selectors import SequentialSelector as SequentialSelector
    from consift.jobs.result import Result as Result
    from consift.jobs.running import compare as compare
    from consift.jobs.running import select as select
    from consift.reading.sources import read_table as read_table
    from consift.study.consensus import stability as stability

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
    "Result": "consift.jobs.result",
    "SequentialSelector": "consift.estimators.selectors",
    "compare": "consift.jobs.running",
    "curve_summary": "consift.curves.kinetics",
    "read_table": "consift.reading.sources",
    "select": "consift.jobs.running",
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
