"""The Box2D engine: rigid bodies that slide along walls and can push balls.

Box2D only moves the bodies. The compiled sensors, network, rules and traces serve many robots at once.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from deapcta.lanes import Block, Record, kernel, where
from deapcta.simulation.bodies import Scene, check_scale, drive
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
from deapcta.simulation.stepping import next_chord, turn
from deapcta.simulation.trials import Trials
from deapcta.simulation.walls import TINY, collide, first_hit, hide_objects, read_lasers
from deapcta.tasks.schema import Task
from deapcta.worlds import rules

LANES = 64
SKIN = 0.016  # in robot radii: Box2D holds bodies up to this far from a wall


class Box2DEngine:
    threaded = False

    def __init__(self, task: Task) -> None:
        check_scale(task)
        self.task, radius, balls = task, task.robot.radius, task.rules.cargo
        self.boxes = task.arena.boxes() + task.arena.borders(depth=2 * radius)
        self.has_solid_balls = bool(balls and balls.solid)
        record = world_record(task)
        record["radius_squared"] = (radius * (1 + SKIN)) ** 2
        if self.has_solid_balls:  # they are picked up on contact
            record["reach_squared"][: len(balls.places)] = (radius * (1 + SKIN) + balls.radius) ** 2
        self.world, self.pieces = Block.shared(record), int(record["pieces"])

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
        scenes = [Scene(task, self.boxes, task.robot.starts[trial % count]) for trial in group]
        body = Block(np.dtype([("x", "f4"), ("y", "f4"), ("velocities", "f4", (self.pieces, 2))]), LANES)
        decide, arrive = kernel(_decide, self.world, brain, robot, body), kernel(_arrive, self.world, robot, body)
        lanes, finished = np.arange(len(group)), robot["finished"]
        for step in range(task.steps):
            decide(self.world, brain, robot, body, step % STEPS_PER_BURST, self.has_solid_balls)
            if finished[lanes].any():
                scenes = [scene for scene, lane in zip(scenes, lanes, strict=True) if not finished[lane]]
                lanes = lanes[finished[lanes] == 0]
            if self.has_solid_balls:
                self._remove_held_balls(scenes, lanes, robot)
            for velocities in body["velocities"][..., lanes].tolist():
                drive(scenes, *velocities, 1 / self.pieces)  # type: ignore[call-arg]
            body["x"][lanes] = [scene.position.x for scene in scenes]
            body["y"][lanes] = [scene.position.y for scene in scenes]
            arrive(self.world, robot, body)
            if self.has_solid_balls:
                self._follow_balls(scenes, lanes, robot)
            yield robot
            if not scenes:
                return

    @staticmethod
    def _remove_held_balls(scenes: list[Scene], lanes: Any, robot: Block) -> None:
        for scene, held in zip(scenes, robot["held"][lanes].tolist(), strict=True):
            if held in scene.balls:
                scene.world.DestroyBody(scene.balls.pop(held))

    def _follow_balls(self, scenes: list[Scene], lanes: Any, robot: Block) -> None:
        x, y, unit = robot["objects"]["x"], robot["objects"]["y"], self.task.robot.radius
        for lane, scene in zip(lanes.tolist(), scenes, strict=True):
            for ball, body in scene.balls.items():
                place = body.position
                x[ball, lane], y[ball, lane] = place.x * unit, place.y * unit


def _decide(world: Record, brain: Record, robot: Record, body: Record, tick: int, do_objects_move: bool) -> None:
    """Sense, think and apply the rules; and set the velocity for each piece of the step, in metres a second."""
    running = is_running(world, robot)
    glimpse_objects(world, robot)
    find_touched(world, robot)
    if do_objects_move:
        for index in range(len(world.sightings)):
            if world.sightings[index].can_hide:
                glimpse = robot.glimpses[index]
                per_distance = 1.0 / (glimpse.distance + TINY)
                free = first_hit(world, robot, glimpse.dx * per_distance, glimpse.dy * per_distance)
                glimpse.clear = where(free >= glimpse.distance, glimpse.clear, 0.0)
    else:
        hide_objects(world, robot)
    read_lasers(world, robot)
    fill_inputs(world, robot)
    think(world, brain, robot, tick, running)
    set_wheels(world, robot)
    rules.act(world, robot, running)
    chord, cos, sin, half_cos, half_sin = turn(world, robot)
    speed = chord * world.pieces / world.radius
    for velocity in body.velocities:
        velocity[0], velocity[1] = speed * cos, speed * sin
        cos, sin = next_chord(cos, sin, half_cos, half_sin)


def _arrive(world: Record, robot: Record, body: Record) -> None:
    moves = robot.finished == 0
    robot.x, robot.y = where(moves, body.x * world.radius, robot.x), where(moves, body.y * world.radius, robot.y)
    collide(world, robot, robot.x, robot.y)  # for the bumpers
    robot.clock += 1
