"""From a spec's model to the code that fits it."""

from typing import Annotated

from pydantic import AfterValidator

from consift.errors import InputError, suggestion
from consift.models import MODELS
from consift.models.base import Model
from consift.models.chain import Chained
from consift.models.flagging import FlaggingBlanks
from consift.models.spec import ModelSpec


def _known(model: ModelSpec) -> ModelSpec:
    if model.estimator is None:
        MODELS.check(model.name)
    elif not (hasattr(model.estimator, "fit") and hasattr(model.estimator, "predict")):
        raise ValueError(f"Give a model by name. {suggestion('', MODELS)}")
    return model


KnownModel = Annotated[ModelSpec, AfterValidator(_known)]
"""A spec's model, once it is known to be installed."""


def model_for(spec: ModelSpec) -> Model:
    learner = learner_for(spec)
    return learner if spec.link == "none" else Chained(learner)


def learner_for(spec: ModelSpec) -> Model:
    """Return the model without its link."""
    return FlaggingBlanks(_named(spec)) if spec.flag_blanks else _named(spec)


def _named(spec: ModelSpec) -> Model:
    """An entry point may name a `Model` or a scikit-learn estimator, as an object or its class."""
    found = spec.estimator
    try:
        found = MODELS[spec.name] if found is None else found
        found = found() if isinstance(found, type) else found
    except Exception as error:
        raise InputError(f"The model {spec.name} cannot be loaded: {error!r}", "model") from error
    if isinstance(found, Model):
        return found
    if not (hasattr(found, "fit") and hasattr(found, "predict")):
        raise InputError(
            f"The model {spec.name} is neither a Consift model nor an estimator. "
            "Its package must name an object with `fit` and `predict`.",
            "model",
        )
    from consift.models.given_estimator import (
        GivenEstimator,  # imports scikit-learn, which takes a second
    )

    return GivenEstimator(found)
