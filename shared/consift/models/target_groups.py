"""Which outputs belong to each target, and which training rows measured it."""

from typing import NamedTuple

import numpy as np

from consift.arrays import Ints
from consift.data.dataset import Dataset
from consift.models.base import Problem


class TargetGroup(NamedTuple):
    """Targets that the same training rows measured."""

    targets: list[list[int]]
    """The outputs of each."""
    train: Ints

    @property
    def outputs(self) -> list[int]:
        return [output for outputs in self.targets for output in outputs]


def outputs_of_targets(dataset: Dataset) -> list[list[int]]:
    """A numeric target has one output; a class target has one per class."""
    outputs = list(range(dataset.y.shape[1]))
    return [outputs[block] for block in dataset.class_blocks] or [[output] for output in outputs]


def target_groups(problem: Problem) -> list[TargetGroup]:
    """Return one group per set of targets with the same blanks.

    A target that no training row measured is in no group.
    """
    known = ~np.isnan(problem.dataset.y[problem.train])
    groups: dict[bytes, TargetGroup] = {}
    for outputs in outputs_of_targets(problem.dataset):
        measured = known[:, outputs[0]]
        if measured.any():
            group = groups.setdefault(measured.tobytes(), TargetGroup([], problem.train[measured]))
            group.targets.append(outputs)
    return list(groups.values())
