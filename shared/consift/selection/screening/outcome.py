"""What the screening stage finds."""

from typing import TypedDict

LEVEL = 0.05
"""A feature is confirmed if its adjusted p-value is at most this."""


class Screening(TypedDict):
    p_values: list[float]
    p_adjusted: list[float]
    confirmed: list[int]
    """The strongest first."""
    eligible: list[int]
    """The rest look like noise: they go neither with the targets nor with any other feature."""
    labels: list[int]
    """Grouping factors, such as a lot. They may predict, but are never confirmed."""
    signal: bool
    """Whether the features predict at all, singly or together."""
    products: list[tuple[int, int, int, float]]
    """Two features that act together, the output that shows it most, and how strongly."""
    replicates_are_runs: bool
    """Whether equal rows of an experiment prove independent, unlike the vessels of one batch."""
