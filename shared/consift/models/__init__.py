"""The learners, by name."""

from consift.models.base import Model
from consift.models.boosting import BOOSTING
from consift.models.forests import BAGGING, EXTRA_TREES
from consift.models.linear import LINEAR
from consift.models.mlp import MLP
from consift.models.pls import PLS
from consift.models.polynomial import POLYNOMIAL
from consift.models.response_surface import RESPONSE_SURFACE
from consift.models.self_tuning import GAUSSIAN_PROCESS, RIDGE
from consift.models.svr import SVR
from consift.registry import Registry

MODELS: Registry[Model] = Registry(
    "model",
    {
        "bagging": BAGGING,
        "extra_trees": EXTRA_TREES,
        "linear": LINEAR,
        "polynomial": POLYNOMIAL,
        "svr": SVR,
        "mlp": MLP,
        "ridge": RIDGE,
        "gaussian_process": GAUSSIAN_PROCESS,
        "pls": PLS,
        "response_surface": RESPONSE_SURFACE,
        "boosting": BOOSTING,
    },
    plugins="consift.models",
)
