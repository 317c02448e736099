"""Drawing a task, and paths through it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle

from deapcta.reports.style import colour, new_figure, panels_for
from deapcta.tasks.geometry import unit_vector
from deapcta.tasks.schema import Task

WALL, LIGHT, BALL = "#3b4252", "#f0c419", "#c2410c"
MOST_STARTS_IN_KEY = 4
INCHES_A_SYMBOL = 1.05


def draw_arena(axes: Axes, task: Task, with_balls: bool = True) -> None:
    (left, top), (right, bottom) = task.arena.interior
    rim = max(right - left, bottom - top) / 80
    axes.set(xlim=(left - rim, right + rim), ylim=(bottom + rim, top - rim), aspect="equal")
    axes.set_axis_off()
    walls = [box.corners() for box in task.arena.boxes() + task.arena.borders(rim)]
    axes.add_collection(PolyCollection(walls, color=WALL, linewidth=1, zorder=3), autolim=False)
    if balls := task.balls:
        area = axes.add_patch(Circle(balls.basket.centre, balls.basket.radius, color=LIGHT, alpha=0.35, linewidth=0))
        area.set_clip_path(Rectangle((left, top), right - left, bottom - top, transform=axes.transData))
        axes.plot(
            *np.reshape(balls.basket.lights, (-1, 2)).T,
            "*",
            color=LIGHT,
            markeredgecolor=WALL,
            markeredgewidth=0.4,
            markersize=9,
            zorder=4,
        )
        for index, place in enumerate(balls.places if with_balls else ()):
            axes.add_patch(Circle(place, balls.radius, color=BALL, zorder=4))
            if balls.in_order:
                axes.annotate(str(index), place, (5, 3), textcoords="offset points", fontsize="small")
    if goal := task.goal:
        axes.add_patch(Circle(goal.place, goal.radius or task.robot.radius, color=LIGHT, alpha=0.5))
        axes.plot(*goal.place, "*", color=LIGHT, markeredgecolor=WALL, markeredgewidth=0.6, markersize=12, zorder=4)
    if lights := task.lights:
        for index, switch in enumerate(lights.switches):
            axes.add_patch(
                Circle(switch.place, lights.radius, facecolor=LIGHT if switch.lit else "white", edgecolor=WALL)
            )
            axes.text(*switch.place, str(index), ha="center", va="center_baseline", fontsize="x-small", zorder=6)
            for light in switch.turns_on:
                wire = {"arrowstyle": "->", "color": "0.75", "shrinkA": 9, "shrinkB": 9, "linewidth": 0.8}
                axes.annotate("", lights.switches[light].place, switch.place, arrowprops=wire, zorder=0)


def draw_starts(axes: Axes, task: Task) -> None:
    radius = task.robot.radius
    for index, (x, y, heading) in enumerate(task.robot.starts):
        cos, sin = unit_vector(heading)
        axes.add_patch(Circle((x, y), radius, fill=False, color=colour(index), linewidth=1.5, zorder=5))
        axes.plot([x, x + radius * cos], [y, y + radius * sin], color=colour(index), zorder=5)


def start_symbols(task: Task) -> list[Line2D]:
    starts = range(task.trials if task.trials <= MOST_STARTS_IN_KEY else 0)
    return [symbol(f"start {index + 1}", "o", "none", colour(index)) for index in starts]


def draw_key(figure: Figure, task: Task, robot_symbols: list[Line2D]) -> None:
    """Say under the arena what its symbols are."""
    symbols = list(robot_symbols)
    if task.balls:
        symbols += [symbol("ball", "o", BALL, BALL), symbol("basket", "o", (LIGHT, 0.35), "none")]
        symbols += [symbol("its lights", "*", LIGHT)]
    if task.goal:
        symbols += [symbol("goal", "*", LIGHT)]
    if task.lights:
        symbols += [symbol("lit at first", "o", LIGHT), symbol("turns on", r"$\rightarrow$", "0.6", "0.6")]
        symbols += [symbol(f"the goal is light {len(task.lights.switches) - 1}", "", "none")]
    columns = min(len(symbols), int(figure.get_figwidth() / INCHES_A_SYMBOL))
    figure.legend(handles=symbols, loc="outside lower center", ncols=columns, fontsize="small", handletextpad=0.2)


def symbol(label: str, marker: str, face: Any, edge: Any = WALL, **style: Any) -> Line2D:
    look = {"markerfacecolor": face, "markeredgecolor": edge, "markersize": 9, "linestyle": ""}
    return Line2D([], [], label=label, marker=marker, **look | style)


def task_figure(task: Task) -> Figure:
    (left, top), (right, bottom) = task.arena.interior
    figure = new_figure(6.4, 1.2 + 5.7 * np.clip((bottom - top) / (right - left), 0.3, 1.3))
    axes = figure.subplots()
    draw_arena(axes, task)
    draw_starts(axes, task)
    axes.set_axis_on()  # for reading off coordinates
    axes.set(xlabel="x", ylabel="y")
    axes.set_title(f"{task.name}\n{task.description}".strip(), fontsize="medium", wrap=True)
    draw_key(figure, task, start_symbols(task))
    return figure


def paths_figure(task: Task, paths: dict[str, Sequence[Any]]) -> Figure:
    """A panel for each title, with a path for each trial. A path is an array of (x, y) rows."""
    figure, panels = panels_for(len(paths), 4.7 + 0.2 * max(title.count("\n") for title in paths))
    for axes, (title, trials) in zip(panels, paths.items(), strict=True):
        draw_arena(axes, task)
        draw_starts(axes, task)
        for index, path in enumerate(trials):
            axes.plot(
                *np.vstack([task.robot.starts[index][:2], path]).T, color=colour(index), linewidth=0.8, alpha=0.85
            )
        axes.set_title(title, fontsize="medium")
    draw_key(figure, task, start_symbols(task))
    return figure
