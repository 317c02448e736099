"""What the commands share: options, and how an error ends one."""

import errno
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from deapcta.core.errors import DeapctaError, describe
from deapcta.core.fields import nested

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


def _assignments(texts: tuple[str, ...], example: str) -> Iterator[tuple[str, str]]:
    for text in texts:
        field, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"write '{text}' as {example}")
        yield field.strip(), value


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()  # a word needs no quotes


def _parse_changes(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    pairs = _assignments(texts, "FIELD=VALUE, as in network.hidden=20")
    try:
        return nested({field: _value(text) for field, text in pairs})
    except DeapctaError as error:
        raise click.BadParameter(str(error)) from None


def parse_sweep(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[Any]]:
    sweep: dict[str, list[Any]] = {}
    for field, text in _assignments(texts, "FIELD=A,B, as in population=50,200"):
        values = _value(f"[{text}]")
        sweep.setdefault(field, []).extend(values if isinstance(values, list) else map(_value, text.split(",")))
    return sweep


def parse_names(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """The last = parts the two, since a method's settings have their own."""
    pairs = [text.rpartition("=") for text in texts]
    if not all(method and name for method, _, name in pairs):
        raise click.BadParameter("write METHOD=NAME, as in cta=Ours")
    return {method.strip(): name for method, _, name in pairs}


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
