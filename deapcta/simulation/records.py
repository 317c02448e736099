"""A task as the two records that kernels read: the fixed `world`, and a `robot` at each start."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapcta.core.randomness import derive_key
from deapcta.networks.controller import network_of
from deapcta.simulation.shadows import SHADOW_FIELDS, shadow_of
from deapcta.tasks.geometry import Box, Point, length, unit_vector
from deapcta.tasks.schema import Bumper, Carrying, Laser, Slice, Task

NEVER = -1
PIECES_OF_A_LONG_STEP = 4  # each is under half a radius, so a wall's end cannot slip between two


def record(**fields: Any) -> NDArray[Any]:
    """One record of 4-byte fields, from Python floats and ints, arrays, and other records."""
    values = {name: np.asarray(value) for name, value in fields.items()}
    kinds = {"f": "f4", "i": "i4", "b": "i4"}
    result = np.zeros((), [(name, kinds.get(v.dtype.kind, v.dtype), v.shape) for name, v in values.items()])
    for name, value in values.items():
        result[name] = value
    return result


def table(rows: list[Any], reals: str, ints: str = "") -> NDArray[Any]:
    """An array of records, from tuples that hold the fields named in `reals` and then in `ints`."""
    dtype = [(name, "f4") for name in reals.split()] + [(name, "i4") for name in ints.split()]
    return np.array([tuple(row) for row in rows], dtype)


def touchables(task: Task) -> list[tuple[Point, float]]:
    """What the rules act on, each with the distance at which the robot's centre touches it."""
    if task.balls:
        basket = task.balls.basket
        return [*((place, task.robot.radius) for place in task.balls.places), (basket.centre, basket.radius)]
    if task.goal:
        return [(task.goal.place, task.goal.radius or task.robot.radius)]
    return [(switch.place, task.lights.radius) for switch in task.lights.switches] if task.lights else []


def object_places(task: Task) -> list[Point]:
    """Objects are numbered in this order: the touchable ones, then the basket's lights."""
    return [place for place, _ in touchables(task)] + list(task.places("basket"))


def world_record(task: Task) -> NDArray[Any]:
    robot, boxes, box_fields = task.robot, task.arena.boxes(), " ".join(Box._fields)
    (left, top), (right, bottom) = task.arena.interior
    sensors = list(enumerate(robot.sensors))

    def inputs_of(wanted: Any) -> NDArray[np.int32]:
        return np.array([index for index, sensor in sensors if sensor == wanted], np.int32)

    lasers = [(*unit_vector(s.angle), 1 / s.range, s.range / 2, index) for index, s in sensors if isinstance(s, Laser)]
    # A distance well above any rounding error, by which shortcuts stay on the safe side.
    slack = max(max(map(abs, (left, top, right, bottom))) / 5000, robot.radius / 100)
    slanted = [(*box, 1.001 * length(box.half_length, box.half_width) + slack) for box in boxes if box.sin != 0]
    pieces = PIECES_OF_A_LONG_STEP if robot.speed > robot.radius else 1
    return record(
        steps=float(task.steps),
        threshold=float(task.network.threshold),
        radius=float(robot.radius),
        radius_squared=float(robot.radius * robot.radius),
        speed=float(robot.speed),
        pieces=pieces,
        half_turn_per_unit=1 / (4 * robot.radius * pieces),
        arc_per_unit=1 / (2 * pieces),
        noisy=robot.sensor_noise + robot.motor_noise > 0,
        sensor_noise=float(robot.sensor_noise),
        motor_noise=float(robot.motor_noise),
        slack=slack,
        interior=record(left=left, top=top, right=right, bottom=bottom),
        upright_walls=table([box for box in boxes if box.sin == 0], box_fields),
        slanted_walls=table(slanted, f"{box_fields} bound"),
        lasers=table(lasers, "cos sin per_range half_range", "input"),
        plus_bumper_inputs=inputs_of(Bumper(side="plus")),
        minus_bumper_inputs=inputs_of(Bumper(side="minus")),
        carrying_inputs=inputs_of(Carrying()),
        reach_squared=[float(reach * reach) for _, reach in touchables(task)],
        **_rules(task),
        **_sight(task, boxes),  # last, as its shadows can be many and hold no whole numbers to compile in
    )


