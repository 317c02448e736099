"""The commands that need no study: `score`, `tasks` and `show`."""

from pathlib import Path
from typing import Any

import click

from deapcta.cli.common import FILE, PATH, Command, engine_option, network_option, set_option
from deapcta.core.errors import DeapctaError

SHOW_MARK = "deapcta show"
GENOMES_AT_ONCE = 256  # their traces are in memory together


@click.command(cls=Command)
@click.argument("task")
@click.argument("genomes", type=FILE, metavar="GENOMES.csv")
@engine_option
@network_option
@click.option("--start", "starts", multiple=True, metavar="X,Y,DEGREES", help="Replaces the starts. May be repeated.")
@click.option("--sensor-noise", type=click.FloatRange(0, 1), help="Adds up to ± this to each input at each step.")
@click.option("--motor-noise", type=click.FloatRange(0, 1), help="Adds up to ± this share of top speed to each wheel.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="Seeds the noise, alike for every genome.")
@set_option
def score(
    task: str,
    genomes: Path,
    engine: Any,
    network: str | None,
    starts: tuple[str, ...],
    seed: int,
    changes: dict[str, Any],
    **noise: float | None,
) -> None:
    """Print the performance of each genome in a table, one a line."""
    from deapcta.cli.genome_files import read_genomes
    from deapcta.core.outcomes import as_outcome
    from deapcta.problems.finding import find_problem, find_task

    robot: dict[str, Any] = {name: amount for name, amount in noise.items() if amount is not None}
    if starts:
        robot["starts"] = [start.split(",") for start in starts]
    if robot:
        changes["robot"] = changes.get("robot", {}) | robot
    problem = find_problem(find_task(task, changes, network), engine or "kinematic")
    rows = read_genomes(genomes)
    try:
        problem.check(rows)
    except DeapctaError as error:
        raise DeapctaError(f"{genomes}: {error}") from None
    for first in range(0, len(rows), GENOMES_AT_ONCE):
        batch = [problem.individual_from(row) for row in rows[first : first + GENOMES_AT_ONCE]]
        for outcome in problem.evaluate_batch(batch, [seed] * len(batch)):
            click.echo(repr(float(as_outcome(outcome).performance)))


@click.command(cls=Command)
def tasks() -> None:
    """List the built-in tasks."""
    from deapcta.tasks.loading import builtin_tasks, load_task

    for name in builtin_tasks():
        click.echo(f"{name:19} {load_task(name).description}")


@click.command(cls=Command)
@click.argument("task")
@click.option("--out", type=PATH, metavar="FILE", help="A .png, .pdf or .svg file.  [default: results/TASK.png]")
@click.option(
    "--source", "--toml", "toml", is_flag=True, help="Print a built-in task's file instead, to start your own from."
)
@set_option
def show(task: str, out: Path | None, toml: bool, changes: dict[str, Any]) -> None:
    """Check a task, and draw it."""
    from deapcta.tasks.loading import builtin_tasks

    if toml:
        if task.lower() not in builtin_tasks() or changes or out:
            raise DeapctaError(f"--source takes no other option, and one of {', '.join(builtin_tasks())}")
        click.echo(builtin_tasks()[task.lower()].read_text("utf-8"), nl=False)
        return

    from deapcta.core.files import replacing, safe_name
    from deapcta.problems.finding import find_task
    from deapcta.reports.arena import task_figure
    from deapcta.reports.ownership import unclaimed
    from deapcta.reports.style import theme
    from deapcta.simulation.checker import check_world
    from deapcta.tasks.schema import AnyTask

    found = find_task(task, changes)
    if not isinstance(found, AnyTask):
        raise DeapctaError(f"{task} has its own evaluator, so there is no arena to draw")
    out = out or unclaimed(Path("results", f"{safe_name(found.name)}.png"), SHOW_MARK)
    if out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise DeapctaError(f"--out must end in .png, .pdf or .svg, unlike {out}")
    check_world(found)
    out.parent.mkdir(parents=True, exist_ok=True)
    with theme(), replacing(out) as file:
        kind = out.suffix[1:].lower()
        task_figure(found).savefig(file, format=kind, metadata={"Comment": SHOW_MARK} if kind == "png" else None)
    click.echo(f"{found.trials} x {found.steps} steps, {found.inputs} inputs, {found.outputs} outputs. Picture: {out}")
