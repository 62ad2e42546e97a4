"""Which of the unfinished jobs run, and which wait."""

import math
from collections.abc import Mapping

EXTRA_SMALL_JOBS = 4
# A burst of small jobs would otherwise displace each other before any had scored.
_LEAST_RUN_SECONDS = 1.0


def admitted(is_small: Mapping[str, bool], run_seconds: Mapping[str, float], most: int) -> set[str]:
    """Return the `most` oldest jobs, and the newest few small ones of the rest.

    The newest, so that a small job starts at once whatever is queued, and even if those before it
    only seemed small. One that is displaced goes on later from its journal.

    `is_small` has every unfinished job, oldest first, and `run_seconds` those that run now.
    """
    jobs = list(is_small)
    small = [job for job in reversed(jobs[most:]) if is_small[job]]
    small.sort(key=lambda job: run_seconds.get(job, math.inf) >= _LEAST_RUN_SECONDS)
    return {*jobs[:most], *small[:EXTRA_SMALL_JOBS]}
