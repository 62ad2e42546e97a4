"""The learners, by name."""

from typing import Any

from consift.registry import Registry

MODELS: Registry[Any] = Registry(
    "model",
    {
        "bagging": "consift.models.forests:BAGGING",
        "extra_trees": "consift.models.forests:EXTRA_TREES",
        "linear": "consift.models.learners:LINEAR",
        "polynomial": "consift.models.learners:POLYNOMIAL",
        "svr": "consift.models.learners:SVR",
        "mlp": "consift.models.learners:MLP",
        "pls": "consift.models.learners:PLS",
    },
    plugins="consift.models",
)
