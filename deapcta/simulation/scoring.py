"""What a robot's last state is worth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapcta.core.bounds import Bounds
from deapcta.core.types import Reals
from deapcta.simulation.records import touchables
from deapcta.tasks.schema import Task


def subgoal_names(task: Task) -> tuple[str, ...]:
    if task.lights:
        return tuple(f"light_{index}" for index in range(len(task.lights.switches)))
    return ("picked_up", "delivered") if task.balls else ()


def score_floor(task: Task) -> float:
    """The lowest possible performance, and the score of a subgoal that was not reached."""
    if task.goal:
        (left, top), (right, bottom) = task.arena.interior
        corners = np.array([(x, y) for x in (left, right) for y in (top, bottom)])
        return 1 - float(_lengths(corners - task.goal.place).max()) / task.goal.scale
    return -1.0 if task.lights else 0.0


def score(task: Task, ends: NDArray[Any]) -> tuple[Reals, Reals]:
    """Each genome's performance and subgoals. `ends` holds robots as they ended, by genome and trial."""
    if task.balls:
        totals = [ends[count].sum(axis=1, dtype=float) for count in ("picked", "scored")]
        shares = np.column_stack(totals) / (len(task.balls.places) * task.trials)
        return shares[:, 1], shares
    if task.lights:
        pressed_at = ends["objects"]["pressed_at"].astype(float)
        times = -np.where(pressed_at >= 0, pressed_at, task.steps).max(axis=1) / task.steps
        return times[:, -1], times
    assert task.goal
    dx, dy = (ends[axis].astype(float) - goal for axis, goal in zip("xy", task.goal.place, strict=True))
    distances = np.sqrt(dx * dx + dy * dy)
    arrived = (ends["finished"] > 0) | (distances < touchables(task)[0][1])
    return np.where(arrived, 1, 1 - distances / task.goal.scale).sum(axis=1) / ends.shape[1], np.empty((len(ends), 0))


def descriptors(task: Task, ends: NDArray[Any]) -> Reals:
    """Each genome's end state: where the balls are, which switches are pressed, or where the robot is."""
    if task.lights:
        pressed = ends["objects"]["pressed_at"] >= 0
        return (pressed.all(axis=1) if task.lights.merge == "all" else pressed.any(axis=1)).astype(float)
    places = _places(ends)
    if task.balls:
        balls = np.arange(len(task.balls.places))
        is_held = ends["held"][..., None, None] == balls[:, None]
        places = np.where(is_held, places[:, :, None], _places(ends["objects"][..., balls]))
    return places.reshape(len(ends), -1)


def descriptor_bounds(task: Task) -> Bounds:
    if task.lights:
        return Bounds.checked(0, 1, len(task.lights.switches))
    places = task.trials * (len(task.balls.places) if task.balls else 1)
    return Bounds(*np.tile(task.arena.interior, places))


def leading_fields(task: Task, robot: np.dtype, with_descriptor: bool) -> np.dtype:
    """The leading fields of a robot, as far as `score` reads, and perhaps `descriptors` too."""
    names = list(robot.names or ())
    return np.dtype(
        [(name, robot[name]) for name in names[: names.index("objects") + bool(task.lights or with_descriptor)]]
    )


def _places(things: NDArray[Any]) -> Reals:
    return np.stack([things["x"], things["y"]], axis=-1).astype(float)


def _lengths(offsets: Reals) -> Reals:
    return np.sqrt(np.square(offsets).sum(axis=-1))
