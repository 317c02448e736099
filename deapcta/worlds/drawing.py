"""Drawing a task's arena and its robot on Matplotlib axes."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from deapcta.worlds.rules import WALL, disc

DOOR = "#a16207"


def draw_fixed(axes: Axes, task: Any) -> None:
    if task.arena:
        (left, top), (right, bottom) = task.arena.interior
        rim = max(right - left, bottom - top) / 80
        axes.set(xlim=(left - rim, right + rim), ylim=(bottom + rim, top - rim), aspect="equal")
        walls = [box.corners() for box in task.arena.boxes() + task.arena.borders(rim)]
        axes.add_collection(PolyCollection(walls, color=WALL, linewidth=1, zorder=3), autolim=False)
    axes.set_axis_off()
    task.rules.draw_fixed(axes)


def draw_state(axes: Axes, task: Any, state: Any) -> None:
    """All that can change, but for the robot."""
    if task.arena and task.arena.doors:
        doors = zip(task.arena.boxes(task.arena.doors), state["is_open"], strict=True)
        shut = [box.corners() for box, is_open in doors if not is_open]
        axes.add_collection(PolyCollection(shut, color=DOOR, linewidth=1, zorder=3), autolim=False)
    task.rules.draw(axes, state)


def draw_robot(axes: Axes, task: Any, state: Any, colour: Any) -> None:
    x, y, radius = state["x"], state["y"], task.robot.radius
    disc(axes, (x, y), radius, facecolor=colour, edgecolor=WALL, zorder=5)
    axes.plot([x, x + radius * state["cos"]], [y, y + radius * state["sin"]], color="white", zorder=5)


def draw_scene(axes: Axes, task: Any, state: Any) -> None:
    draw_fixed(axes, task)
    draw_state(axes, task, state)
    if task.robot:
        draw_robot(axes, task, state, "tab:blue")
