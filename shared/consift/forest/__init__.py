"""Consift's own forest engine: many subsets at once, one column per SIMD lane."""


def warm_up() -> None:
    """Load the kernel now, compiling it if this install has not yet."""
    import numpy as np

    from consift.forest.growing import Forest, predict_rows

    predict_rows(np.eye(2), np.eye(2), np.eye(2), Forest(bootstrap=False, trees=1))
