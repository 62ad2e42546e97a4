"""A Gaussian process beside a model that follows noise, whose luck a search would take for merit.

A forest returns a training row's own measurement at that row, and held-out errors do not show what
comes of picking the best such place. A Gaussian process allows for the noise.
"""

from consift.foundation.arrays import Floats
from consift.models.spec import ModelSpec
from consift.prediction.final_model import Blend, final_choice, final_subset
from consift.results.record import Record
from consift.study.choice import Choice

_SMOOTH = {"gaussian_process", "linear", "pls", "polynomial", "ridge"}
_HARMLESS_SHARE = 0.25


def second_opinion(result: Record, x: Floats, predicted: Floats) -> Floats | None:
    """Return `predicted`, moved toward the process by the other models' share in it, if much."""
    share = sum(own.weight for own in final_choice(result).members if own.model.name not in _SMOOTH)
    if share <= _HARMLESS_SHARE:
        return None
    if second_opinion not in result.derived:
        model = ModelSpec(name="gaussian_process", flag_blanks=True)
        result.derived[second_opinion] = Blend(result, Choice.of(model, final_subset(result)))
    process: Blend = result.derived[second_opinion]
    return predicted + share * (process.predict(x) - predicted)
