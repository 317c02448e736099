"""What the commands share: options, and how an error ends one."""

import errno
import tomllib
from pathlib import Path
from typing import Any

import click

from deapcta.core.errors import DeapctaError, describe

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
PATH = click.Path(path_type=Path)


class Command(click.Command):
    """Ends in one message and a non-zero status, whenever the cause is in the user's hands."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (DeapctaError, MemoryError) as error:
            raise click.ClickException(describe(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


def _parse_changes(context: click.Context, option: click.Parameter, assignments: tuple[str, ...]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for assignment in assignments:
        field, equals, text = assignment.partition("=")
        *sections, name = field.strip().split(".")
        if not equals:
            raise click.BadParameter(f"write '{assignment}' as FIELD=VALUE, as in network.hidden=20")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text.strip()  # a word needs no quotes
        table = changes
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise click.BadParameter(f"{section} is given a value, so {field} cannot be set too")
        table[name] = value
    return changes


set_option = click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="FIELD=VALUE",
    callback=_parse_changes,
    help="Change a field of the task, as in network.hidden=20. May be repeated.",
)
engine_option = click.option(
    "--engine", type=click.Choice(["kinematic", "box2d", "python"], case_sensitive=False), help="The simulator."
)
network_option = click.option(
    "--network", type=click.Choice(["elman", "graph", "mlp"], case_sensitive=False), help="In place of the task's own."
)
method_option = click.option("--method", help="Only this method.")
run_option = click.option("--run", type=click.IntRange(0), help="Only this run, counted from 0.")
