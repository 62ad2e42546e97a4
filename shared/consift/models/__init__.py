"""The learners, by name."""

from typing import Any

from consift.registry import Registry

MODELS: Registry[Any] = Registry(
    "model",
    {
        "bagging": "consift.models.forests:BAGGING",
        "extra_trees": "consift.models.forests:EXTRA_TREES",
        "linear": "consift.models.linear:LINEAR",
        "polynomial": "consift.models.polynomial:POLYNOMIAL",
        "svr": "consift.models.svr:SVR",
        "mlp": "consift.models.mlp:MLP",
        "ridge": "consift.models.self_tuning:RIDGE",
        "gaussian_process": "consift.models.self_tuning:GAUSSIAN_PROCESS",
        "pls": "consift.models.pls:PLS",
    },
    plugins="consift.models",
)
