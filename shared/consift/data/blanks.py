"""What stands in for a blank feature."""

import numpy as np

from consift.arrays import Floats


def medians(train: Floats) -> Floats:
    """Return the median of each column without its blanks, or 0 if it holds nothing else."""
    ordered = np.sort(train, axis=0)  # blanks go last
    known = np.count_nonzero(~np.isnan(train), axis=0)
    columns = np.arange(train.shape[1])
    middle = (ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2
    return np.where(known > 0, middle, 0.0)
