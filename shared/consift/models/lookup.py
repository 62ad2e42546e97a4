"""From a spec's model to the code that fits it."""

from consift.models import MODELS
from consift.models.base import Model
from consift.spec import ModelSpec


def model_for(spec: ModelSpec) -> Model:
    model: Model = MODELS[spec.name]
    return model
