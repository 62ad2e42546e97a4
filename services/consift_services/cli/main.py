"""The entry point: gathers the commands, and turns Consift's errors into one message."""

import atexit
import gc
from typing import Any

import click

from consift.errors import ConsiftError, InputError
from consift.registry import Registry

COMMANDS: Registry[click.Command] = Registry(
    "command",
    {
        "run": "consift_services.cli.run:run",
        "inspect": "consift_services.cli.inspect:inspect",
        "predict": "consift_services.cli.predict:predict",
        "plan": "consift_services.cli.design:plan",
        "next": "consift_services.cli.design:next_runs",
        "design": "consift_services.cli.design:design",
        "space": "consift_services.cli.design:space",
        "serve": "consift_services.cli.role_commands:serve",
        "worker": "consift_services.cli.role_commands:worker",
        "api": "consift_services.cli.role_commands:api",
        "coordinator": "consift_services.cli.role_commands:coordinator",
        "submit": "consift_services.cli.remote:submit",
        "status": "consift_services.cli.remote:status",
        "cancel": "consift_services.cli.remote:cancel",
        "backup": "consift_services.cli.backup_commands:backup",
        "restore": "consift_services.cli.backup_commands:restore",
        "demo": "consift_services.cli.demo:demo",
    },
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return COMMANDS.get(cmd_name)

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
    atexit.register(gc.freeze)  # collecting numba's objects on the way out takes half a second
