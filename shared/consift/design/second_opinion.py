"""A Gaussian process beside a model that follows noise, whose luck a search would take for merit.

A forest returns a training row's own measurement at that row, and held-out errors do not show what
comes of picking the best such place. A Gaussian process allows for the noise.
"""

from consift.arrays import Floats
from consift.models.spec import ModelSpec
from consift.prediction.final_model import Blend, final_choice, final_subset
from consift.results.record import Record, cached_on_record
from consift.study.choice import Choice

_SMOOTH = {"gaussian_process", "linear", "pls", "polynomial", "ridge"}
_HARMLESS_SHARE = 0.25
"""Models that are not smooth may have this much of a blend's weight without a second opinion."""


def second_opinion(result: Record, x: Floats, predicted: Floats) -> Floats | None:
    """Move `predicted` toward a Gaussian process, by the weight of the models that follow noise."""
    share = sum(own.weight for own in final_choice(result).members if own.model.name not in _SMOOTH)
    if share <= _HARMLESS_SHARE:
        return None
    return predicted + share * (_process(result).predict(x) - predicted)


@cached_on_record
def _process(result: Record) -> Blend:
    model = ModelSpec(name="gaussian_process", flag_blanks=True)
    return Blend(result, Choice.of(model, final_subset(result)))
