"""Still pictures of a task: its starts, paths through it, and the states of a world that has no drawing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from deapcta.reports.style import colour, new_figure, panels_for
from deapcta.simulation.python_engine import first_states
from deapcta.tasks.schema import AnyTask
from deapcta.worlds.drawing import DOOR, draw_fixed, draw_state
from deapcta.worlds.rules import Symbol, disc

MOST_STARTS_IN_KEY = 4
MOST_CURVES = 10
INCHES_A_SYMBOL = 1.05


def shown_starts(task: AnyTask, seed: int = 0) -> Any:
    """The first states of all trials, or of one if a world sets them up differently: it can draw only one."""
    states = first_states(task, seed)
    fields = task.rules.curves(states).values() if task.rules.can_fail else ()
    return states if all((values == values[0]).all() for values in fields) else states[:1]


def draw_starts(axes: Axes, task: AnyTask, states: Any) -> None:
    draw_fixed(axes, task)
    for state in (
        states[:1] if task.rules.can_fail else states[np.unique(states["objects"], axis=0, return_index=True)[1]]
    ):
        draw_state(axes, task, state)
    for index, state in enumerate(states if task.robot else ()):
        assert task.robot
        x, y, radius = state["x"], state["y"], task.robot.radius
        disc(axes, (x, y), radius, fill=False, color=colour(index), linewidth=1.5, zorder=5)
        axes.plot([x, x + radius * state["cos"]], [y, y + radius * state["sin"]], color=colour(index), zorder=5)


def start_symbols(task: AnyTask, count: int) -> list[Symbol]:
    starts = range(count if task.robot and count <= MOST_STARTS_IN_KEY else 0)
    return [Symbol(f"start {index + 1}", "o", "none", colour(index)) for index in starts]


def draw_key(figure: Figure, task: AnyTask, robot_symbols: list[Symbol]) -> None:
    """Say under the arena what its symbols are."""
    doors = [Symbol("door", "s", DOOR, DOOR)] if task.arena and task.arena.doors else []
    handles = [
        Line2D([], [], label=label, marker=marker, markerfacecolor=face, markeredgecolor=edge, markersize=9, ls="")
        for label, marker, face, edge in [*robot_symbols, *doors, *task.rules.symbols()]
    ]
    if columns := min(len(handles), int(figure.get_figwidth() / INCHES_A_SYMBOL)):
        figure.legend(handles=handles, loc="outside lower center", ncols=columns, fontsize="small", handletextpad=0.2)


def task_figure(task: AnyTask) -> Figure:
    (left, top), (right, bottom) = task.arena.interior if task.arena else ((0, 0), (4, 3))
    figure = new_figure(6.4, 1.2 + 5.7 * np.clip((bottom - top) / (right - left), 0.3, 1.3))
    axes = figure.subplots()
    draw_starts(axes, task, states := shown_starts(task))
    if task.rules.has_drawing:
        axes.set_axis_on()  # for reading off coordinates
        axes.set(xlabel="x", ylabel="y")
    else:
        fields = task.rules.curves(states[:1])
        lines = [f"{name} = {', '.join(f'{value:.4g}' for value in values[0, :8])}" for name, values in fields.items()]
        axes.text(
            0.5, 0.5, "\n".join(["It has no `draw`. Its first state is:", "", *lines[:20]]), ha="center", va="center"
        )
    axes.set_title(f"{task.name}\n{task.description}".strip(), fontsize="medium", wrap=True)
    draw_key(figure, task, start_symbols(task, len(states)))
    return figure


def draw_paths(axes: Axes, task: AnyTask, paths: Sequence[Any], seed: int) -> int:
    """Returns how many of them can be shown."""
    draw_starts(axes, task, states := shown_starts(task, seed))
    starts = task.rules.path(states)
    assert starts is not None
    for index, (start, path) in enumerate(zip(starts, paths, strict=False)):
        axes.plot(*np.vstack([start, path]).T, color=colour(index), linewidth=0.8, alpha=0.85)
    return len(states)


def paths_figure(task: AnyTask, paths: Mapping[str, Sequence[Any]], seeds: Sequence[int] = ()) -> Figure:
    """A panel for each title and seed, with a path for each trial. A path is an array of (x, y) rows."""
    figure, panels = panels_for(len(paths), 4.7 + 0.2 * max(title.count("\n") for title in paths))
    for axes, (title, trials), seed in zip(panels, paths.items(), seeds or [0] * len(paths), strict=True):
        shown = draw_paths(axes, task, trials, seed)
        axes.set_title(title + f" (trial 1 of {task.trials} shown)" * (shown < task.trials), fontsize="medium")
    draw_key(figure, task, start_symbols(task, shown))
    return figure


def draw_curves(axes: Axes, task: AnyTask, trials: Sequence[Any]) -> None:
    """Each field by step, in a band of its own that spans its range. Trials differ in colour."""
    by_trial = [task.rules.curves(states) for states in trials]
    names, labels = list(by_trial[0])[:MOST_CURVES], []
    for band, name in enumerate(names):
        values = np.concatenate([curves[name] for curves in by_trial])
        low, high = (extreme(values, where=np.isfinite(values), initial=values[0, 0]) for extreme in (np.min, np.max))
        labels.append(f"{name}\n{low:.3g} to {high:.3g}")
        axes.axhspan(band - 0.45, band + 0.45, color="0.96", zorder=0)
        for index, curves in enumerate(by_trial):
            heights = band + 0.4 - 0.8 * (curves[name][:, :MOST_CURVES] - low) / (high - low or 1)
            axes.plot(np.arange(1, len(heights) + 1), heights, color=colour(index), linewidth=1)
    axes.set_yticks(range(len(names)), labels, fontsize="x-small")
    axes.set(xlim=(0, max(map(len, trials))), ylim=(len(names) - 0.5, -0.5), xlabel="Step")


def states_figure(task: AnyTask, trials: Sequence[Any], title: str) -> Figure:
    figure = new_figure(8, 5)
    draw_curves(axes := figure.subplots(), task, trials)
    axes.set_title(title, fontsize="medium")
    return figure
