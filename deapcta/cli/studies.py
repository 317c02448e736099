"""The commands for a study that exists: `report`, `export`, `replay`, `archive` and `drop`."""

import sys
from pathlib import Path
from typing import Any

import click

from deapcta.cli.common import PATH, Command, engine_option, method_option, parse_names, run_option
from deapcta.core.errors import DeapctaError

folder_argument = click.argument("folder", type=PATH, metavar="DIR")


@click.command(cls=Command)
@click.argument("folders", nargs=-1, required=True, type=PATH, metavar="DIR...")
@click.option(
    "--out", type=PATH, metavar="DIR", help="Where to write.  [default: DIR/report, or a folder in it for --method]"
)
@click.option("--method", "methods", multiple=True, metavar="A,B", help="Only these methods. May be repeated.")
@click.option("--name", "names", multiple=True, metavar="METHOD=NAME", callback=parse_names, help="For legends.")
@click.option("--baseline", metavar="METHOD", help="For speed-ups.  [default: fitness, or the last method]")
@click.option("--simulate/--no-simulate", default=True, help="Whether to test champions and draw exploration.")
def report(folders: tuple[Path, ...], out: Path | None, methods: tuple[str, ...], **options: Any) -> None:
    """Write the figures and statistics of a study, or one report over several studies, suites or archives.

    They may still be running.
    """
    from deapcta.methods.catalogue import split_methods
    from deapcta.reports.report import write_report

    click.echo(
        write_report(folders, out, [method for listed in methods for method in split_methods(listed)], **options)
    )


@click.command(cls=Command)
@folder_argument
@click.option("--champions", is_flag=True, help="Each run's best genome, a row each, as `score` reads them.")
@click.option("--population", is_flag=True, help="The last population of the best run, for --start-from.")
@method_option
@run_option
def export(folder: Path, champions: bool, population: bool, method: str | None, run: int | None) -> None:
    """Print a study's results as CSV, sorted by method, run and generation."""
    from deapcta.cli.genome_files import format_genomes
    from deapcta.studies.archives import load_study

    if champions and population:
        raise click.UsageError("choose one of --champions and --population")
    study = load_study(folder)
    if champions or population:
        genomes = (
            study.population(method, run) if population else (r.checkpoint.champion for r in study.runs(method, run))
        )
        for line in format_genomes(genomes):
            click.echo(line)
    else:
        for index, table in enumerate(study.tables(method, run)):
            table.to_csv(sys.stdout, index=False, header=index == 0, lineterminator="\n")


@click.command(cls=Command)
@folder_argument
@method_option
@run_option
@click.option("--generation", type=click.IntRange(0), help="The champion as of then. The run is evolved again.")
@engine_option
@click.option("--out", type=PATH, metavar="GIF", help="Where to write.  [default: DIR/report/replay.gif]")
@click.option("--frames", type=click.IntRange(2, 3000), default=400, show_default=True, help="About how many.")
def replay(
    folder: Path,
    method: str | None,
    run: int | None,
    generation: int | None,
    engine: str | None,
    out: Path | None,
    frames: int,
) -> None:
    """Animate the best champion beside its neurons, and draw its paths. DIR may be an archive."""
    from deapcta.reports.champions import write_replay
    from deapcta.reports.ownership import unclaimed
    from deapcta.reports.replay import MARK
    from deapcta.studies.archives import load_study
    from deapcta.studies.rewinding import rewound

    study = load_study(folder)
    if out and out.suffix.lower() != ".gif":
        raise DeapctaError(f"--out must end in .gif, unlike {out}")
    animation = out or study.report_folder / ("replay.gif" if generation is None else f"replay-{generation}.gif")
    picture = animation.with_suffix(".png")
    if out or not study.owns(animation.parent):
        animation, picture = out or unclaimed(animation, MARK), unclaimed(picture, MARK)
    result = study.best_run(method, run)
    result = result if generation is None else rewound(study, result, generation)
    performance = write_replay(study, result, animation, picture, engine, frames)
    stored = f"{'mean on fresh seeds' if result.is_noisy else 'stored'}: {result.checkpoint.best!r}"
    click.echo(f"{result.method} run {result.run} scores {performance!r} ({stored})")
    click.echo(f"Animation: {animation}\nPaths: {picture}")


@click.command(cls=Command)
@folder_argument
@click.argument("file", type=PATH)
def archive(folder: Path, file: Path) -> None:
    """Keep a study's curves and champions in one small file.

    Give FILE in place of DIR to report, export or replay it. It holds no populations, so it cannot be resumed.
    """
    from deapcta.studies.archives import write_archive

    write_archive(folder, file)
    click.echo(f"Archive: {file}")


@click.command(cls=Command)
@folder_argument
@click.argument("method")
def drop(folder: Path, method: str) -> None:
    """Take a method out of a study. Its runs stay in DIR/runs, with .dropped added to their folder's name."""
    from deapcta.studies.results import Study
    from deapcta.studies.storage.folder import Folder

    Folder(folder).drop(method := Study(folder).label(method))
    click.echo(f"Dropped {method}. `deapcta report` writes the report without it.")
