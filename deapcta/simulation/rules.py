"""What touching things does, and what it scores. Every engine plays by these rules."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, any_lane, fma, maximum, to_real, where
from deapcta.simulation.records import NEVER, touchables
from deapcta.tasks.schema import Task

GRIPPER = 2


@inlined
def find_touched(world: Record, robot: Record) -> None:
    for index in range(len(world.reach_squared)):
        thing = robot.objects[index]
        dx, dy = thing.x - robot.x, thing.y - robot.y
        thing.touched = fma(dx, dx, dy * dy) < world.reach_squared[index]


@inlined
def apply_rules(world: Record, robot: Record, running: Lanes) -> None:
    for rules in world.ball_rules:
        handle_balls(rules, robot, running)
    for rules in world.light_rules:
        press_switches(world, rules, robot, running)
    for rules in world.goal_rules:
        robot.finished += where(running, robot.objects[rules.object].touched, 0.0)


@inlined
def handle_balls(rules: Record, robot: Record, running: Lanes) -> None:
    """Pick up the first ball in reach, or drop the one held. A dropped ball is gone."""
    grip, held = robot.outputs[GRIPPER], robot.held
    drops = running & (held >= 0) & (grip < rules.release_below)
    if any_lane(drops):
        scores = drops & (robot.objects[rules.count].touched > 0)
        if rules.in_order:
            scores &= held == robot.scored
        robot.scored += where(scores, 1.0, 0.0)
        robot.held = where(drops, float(NEVER), held)
        for index in range(rules.count):
            ball, falls = robot.objects[index], drops & (held == index)
            ball.x, ball.y = where(falls, robot.x, ball.x), where(falls, robot.y, ball.y)

    grips = running & (held < 0) & (grip > rules.grip_above)
    for index in range(rules.count):
        ball = robot.objects[index]
        takes = grips & (ball.touched * ball.active > 0)
        if any_lane(takes):
            ball.active = ball.shown = where(takes, 0.0, ball.active)
            robot.held = where(takes, float(index), robot.held)
            robot.picked += where(takes, 1.0, 0.0)
            grips &= ~takes


@inlined
def press_switches(world: Record, rules: Record, robot: Record, running: Lanes) -> None:
    """Driving onto a lit light presses its switch, which turns others on for good."""
    changed = False
    for index in range(rules.count):
        switch = robot.objects[index]
        presses = running & (switch.touched * switch.active > 0) & (switch.pressed_at < 0)
        if any_lane(presses):
            switch.pressed_at = where(presses, to_real(robot.clock), switch.pressed_at)
            changed = True
    if changed:
        for wire in world.wires:
            light = robot.objects[wire.light]
            light.active = where(robot.objects[wire.switch].pressed_at >= 0, 1.0, light.active)
            light.shown = maximum(light.shown, light.active)


class Scores(NamedTuple):
    """A row for each genome."""

    performance: NDArray[np.float64]
    descriptors: NDArray[np.float64]
    subgoals: NDArray[np.float64]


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


def score(task: Task, ends: NDArray[Any]) -> Scores:
    """Score robots as they ended their trials. `ends` has the shape (genomes, trials)."""
    genomes, objects = len(ends), ends["objects"]
    positions = np.stack([ends["x"], ends["y"]], axis=-1).astype(float)
    if task.balls:
        count = len(task.balls.places)
        places = np.stack([objects["x"], objects["y"]], axis=-1)[:, :, :count]
        is_held = ends["held"][..., None, None] == np.arange(count)[:, None]
        places = np.where(is_held, positions[:, :, None], places)
        totals = np.stack([ends["picked"], ends["scored"]], axis=-1).astype(float).sum(axis=1)
        shares = totals / (count * task.trials)
        return Scores(shares[:, 1], places.reshape(genomes, -1), shares)
    if task.lights:
        pressed = objects["pressed_at"] >= 0
        times = -np.where(pressed, objects["pressed_at"], task.steps).astype(float).max(axis=1) / task.steps
        merged = pressed.all(axis=1) if task.lights.merge == "all" else pressed.any(axis=1)
        return Scores(times[:, -1], merged.astype(float), times)
    assert task.goal
    distances = _lengths(positions - task.goal.place)
    arrived = (ends["finished"] > 0) | (distances < touchables(task)[0][1])
    closeness = np.where(arrived, 1, 1 - distances / task.goal.scale)
    return Scores(closeness.mean(axis=1), positions.reshape(genomes, -1), np.empty((genomes, 0)))


def _lengths(offsets: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sqrt(np.square(offsets).sum(axis=-1))
