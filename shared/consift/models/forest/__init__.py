"""Consift's own forest engine: many subsets at once, one column per SIMD lane."""


def warm_up() -> None:
    """Load the kernel now, compiling it if this install has not yet."""
    import numpy as np

    from consift.models.forest.growing import Forest, salts_for
    from consift.models.forest.kept import FittedForest

    forest = FittedForest(np.eye(2), np.eye(2), Forest(False, 1), salts_for(["a", "b"]), False)
    forest.keep_trees()
    forest.predict(np.eye(2))