def _sight(task: Task, boxes: list[Box]) -> dict[str, NDArray[Any]]:
    """Slice sensors. Each watches a run of sightings: objects, with the shadows that can hide them."""
    places = object_places(task)
    sightings: list[tuple[int, bool]] = []
    runs: dict[tuple[range, bool], tuple[int, int]] = {}
    slices = []
    for index, sensor in enumerate(task.robot.sensors):
        if not isinstance(sensor, Slice):
            continue
        first = len(touchables(task)) if sensor.sees == "basket" else 0
        objects = range(first, first + len(task.places(sensor.sees)))
        if sensor.light is not None:
            objects = objects[sensor.light : sensor.light + 1]
        if (objects, sensor.through_walls) not in runs:
            runs[objects, sensor.through_walls] = len(sightings), len(sightings) + len(objects)
            sightings += [(number, not sensor.through_walls) for number in objects]
        edge = unit_vector(sensor.width / 2)[0] if sensor.width < 360 else -2
        slices.append((*unit_vector(sensor.angle), edge, index, *runs[objects, sensor.through_walls]))
    blockers = boxes if any(can_hide for _, can_hide in sightings) else []
    shadows = [shadow_of(box, places[number]) for number, _ in sightings for box in blockers]
    return {
        "slices": table(slices, "cos sin edge", "input first last"),
        "sightings": table(sightings, "", "object can_hide"),
        "shadows": table(shadows, SHADOW_FIELDS).reshape(len(sightings), len(blockers)),
    }


def _rules(task: Task) -> dict[str, Any]:
    """Each set of rules is an array of none or one, so that kernels compile only the one in use."""
    balls = [(b.grip_above, b.release_below, len(b.places), b.in_order) for b in [task.balls] if b]
    switches = task.lights.switches if task.lights else ()
    wires = [(index, light) for index, switch in enumerate(switches) for light in switch.turns_on]
    return {
        "ball_rules": table(balls, "grip_above release_below", "count in_order"),
        "goal_rules": table([(0,)] if task.goal else [], "", "object"),
        "light_rules": table([(len(switches),)] if switches else [], "", "count"),
        "wires": table(wires, "", "switch light"),
    }


def robot_dtype(task: Task, brain: np.dtype) -> np.dtype:
    """A robot's whole state. Everything that affects its future comes before `clock`."""
    network = network_of(task).state_fields(brain)
    neurons = sum(shape[0] for name, _, shape in network if name in ("inputs", "outputs", "hidden"))
    thing = [(name, "f4") for name in ("x", "y", "shown", "active", "touched", "pressed_at")]
    glimpse = [(name, "f4") for name in ("dx", "dy", "distance", "clear", "unshaded", "dx_then", "dy_then", "margin")]
    return np.dtype(
        [
            *((name, "f4") for name in ("x", "y", "cos", "sin", "plus_bumper", "minus_bumper")),
            *((name, "f4") for name in ("held", "picked", "scored", "finished")),
            ("objects", thing, (len(object_places(task)),)),
            ("noise", "i4"),
            *network,
            ("clock", "i4"),
            ("left_wheel", "f4"),
            ("right_wheel", "f4"),
            ("glimpses", glimpse, _sight(task, [])["sightings"].shape),
            ("bits", "i4", (neurons,)),
        ]
    )


def noise_states(task: Task, seeds: Sequence[int] | NDArray[Any]) -> NDArray[np.int32]:
    """The first state of the noise generator, for each evaluation and trial."""
    if not (task.robot.sensor_noise or task.robot.motor_noise):
        return np.zeros((len(seeds), task.trials), np.int32)
    return np.array([[derive_key(seed, trial) >> 32 for trial in range(task.trials)] for seed in seeds], np.int32)


def start_records(task: Task, dtype: np.dtype) -> NDArray[Any]:
    """The robot at the start of each trial."""
    robots = np.zeros(task.trials, dtype)
    robots["x"], robots["y"], headings = np.transpose(task.robot.starts)
    robots["cos"], robots["sin"] = np.transpose([unit_vector(heading) for heading in headings.tolist()])
    robots["held"] = NEVER
    objects = robots["objects"]
    objects["x"], objects["y"] = np.transpose(object_places(task))
    objects["active"] = [switch.lit for switch in task.lights.switches] if task.lights else True
    objects["shown"] = True if task.lights and task.lights.unlit_seen else objects["active"]
    objects["pressed_at"] = NEVER
    return robots
