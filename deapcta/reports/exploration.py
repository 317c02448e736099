"""Why a method won: where its population has been, and which descriptors it has reached."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from scipy import stats

from deapcta.core.errors import DeapctaError
from deapcta.core.genomes import Genome
from deapcta.core.types import Array
from deapcta.reports.arena import draw_starts, shown_starts
from deapcta.reports.style import new_figure, panels_for, wrapped
from deapcta.simulation.simulator import Simulator
from deapcta.studies.results import RunResult, Study
from deapcta.studies.rewinding import Rerun
from deapcta.tasks.schema import AnyTask

MOST_STEPS, MOST_GENERATIONS = 100_000_000, 300  # that a report evolves again for each method
MOST_GENOMES = 200
MOMENTS = 8  # of a trial, at which the robots' places are taken
SAMPLED, COLUMNS, BINS = 12, 4, 36

Snapshots = dict[int, list[Genome]]


def snapshots(study: Study, result: RunResult) -> Snapshots:
    """A run's population at early generations, as far as they come cheaply, and at its last."""
    task, last, found = study.task, len(result.history) - 1, Snapshots()
    cost = study.settings.population * task.trials * task.steps * (1 if study.settings.engine == "kinematic" else 1000)
    if reach := min(last + 1, MOST_GENERATIONS + 1, MOST_STEPS // cost):
        with suppress(DeapctaError):  # its method's code is not at hand
            rerun = Rerun(study, result)
            for generation in np.unique(np.geomspace(1, reach, SAMPLED).round().astype(int) - 1).tolist():
                found[generation] = rerun.population_at(generation, quiet=True)
    if len(result.checkpoint.lengths):
        found[last] = result.checkpoint.genomes
    return {
        generation: genomes[:: -(-len(genomes) // MOST_GENOMES)] for generation, genomes in found.items() if genomes
    }


def has_places(task: AnyTask) -> bool:
    return task.rules.path(shown_starts(task)) is not None


def places_of(study: Study, genomes: Sequence[Genome]) -> Array:
    """Where these robots are at evenly spaced moments of their trials, as (x, y) rows."""
    task, places, shown = study.task, [], len(shown_starts(study.task))
    for steps in np.unique(np.linspace(0, task.steps, MOMENTS + 1)[1:].round().clip(1)).astype(int).tolist():
        simulator = Simulator(task.changed(steps=steps), study.settings.engine)
        brains, marks = simulator.network.brains(list(genomes))
        ends = simulator.run(simulator.trials_for(brains, max(map(len, marks)), None)).ends
        places.append(task.rules.path(ends.reshape(len(genomes), -1)[:, :shown].ravel()))
    return np.concatenate(places)


def draw_places(axes: Axes, task: AnyTask, places: Array) -> None:
    draw_starts(axes, task, shown_starts(task))
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    counts, across, down = np.histogram2d(places[:, 0], places[:, 1], BINS, [sorted(ends) for ends in limits.values()])
    shares, scale = np.ma.masked_equal(counts.T, 0) / len(places), LogNorm(1e-4, 0.1, clip=True)
    axes.pcolormesh(across, down, shares, norm=scale, cmap="Blues", zorder=0, rasterized=True)
    axes.set(**limits)


def exploration(study: Study, runs: Mapping[str, Snapshots]) -> Figure:
    columns = min(COLUMNS, max(map(len, runs.values())))
    figure = new_figure(max(5.5, 2.3 * columns), 2.35 * len(runs) + 0.6, dpi=100)
    for row, (name, run) in zip(figure.subplots(len(runs), columns, squeeze=False), runs.items(), strict=True):
        generations = sorted(run)
        shown = [generations[index] for index in np.unique(np.linspace(0, len(run) - 1, columns).round().astype(int))]
        for axes, generation in zip(row, shown, strict=False):
            draw_places(axes, study.task, places_of(study, run[generation]))
            axes.set_title(f"{wrapped(name)}\ngeneration {generation}", fontsize="small")
        for axes in row[len(shown) :]:
            axes.remove()
    figure.suptitle(f"{study.settings.name}: where the first run's population goes", fontsize="medium")
    return figure


def outcomes_of(study: Study, run: Snapshots) -> tuple[Array, Array]:
    """The descriptors and performances of all the genomes."""
    simulator = study.simulator()
    results = [simulator(genomes) for genomes in run.values()]
    return np.concatenate([one.descriptors for one in results]), np.concatenate([one.performance for one in results])


def widest_pair(task: AnyTask, descriptors: Array) -> Array:
    """The two numbers of the descriptor that vary most within their ranges."""
    bounds = task.rules.descriptor_bounds()
    assert bounds
    spreads = descriptors.std(axis=0) / (bounds.up - bounds.low)
    first = int(spreads.argmax())
    return np.sort(np.resize(np.argsort(-spreads, kind="stable")[:2] if len(spreads) > 1 else first, 2))


def draw_descriptors(axes: Axes, task: AnyTask, outcomes: tuple[Array, Array], pair: Array, scale: Any = None) -> Any:
    (descriptors, performance), bounds = outcomes, task.rules.descriptor_bounds()
    assert bounds
    low, up = bounds.low[pair], bounds.up[pair]
    points = np.clip(descriptors[:, pair], low, up)
    best, across, down, _ = stats.binned_statistic_2d(*points.T, performance, "max", BINS, np.transpose([low, up]))
    axes.set(xlabel=f"Descriptor {pair[0]}", ylabel=f"Descriptor {pair[1]}", facecolor="0.96")
    axes.yaxis.set_inverted(bool(task.arena))  # as in the arena's pictures
    return axes.pcolormesh(across, down, best.T, norm=scale, cmap="viridis", rasterized=True)


def descriptors(study: Study, runs: Mapping[str, Snapshots]) -> Figure:
    outcomes = {name: outcomes_of(study, run) for name, run in runs.items()}
    described, performance = map(np.concatenate, zip(*outcomes.values(), strict=True))
    finite = performance[np.isfinite(performance)]
    pair, scale = widest_pair(study.task, described), Normalize(min(finite, default=0), max(finite, default=0))
    figure, panels = panels_for(len(runs), 3.3)
    for axes, (name, own) in zip(panels, outcomes.items(), strict=True):
        mesh = draw_descriptors(axes, study.task, own, pair, scale)
        axes.set_title(wrapped(name), fontsize="medium")
    figure.colorbar(mesh, ax=panels, label="Best performance in the cell", aspect=30)
    figure.suptitle(f"{study.settings.name}: descriptors in the first run's populations", fontsize="medium")
    return figure


def exploration_figures(study: Study, first_runs: Mapping[str, RunResult]) -> dict[str, Figure]:
    task = study.task
    applies = {exploration: has_places(task), descriptors: task.rules.descriptor_bounds() is not None}
    if not any(applies.values()) or study.settings.engine != "kinematic":  # the others are too slow for a report
        return {}
    runs = {name: run for name, result in first_runs.items() if (run := snapshots(study, result))}
    return {draw.__name__: draw(study, runs) for draw, wanted in applies.items() if wanted and runs}
