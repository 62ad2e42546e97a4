"""Bagged trees and extra trees in numba, grown for many subsets of columns at once.

Both are fully grown regression trees that minimise the squared error, summed over the targets.
Bagging (Breiman 1996, "Bagging predictors") draws a bootstrap sample and tries every threshold.
Extra trees (Geurts, Ernst and Wehenkel 2006, "Extremely randomized trees") use all rows and try
one random threshold per column.

Start reading at `growing`, which calls the kernel in `trees`. `structures` defines the terms.
"""


def warm_up() -> None:
    """Load the kernel now, compiling it if this install has not yet."""
    import numpy as np

    from consift.models.forest.growing import Forest, salts_for
    from consift.models.forest.kept import FittedForest

    forest = FittedForest(np.eye(2), np.eye(2), Forest(False, 1), salts_for(["a", "b"]), False)
    forest.keep_trees()
    forest.predict(np.eye(2))
