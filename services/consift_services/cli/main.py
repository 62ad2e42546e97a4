"""The entry point: gathers the commands, and turns Consift's errors into one message."""

import atexit
import gc
from typing import Any

import click

from consift.errors import ConsiftError, InputError
from consift_services.cli.backup_commands import backup, restore
from consift_services.cli.inspect import inspect
from consift_services.cli.job_commands import cancel, run, status, submit
from consift_services.cli.role_commands import api, coordinator, demo, serve, worker
from consift_services.cli.study_commands import design, next_runs, plan, predict, space


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of a study, not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ConsiftError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="consift")
def main() -> None:
    """Find the few variables of a table that matter, and how well they predict."""
    gc.set_threshold(10_000)  # rarer garbage collection makes the imports about 14% quicker
    atexit.register(gc.freeze)  # collecting numba's objects on the way out takes half a second


for _command in (
    *(run, inspect, predict, plan, next_runs, design, space),
    *(serve, worker, api, coordinator, submit, status, cancel, backup, restore, demo),
):
    main.add_command(_command)
