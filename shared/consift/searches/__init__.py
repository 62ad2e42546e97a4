"""The searches, by name."""

from consift.searches.base import Search
from consift.searches.elimination import ELIMINATION
from consift.searches.exhaustive import EXHAUSTIVE
from consift.searches.genetic import GENETIC
from consift.searches.importance import IMPORTANCE
from consift.searches.sequential import BACKWARD, FORWARD

SEARCHES: dict[str, Search] = {
    "forward": FORWARD,
    "backward": BACKWARD,
    "genetic": GENETIC,
    "importance": IMPORTANCE,
    "elimination": ELIMINATION,
    "exhaustive": EXHAUSTIVE,
}
