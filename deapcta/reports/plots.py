"""The reports' figures, as functions that draw on Matplotlib axes and return them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes

from deapcta.core.errors import DeapctaError
from deapcta.reports import aggregates, exploration, suite_figures
from deapcta.reports.arena import draw_paths, draw_starts, shown_starts
from deapcta.reports.pooling import Pool, by_task, pool
from deapcta.studies.archives import load_study
from deapcta.studies.collection import Results, is_suite, studies_in
from deapcta.tasks.loading import TaskLike, load_task

type Many = Results | Iterable[Results]
type Names = Mapping[str, str] | None

OF_MANY = """

    Args:
        results: studies, suites or archives, or their paths.
        ax: where to draw. By default, pyplot's current axes.
        methods: only these, in this order.
        names: for the legend, by method.
"""
OF_ONE = """

    Args:
        study: a study of a robot task or a world, or its path.
        ax: where to draw. By default, pyplot's current axes.
        method, run: by default, those of the best champion.
"""


def _documented(arguments: str, further: str = "") -> Any:
    def add(function: Any) -> Any:
        function.__doc__ += arguments + f"        {further}\n" * bool(further)
        return function

    return add


def _axes(ax: Axes | None) -> Axes:
    from matplotlib import pyplot

    return ax or pyplot.gca()


def _pooled(results: Many, methods: Sequence[str], names: Names, baseline: str | None = None) -> Pool:
    pooled = pool(list(studies_in(results)), methods, names, baseline)
    if not pooled.shared:
        raise DeapctaError("no task has runs of all these methods: choose some with `methods`")
    return pooled


@_documented(OF_MANY, "task: the name of one, if there are several.")
def plot_performance(
    results: Many, ax: Axes | None = None, *, methods: Sequence[str] = (), names: Names = None, task: str | None = None
) -> Axes:
    """Each method's median best on one task, by evaluations."""
    pooled = pool(list(studies_in(results)), methods, names)
    tasks = by_task(pooled.conditions)
    if task not in tasks and (task or len(tasks) > 1):
        raise DeapctaError(f"choose a task from {', '.join(tasks)}")
    suite_figures.draw_curves(ax := _axes(ax), pooled, tasks[task] if task else pooled.conditions)
    ax.legend()
    return ax


@_documented(OF_MANY)
def plot_scores(results: Many, ax: Axes | None = None, *, methods: Sequence[str] = (), names: Names = None) -> Axes:
    """The interquartile mean of each method's normalised scores."""
    suite_figures.draw_scores(ax := _axes(ax), pooled := _pooled(results, methods, names), aggregates.scores(pooled))
    return ax


@_documented(OF_MANY)
def plot_profiles(results: Many, ax: Axes | None = None, *, methods: Sequence[str] = (), names: Names = None) -> Axes:
    """The share of each method's runs that reach each normalised score."""
    suite_figures.draw_profiles(ax := _axes(ax), _pooled(results, methods, names))
    ax.legend()
    return ax


@_documented(OF_MANY, "baseline: by default `fitness`, or else the last method.")
def plot_improvement(
    results: Many,
    ax: Axes | None = None,
    *,
    methods: Sequence[str] = (),
    names: Names = None,
    baseline: str | None = None,
) -> Axes:
    """The chance that a run of each method beats one of the baseline."""
    pooled = _pooled(results, methods, names, baseline)
    suite_figures.draw_improvement(ax := _axes(ax), pooled, aggregates.improvement(pooled))
    return ax


@_documented(OF_MANY, "baseline: by default `fitness`, or else the last method.")
def plot_speed_up(
    results: Many,
    ax: Axes | None = None,
    *,
    methods: Sequence[str] = (),
    names: Names = None,
    baseline: str | None = None,
) -> Axes:
    """How many times fewer evaluations than the baseline each method needs to solve."""
    pooled = _pooled(results, methods, names, baseline)
    suite_figures.draw_speed_up(ax := _axes(ax), pooled, aggregates.speed_up(pooled))
    return ax


@_documented(OF_MANY, "setting: one that was swept, such as `population` or `cta.weight`.")
def plot_effect(
    results: Many, setting: str, ax: Axes | None = None, *, methods: Sequence[str] = (), names: Names = None
) -> Axes:
    """The interquartile mean at each value of a swept setting."""
    table = aggregates.effects(pooled := _pooled(results, methods, names))
    spellings = [name for name in table["setting"].unique() if setting in (name, *name.split("."))]
    if not len(own := table[table["setting"] == (spellings[0] if len(spellings) == 1 else setting)]):
        raise DeapctaError(f"{setting} was not swept. These were: {', '.join(table['setting'].unique()) or 'none'}")
    suite_figures.draw_effect(ax := _axes(ax), pooled, own)
    ax.legend()
    return ax


def plot_task(task: TaskLike, ax: Axes | None = None) -> Axes:
    """A task as its trials begin.

    Args:
        task: a built-in name, a TOML file, a `Task` or a `World`.
        ax: where to draw. By default, pyplot's current axes.
    """
    draw_starts(ax := _axes(ax), loaded := load_task(task), shown_starts(loaded))
    return ax


@_documented(OF_ONE)
def plot_paths(study: Any, ax: Axes | None = None, *, method: str | None = None, run: int | None = None) -> Axes:
    """Where a champion goes in each trial."""
    result = (study := _with_places(study)).best_run(method, run)
    draw_paths(ax := _axes(ax), study.task, study.paths(result), result.checkpoint.champion_seed)
    return ax


@_documented(OF_ONE, "generation: by default the last. For any other, the run is evolved again.")
def plot_population(
    study: Any,
    ax: Axes | None = None,
    *,
    method: str | None = None,
    run: int | None = None,
    generation: int | None = None,
) -> Axes:
    """Where in the arena a population goes."""
    genomes = (study := _with_places(study)).population(method, run, generation)
    exploration.draw_places(ax := _axes(ax), study.task, exploration.places_of(study, genomes))
    return ax


@_documented(OF_ONE)
def plot_descriptors(study: Any, ax: Axes | None = None, *, method: str | None = None, run: int | None = None) -> Axes:
    """The descriptors in a run's early populations and its last, by best performance."""
    study = _one(study)
    if study.task.rules.descriptor_bounds() is None or not (
        found := exploration.snapshots(study, study.best_run(method, run))
    ):
        raise DeapctaError(f"{study.settings.name} has no descriptor, or no population to take it from")
    outcomes = exploration.outcomes_of(study, found)
    mesh = exploration.draw_descriptors(
        ax := _axes(ax), study.task, outcomes, exploration.widest_pair(study.task, outcomes[0])
    )
    ax.figure.colorbar(mesh, ax=ax, label="Best performance in the cell")
    return ax


def _one(study: Any) -> Any:
    if is_suite(study):
        raise DeapctaError("this figure is of one study: choose it from the suite's `studies`")
    return load_study(study)


def _with_places(study: Any) -> Any:
    if not exploration.has_places((study := _one(study)).task):
        raise DeapctaError(f"{study.settings.name} has no places: a world needs `draw`, and fields named x and y")
    return study
