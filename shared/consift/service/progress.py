"""A job's progress: the time left, and a bar on standard error."""

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

Show = Callable[[int, float, float | None], None]
"""Takes the candidates scored, the fraction done and the seconds left."""

_LEAST_GAIN = 0.02
_LAST_FRACTION = 0.8  # The fraction errs by about 0.1, which past this is half of what is left.
_RECENT = 0.25  # of the time so far
_STEADY = 1.25  # the largest ratio of the two paces


class TimeLeft:
    """Extrapolates the fraction done, where the pace has been steady enough to allow it."""

    def __init__(self) -> None:
        self._readings: list[tuple[float, float]] = []

    def at(self, now: float, fraction: float) -> float | None:
        """Return seconds, if the paces over all of the time and over its last part agree."""
        readings = self._readings
        if not readings or now - readings[-1][0] > (now - readings[0][0]) / 100:
            readings.append((now, fraction))
        started, at_first = readings[0]
        if fraction - at_first < _LEAST_GAIN or fraction > _LAST_FRACTION or now == started:
            return None
        then, earlier = readings[bisect_right(readings, (now - _RECENT * (now - started), 1)) - 1]
        overall, recent = (
            (fraction - at_first) / (now - started),
            (fraction - earlier) / (now - then),
        )
        if max(overall, recent) > _STEADY * min(overall, recent):
            return None
        return (1 - fraction) / overall


@contextmanager
def progress_bar() -> Iterator[Show]:
    layout = "{percentage:3.0f}% |{bar:30}| {elapsed}{postfix}"
    interval = 0.1 if sys.stderr.isatty() else 2.0  # a log should not fill up with bars
    bar = tqdm(total=1000, bar_format=layout, mininterval=interval, miniters=0)
    with bar, logging_redirect_tqdm():

        def show(candidates: int, fraction: float, eta_seconds: float | None) -> None:
            left = f", about {tqdm.format_interval(eta_seconds)} left" if eta_seconds else ""
            bar.set_postfix_str(f"{candidates:,} candidates{left}", refresh=False)
            bar.update(int(fraction * 1000) - bar.n)

        yield show
