"""Any model with `flag_blanks`: it also sees where the table was blank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.blank_flags import flagged, with_flags
from consift.models.base import Candidate, Fitted, Importances, Predictions, Problem, Wrapper
from consift.models.storing import storable


class FlaggingBlanks(Wrapper):
    def fit(self, problem: Problem, candidate: Candidate, once: bool = False) -> Fitted:
        dataset, _, is_flag = flagged(problem.dataset)
        fitted = self._model.fit(problem._replace(dataset=dataset), candidate, once)
        used = dataset.columns_of(candidate.subset)
        if not is_flag[used].any():
            return fitted
        return FittedWithFlags(fitted, np.cumsum(~is_flag[used]) - 1, is_flag[used])

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        dataset = flagged(problem.dataset).dataset
        return self._model.predict(problem._replace(dataset=dataset), candidates)

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        dataset, origin, _ = flagged(problem.dataset)
        flagged_ones = self._model.importances(problem._replace(dataset=dataset), candidate)
        return Importances(*(np.bincount(origin, values).astype(float) for values in flagged_ones))


@storable
@dataclass
class FittedWithFlags(Fitted):
    fitted: Fitted
    origin: Ints
    is_flag: Mask

    def predict(self, x: Floats) -> Floats:
        return self.fitted.predict(with_flags(x, self.origin, self.is_flag))
