"""The options of the service's roles. Each is also a CONSIFT_* variable."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., None])

DEFAULT_PORT = 8000
_POSITIVE = click.FloatRange(0, min_open=True)


def setting(name: str, meaning: str, **details: Any) -> Callable[[Command], Command]:
    variable = f"CONSIFT_{name.upper().replace('-', '_')}"
    return click.option(
        f"--{name}", help=meaning, envvar=variable, show_envvar=True, show_default=True, **details
    )


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add_all(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add_all


def _names(_: click.Context, __: click.Parameter, text: str) -> tuple[str, ...]:
    return tuple(text.lower().replace(",", " ").split())


def _secret(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    """A token that was read from a file often ends in a line break."""
    token = (text or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise click.BadParameter("Use printable ASCII characters only, as it travels in a header.")
    return token or None


def token_option(command: Command) -> Command:
    meaning = "The server's secret. Prefer the variable, which other users cannot see."
    return setting("token", meaning, callback=_secret)(command)


def data_dir_option(command: Command) -> Command:
    folder = click.Path(file_okay=False, path_type=Path)
    return setting(
        "data-dir", "The folder of the SQLite store.", type=folder, default="consift-data"
    )(command)


def store_options(command: Command) -> Command:
    meaning = "PostgreSQL in the place of SQLite, as postgresql://USER:PASSWORD@HOST:5432/DATABASE."
    return data_dir_option(setting("store", meaning, metavar="URL")(command))


def broker_option(*, required: bool) -> Callable[[Command], Command]:
    meaning = "Redis, as redis://:PASSWORD@HOST:6379/0."
    meaning += "" if required else " Without it, processes on this machine do the scoring."
    return setting("broker", meaning, metavar="URL", required=required)


def scoring_options(command: Command) -> Command:
    add = _together(
        setting("concurrency", "Processes that score.  [default: cores]", type=click.IntRange(1)),
        setting(
            "health-file",
            "A file that is touched as long as this role works.",
            type=click.Path(dir_okay=False, path_type=Path),
        ),
    )
    return add(command)


def api_options(command: Command) -> Command:
    add = _together(
        setting("host", "Any address but loopback needs a token.", default="127.0.0.1"),
        setting(
            "port", "0 takes any free one.", type=click.IntRange(0, 65535), default=DEFAULT_PORT
        ),
        token_option,
        setting(
            "allowed-hosts",
            "Other names of this server.",
            metavar="A,B",
            default="",
            callback=_names,
        ),
        setting("max-upload-mb", "Largest request.", type=_POSITIVE, default=100),
        setting("max-request-mb", "Memory for one request.", type=_POSITIVE, default=4000),
        setting("max-fits", "Most model fits in one job.", type=_POSITIVE, default=20_000_000),
        setting(
            "max-cells",
            "Most cells in a job's table, with a column per category.",
            type=click.IntRange(1, 100_000_000),
            default=25_000_000,
        ),
        setting("max-queued-jobs", "Most unfinished jobs.", type=click.IntRange(1), default=1000),
    )
    return add(command)


def coordinator_options(command: Command) -> Command:
    add = _together(
        setting(
            "max-running-jobs",
            "Jobs that run at once, besides four small ones.",
            type=click.IntRange(1),
            default=16,
        ),
        setting("max-job-mb", "Memory for one job's study.", type=_POSITIVE, default=2000),
        setting(
            "task-seconds",
            "Work per queue message; 0 sends each candidate alone.",
            type=click.FloatRange(0, 1),
            default=0.25,
        ),
        setting(
            "task-timeout", "Seconds until a task counts as hung.", type=_POSITIVE, default=900
        ),
    )
    return add(command)
