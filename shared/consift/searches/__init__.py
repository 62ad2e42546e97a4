"""The searches, by name."""

from typing import Any

from consift.registry import Registry

SEARCHES: Registry[Any] = Registry(
    "search",
    {
        "forward": "consift.searches.sequential:FORWARD",
        "backward": "consift.searches.sequential:BACKWARD",
        "genetic": "consift.searches.genetic:GENETIC",
        "importance": "consift.searches.importance:IMPORTANCE",
        "elimination": "consift.searches.elimination:ELIMINATION",
        "exhaustive": "consift.searches.exhaustive:EXHAUSTIVE",
    },
)
