"""A job's progress as a bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

Show = Callable[[int, float, float | None], None]
"""Takes the candidates scored, the fraction done and the seconds left."""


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
