"""The Box2D engine: rigid bodies that slide along walls and can push balls.

Python steps the physics of a few robots in turn, and the compiled network, rules and traces serve
them all at once.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from deapcta.lanes import Block, Record, kernel, where
from deapcta.simulation.bodies import Scene, Sight, check_scale
from deapcta.simulation.control import (
    STEPS_PER_BURST,
    fill_inputs,
    find_touched,
    glimpse_objects,
    is_running,
    set_wheels,
    think,
)
from deapcta.simulation.records import world_record
from deapcta.simulation.shadows import depth_in_shade, margin_for, may_have_changed
from deapcta.simulation.trials import Trials
from deapcta.tasks.schema import Task
from deapcta.worlds import rules
from deapcta.worlds.geometry import Point

LANES = 64
SHORTEST_RAY = 1e-4  # metres: Box2D refuses a ray with no length
UNKNOWN = -1.0


class Box2DEngine:
    threaded = False

    def __init__(self, task: Task) -> None:
        check_scale(task)
        self.cargo = task.rules.cargo
        self.task, self.scale = task, 1 / task.robot.radius
        self.boxes = task.arena.boxes() + task.arena.borders(depth=2 * task.robot.radius)
        self.record = world_record(task)
        self.world = Block.shared(self.record)

    def run(self, trials: Trials, chosen: range) -> None:
        for first in range(chosen.start, chosen.stop, LANES):
            group = range(first, min(first + LANES, chosen.stop))
            genomes, starts = np.divmod(group, len(trials.starts))
            is_running = np.ones(len(group), bool)
            for step, robot in enumerate(self._steps(trials, group), 1):
                if every := trials.sample_every:
                    if (step - 1) % every == 0:
                        layers = [robot[name][:, : len(group)] for name in ("inputs", "outputs", "hidden")]
                        values = np.where(is_running, np.concatenate(layers)[: trials.samples.shape[3]], 0)
                        trials.samples[genomes, starts, (step - 1) // every] = values.T
                    is_running = robot["finished"][: len(group)] == 0
                if step % STEPS_PER_BURST == 0:
                    self._store_bits(trials, genomes, starts, robot, step)
            if step % STEPS_PER_BURST:
                self._store_bits(trials, genomes, starts, robot, step)
            trials.ends[group] = robot.records()[: len(group)]

    def watch(self, trials: Trials, trial: int) -> Iterator[Block]:
        return self._steps(trials, range(trial, trial + 1))

    @staticmethod
    def _store_bits(trials: Trials, genomes: Any, starts: Any, robot: Block, step: int) -> None:
        bits = robot["bits"][: trials.bits.shape[1], : len(genomes)]
        trials.bits[genomes, :, starts, (step - 1) // STEPS_PER_BURST] = bits.T
        robot["bits"][:] = 0

    def _steps(self, trials: Trials, group: range) -> Iterator[Block]:
        """Run a group of trials side by side, and yield their records after each step."""
        task, count = self.task, len(trials.starts)
        brain, robot = Block(trials.brains.dtype, LANES), Block(trials.starts.dtype, LANES)
        for lane, trial in enumerate(group):
            brain.put(lane, trials.brains[trial // count])
            robot.put(lane, trials.first_state(trial))
        scenes = {lane: Scene(task, self.boxes, task.robot.starts[trial % count]) for lane, trial in enumerate(group)}
        sight = Sight(self.boxes, self.scale)
        look, decide = kernel(_look, self.world, robot), kernel(_decide, self.world, brain, robot)
        can_skip_rays = not (self.cargo and self.cargo.solid)
        for step in range(task.steps):
            look(self.world, robot, can_skip_rays)
            self._read_lasers(sight, list(scenes), robot)
            self._check_lines_of_sight(sight, robot)
            self._touch(scenes, robot)
            decide(self.world, brain, robot, step % STEPS_PER_BURST)
            for lane in np.flatnonzero(robot["finished"]).tolist():
                scenes.pop(lane, None)
            if scenes:
                self._move(scenes, robot)
            yield robot
            if not scenes:
                return

    def _read_lasers(self, sight: Sight, lanes: list[int], robot: Block) -> None:
        lasers = self.record["lasers"][:, None]
        x, y, cos, sin = (robot[name][lanes] for name in ("x", "y", "cos", "sin"))
        end_x = x + (cos * lasers["cos"] - sin * lasers["sin"]) / lasers["per_range"]
        end_y = y + (sin * lasers["cos"] + cos * lasers["sin"]) / lasers["per_range"]
        shares = list(map(sight.free_share, self._points(x, y) * len(lasers), self._points(end_x, end_y)))
        robot["inputs"][lasers["input"], lanes] = 1 - np.array(shares).reshape(end_x.shape)

    def _check_lines_of_sight(self, sight: Sight, robot: Block) -> None:
        glimpses = robot["glimpses"]
        which, lanes = np.nonzero(glimpses["unshaded"] == UNKNOWN)
        if len(which):
            x, y = robot["x"][lanes], robot["y"][lanes]
            places = self._points(x + glimpses["dx"][which, lanes], y + glimpses["dy"][which, lanes])
            glimpses["unshaded"][which, lanes] = [
                math.dist(start, end) < SHORTEST_RAY or sight.free_share(start, end) == 1
                for start, end in zip(self._points(x, y), places, strict=True)
            ]
        glimpses["clear"] *= glimpses["unshaded"]

    def _touch(self, scenes: dict[int, Scene], robot: Block) -> None:
        """Replace what distances alone found: the basket is a sensor fixture, and a solid ball must be met."""
        if not (balls := self.cargo):
            return
        touched, basket = robot["objects"]["touched"], len(balls.places)
        for lane in scenes.keys() & np.flatnonzero(robot["held"] >= 0).tolist():
            scene = scenes[lane]
            touched[basket, lane] = scene.basket.TestPoint(scene.robot.position)
        if balls.solid:
            touched[:basket] = 0
            for lane, scene in scenes.items():
                touched[scene.touched_balls, lane] = 1

    def _move(self, scenes: dict[int, Scene], robot: Block) -> None:
        """Step the physics, and copy the new state to the records."""
        lanes, unit = list(scenes), self.task.robot.radius
        for scene, held in zip(scenes.values(), robot["held"][lanes].tolist(), strict=True):
            if held in scene.balls:
                scene.world.DestroyBody(scene.balls.pop(held))
        left, right = robot["left_wheel"][lanes] * self.scale, robot["right_wheel"][lanes] * self.scale
        orders = ((left + right) / 2).tolist(), ((right - left) / 2).tolist()
        states = np.array(list(map(Scene.drive, scenes.values(), *orders)), float).T
        states[:2] *= unit
        for name, values in zip(("x", "y", "cos", "sin", "plus_bumper", "minus_bumper"), states, strict=True):
            robot[name][lanes] = values
        if self.cargo and self.cargo.solid:
            x, y = robot["objects"]["x"], robot["objects"]["y"]
            for lane, scene in scenes.items():
                for ball, body in scene.balls.items():
                    x[ball, lane], y[ball, lane] = (body.position * unit).tuple

    def _points(self, x: Any, y: Any) -> list[Point]:
        """Places in metres, as the Python floats that pybox2d insists on."""
        return list(zip((x * self.scale).ravel().tolist(), (y * self.scale).ravel().tolist(), strict=True))


def _look(world: Record, robot: Record, can_skip_rays: bool) -> None:
    """Mark the lines of sight that need a ray. Those to fixed objects hold until a shadow's edge is near."""
    glimpse_objects(world, robot)
    find_touched(world, robot)
    for index in range(len(robot.glimpses)):
        glimpse = robot.glimpses[index]
        if not world.sightings[index].can_hide:
            glimpse.unshaded = 1.0
            continue
        needs_ray = (glimpse.clear > 0) & (may_have_changed(glimpse) | (not can_skip_rays))
        depth = depth_in_shade(world.shadows[index], glimpse.dx, glimpse.dy)
        glimpse.unshaded = where(needs_ray, UNKNOWN, glimpse.unshaded)
        glimpse.margin = where(needs_ray, margin_for(world, depth), glimpse.margin)
        glimpse.dx_then = where(needs_ray, glimpse.dx, glimpse.dx_then)
        glimpse.dy_then = where(needs_ray, glimpse.dy, glimpse.dy_then)


def _decide(world: Record, brain: Record, robot: Record, tick: int) -> None:
    running = is_running(world, robot)
    fill_inputs(world, robot)
    think(world, brain, robot, tick, running)
    set_wheels(world, robot)
    rules.act(world, robot, running)
    robot.clock += 1
