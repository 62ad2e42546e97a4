"""From a spec's model to the code that fits it."""

from typing import Annotated

from pydantic import AfterValidator

from consift.errors import InputError, suggestion
from consift.models import MODELS
from consift.models.base import Model
from consift.models.chain import Chained
from consift.models.flagging import FlaggingBlanks
from consift.models.spec import ModelSpec
from consift.models.transforming import Transforming


def _known(model: ModelSpec) -> ModelSpec:
    if model.estimator is None:
        MODELS.check(model.name)
    elif not (hasattr(model.estimator, "fit") and hasattr(model.estimator, "predict")):
        raise ValueError(f"Give a model by name. {suggestion('', MODELS)}")
    return model


KnownModel = Annotated[ModelSpec, AfterValidator(_known)]
"""A spec's model, once it is known to be installed."""


def model_for(spec: ModelSpec) -> Model:
    if spec.link == "none":
        return learner_for(spec)
    chained = Chained(learner_for(spec.after([])))
    return Transforming(chained) if spec.transforms else chained


def learner_for(spec: ModelSpec) -> Model:
    """Return the model without its link."""
    learner = FlaggingBlanks(_named(spec)) if spec.flag_blanks else _named(spec)
    return Transforming(learner) if spec.transforms else learner


def _named(spec: ModelSpec) -> Model:
    """An entry point may name a `Model` or a scikit-learn estimator, as an object or its class."""
    named = spec.estimator
    try:
        named = MODELS[spec.name] if named is None else named
        named = named() if isinstance(named, type) else named
    except Exception as error:
        raise InputError(f"The model {spec.name} cannot be loaded: {error!r}", "model") from error
    if isinstance(named, Model):
        return named
    if not (hasattr(named, "fit") and hasattr(named, "predict")):
        raise InputError(
            f"The model {spec.name} is neither a Consift model nor an estimator. "
            "Its package must name an object with `fit` and `predict`.",
            "model",
        )
    from consift.models.given_estimator import GivenEstimator  # loads scikit-learn

    return GivenEstimator(named)
