"""The searches, by name."""

from typing import TYPE_CHECKING

from consift.registry import Registry

if TYPE_CHECKING:
    from consift.searches.base import Search

SEARCHES: "Registry[Search]" = Registry(
    "search",
    {
        "forward": "consift.searches.sequential:FORWARD",
        "backward": "consift.searches.sequential:BACKWARD",
        "genetic": "consift.searches.genetic:GENETIC",
        "importance": "consift.searches.importance:IMPORTANCE",
        "elimination": "consift.searches.elimination:ELIMINATION",
    },
)
