"""The options that describe a job, shared by the commands that take one."""

import csv
import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from consift.errors import InputError

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_COLUMN_OPTIONS = {
    "targets": "Columns to predict, in time order.",
    "ignore": "Columns that are not features.",
    "group": "Columns whose rows never straddle a split.",
    "keep": "Features in every subset.",
    "categorical": "Further columns to treat as categories.",
}

_OPTIONS = [
    click.option("--job", type=EXISTING_FILE, help="A JSON spec. Other options override it."),
    *(
        click.option(f"--{name}", metavar="A,B", multiple=True, help=meaning)
        for name, meaning in _COLUMN_OPTIONS.items()
    ),
    click.option("--no-group", is_flag=True, help="Split plain rows, even equal ones."),
    click.option("--kind", help="select (the default) or compare."),
    click.option("--metric", help="arrmse (the default), f2, rmse, mae, mape, r2, ..."),
    click.option("--preset", help="default or paper."),
    click.option("--task", help="regression or classification."),
    click.option("--sheet", help="The worksheet to read."),
    click.option("--target-scale", type=float, help="100 turns fractions into percent."),
    click.option("--f2-cutoff", type=float, help="Use only one point past this percent."),
    click.option("--outer-folds", type=int, help="Folds of the honest estimate; 0 skips it."),
    click.option("--racing/--no-racing", default=None, help="Drop hopeless candidates early."),
    click.option("--seed", type=int, help="The same seed gives the same result."),
]

_SPEC_KEYS = (
    *_COLUMN_OPTIONS,
    *("kind", "metric", "preset", "task", "sheet", "target_scale", "f2_cutoff"),
    *("outer_folds", "racing", "seed"),
)


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the job options to a command, which gets them as one `spec` mapping."""

    @wraps(command)
    def with_spec(job: Path | None, no_group: bool, **options: Any) -> None:
        given = {key: value for key in _SPEC_KEYS if (value := options.pop(key)) not in (None, ())}
        for key in given.keys() & _COLUMN_OPTIONS:
            given[key] = [name for text in given[key] for name in _split_names(text)]
        if no_group and given.setdefault("group", False):
            raise InputError("Give --group or --no-group, not both.", "group")
        command(spec=(_read_job(job) if job else {}) | given, **options)

    for option in reversed(_OPTIONS):
        with_spec = option(with_spec)
    return with_spec


def _split_names(text: str) -> list[str]:
    """Names are one CSV line, so a name with a comma goes in double quotes."""
    line = " ".join(text.splitlines())  # as the reader does with a wrapped header
    return [name for name in next(csv.reader([line], skipinitialspace=True), []) if name]


def _read_job(path: Path) -> dict[str, Any]:
    try:
        spec = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(spec, dict):
        raise InputError(f'{path} must hold one JSON object, such as {{"targets": ["y"]}}.')
    return spec
