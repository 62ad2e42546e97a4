"""The options of the service's roles. Each is also a CONSIFT_* variable."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

Option = Callable[[Callable[..., None]], Callable[..., None]]

DEFAULT_PORT = 8000
_POSITIVE = click.FloatRange(0, min_open=True)
_COUNT = click.IntRange(1)
_FILE = click.Path(dir_okay=False, path_type=Path)


def setting(name: str, meaning: str, **details: Any) -> Option:
    variable = f"CONSIFT_{name.upper().replace('-', '_')}"
    return click.option(
        f"--{name}", help=meaning, envvar=variable, show_envvar=True, show_default=True, **details
    )


def together(*options: Option) -> Option:
    """Return one decorator that adds these options, in this order."""
    return lambda command: reduce(lambda so_far, add: add(so_far), reversed(options), command)


def _names(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, ...]:
    return tuple((text or "").lower().replace(",", " ").split())


def _secret(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    """A token that was read from a file often ends in a line break."""
    token = (text or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise click.BadParameter("Use printable ASCII characters only, as it travels in a header.")
    return token or None


token_option = setting(
    "token", "The server's secret. Prefer the variable, which others cannot see.", callback=_secret
)
store_options = together(
    setting(
        "data-dir",
        "The folder of the SQLite store.",
        type=click.Path(file_okay=False, path_type=Path),
        default="consift-data",
    ),
    setting("store", "Or else postgresql://USER:PASSWORD@HOST:5432/DATABASE.", metavar="URL"),
)
scoring_options = together(
    setting("concurrency", "Processes that score.  [default: cores]", type=_COUNT),
    setting("health-file", "Is touched as long as this role works.", type=_FILE),
)
api_options = together(
    setting("host", "Any address but loopback needs a token.", default="127.0.0.1"),
    setting("port", "0 takes any free one.", type=click.IntRange(0, 65535), default=DEFAULT_PORT),
    token_option,
    setting("allowed-hosts", "This server's other names.", metavar="A,B", callback=_names),
    setting("max-upload-mb", "Largest request.", type=_POSITIVE, default=100),
    setting("max-request-mb", "Memory for one request.", type=_POSITIVE, default=4000),
    setting("max-fits", "Most model fits in one job.", type=_POSITIVE, default=20_000_000),
    setting(
        "max-cells",
        "Most cells in a job's table, with a column per category.",
        type=click.IntRange(1, 100_000_000),
        default=25_000_000,
    ),
    setting("max-queued-jobs", "Most unfinished jobs.", type=_COUNT, default=1000),
)
coordinator_options = together(
    setting("max-running-jobs", "Jobs at once, besides four small ones.", type=_COUNT, default=16),
    setting("max-job-mb", "Memory for one job's study.", type=_POSITIVE, default=2000),
    setting(
        "task-seconds",
        "Work per queue message; 0 sends each candidate alone.",
        type=click.FloatRange(0, 1),
        default=0.25,
    ),
    setting("task-timeout", "Seconds until a task counts as hung.", type=_POSITIVE, default=900),
)


def broker_option(*, required: bool) -> Option:
    meaning = "Redis, as redis://:PASSWORD@HOST:6379/0."
    meaning += "" if required else " Without it, processes on this machine do the scoring."
    return setting("broker", meaning, metavar="URL", required=required)
