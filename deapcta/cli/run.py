"""`deapcta run`, and the experiment scripts that are made from it."""

import shlex
import sys
from copy import copy
from pathlib import Path
from typing import Any

import click

from deapcta.cli.common import FILE, PATH, Command, engine_option, network_option, parse_sweep, set_option
from deapcta.core.errors import WorkerLostError

HOW_TO_RESUME = "All work up to the last checkpoint is saved. Run the same command again to resume."


@click.command(cls=Command)
@click.argument("tasks", nargs=-1, required=True, metavar="TASK...")
@click.option("--out", type=PATH, metavar="DIR", help="The study's folder.  [default: results/TASK]")
@click.option(
    "--methods", metavar="A,B", help="Methods, algorithms or module:object, with settings as in cta:weight=0.5."
)
@network_option
@click.option("--runs", type=click.IntRange(1), help="Runs of each method.")
@click.option("--generations", type=click.IntRange(0), help="Generations of each run.")
@click.option("--population", type=click.IntRange(2), help="Evaluations in a generation.")
@click.option("--seed", type=click.IntRange(0), help="One seed gives one result.")
@engine_option
@click.option("--device", type=click.Choice(["cpu", "cuda"], case_sensitive=False), help="[default: cpu]")
@set_option
@click.option(
    "--sweep",
    multiple=True,
    metavar="FIELD=A,B",
    callback=parse_sweep,
    help="A study for each value of the population, a field or a method's setting. May be repeated.",
)
@click.option("--keep-going/--no-keep-going", default=None, help="Whether a run goes on once it reaches the target.")
@click.option("--cells", type=click.IntRange(1), help="Record coverage and QD-score on a grid of about this many.")
@click.option("--start-from", type=FILE, metavar="CSV", help="Genomes that every run starts from.")
@click.option("--edited", type=click.Choice(["redo", "keep"]), help="For runs whose code has changed.")
@click.option("--workers", type=click.IntRange(1), help="Local processes.  [default: all cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("--quiet", is_flag=True, help="Show no progress bar.")
def run(tasks: tuple[str, ...], sweep: dict[str, list[Any]], start_from: Path | None, **options: Any) -> None:
    """Run, resume or extend a study, and write its report.

    TASK is a built-in name, a TOML file or a module:object. To resume, give it again; an option
    that is left out keeps its stored value. A new study has the methods cta,bdo, 10 runs,
    1000 generations, a population of 200, the seed 1 and the kinematic engine.

    Several tasks, a sweep or a suite file make a suite: a study of each, with one report over all.
    """
    command = shlex.join([click.get_current_context().find_root().info_name or "", *sys.argv[1:]])
    try:
        from deapcta.cli.genome_files import read_genomes
        from deapcta.studies.study import run_study
        from deapcta.studies.suite import run_suite
        from deapcta.studies.suite_file import is_suite_file

        options |= {"start_from": read_genomes(start_from) if start_from else None, "command": command}
        is_suite = sweep or len(tasks) > 1 or is_suite_file(tasks[0])
        results = run_suite(tasks, sweep=sweep, **options) if is_suite else run_study(tasks[0], **options)
        from deapcta.reports.report import write_report

        click.echo(write_report(results))
    except KeyboardInterrupt:
        click.echo(f"\nStopped. {HOW_TO_RESUME}", err=True)
        sys.exit(130)
    except WorkerLostError as error:
        raise WorkerLostError(f"{error} {HOW_TO_RESUME}") from error


def experiment(task: str, **defaults: Any) -> None:
    """Be `deapcta run TASK`, with other defaults. A study that exists keeps its stored settings."""

    def run_task(**options: Any) -> None:
        is_new = not Path(options["out"] or f"results/{task}", "study.json").exists()
        unset = {name: value for name, value in defaults.items() if is_new and options[name] is None}
        unset = {name: value for name, value in unset.items() if name not in options["sweep"]}
        click.get_current_context().invoke(run, tasks=(task,), **options | unset)

    shown = " ".join(f"--{name} {value}" for name, value in defaults.items())
    text = f"Run the published experiment on {task}.\n\nA new study has the paper's settings: {shown}"
    options = [copy(option) for option in run.params if option.name != "tasks"]
    Command(task, params=options, callback=run_task, help=text).main(prog_name=sys.argv[0])
