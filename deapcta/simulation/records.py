"""A task as the two records that kernels read: the fixed `world`, and a `robot` at each start."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapcta.core.randomness import derive_keys
from deapcta.lanes import native_width
from deapcta.networks.controller import network_of
from deapcta.simulation.shadows import FAR, SHADOW_FIELDS, shadow_of
from deapcta.simulation.wall_grid import Reach, grid_fields
from deapcta.tasks.schema import AnyTask
from deapcta.worlds.arena import Arena, Bumper, Carrying, Laser, Robot, Slice
from deapcta.worlds.geometry import Box, unit_vector
from deapcta.worlds.rules import KEY_PREFIX, NEVER

MOST_WALLS_TESTED_BLINDLY = 24  # an upright one counts as half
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


def world_record(task: AnyTask, lanes: int = 0) -> NDArray[Any]:
    """`lanes` is the walls in a pack: by default, as many as this CPU has in a vector."""
    rules, threshold = task.rules, float(task.network.threshold)
    return record(
        steps=float(task.steps),
        threshold=threshold,
        input_thresholds=[threshold] * (task.inputs - len(rules.input_names)) + list(rules.input_thresholds),
        has_own_rules=rules.can_fail,
        rules=record(**{KEY_PREFIX + rules.key: 0.0}, **rules.constants()),
        **(_body(task, task.arena, task.robot, lanes or native_width()) if task.arena and task.robot else {}),
    )


def _body(task: AnyTask, arena: Arena, robot: Robot, lanes: int) -> dict[str, Any]:
    boxes, box_fields = arena.boxes(), " ".join(Box._fields)
    (left, top), (right, bottom) = arena.interior
    sensors = list(enumerate(robot.sensors))

    def inputs_of(wanted: Any) -> NDArray[np.int32]:
        return np.array([index for index, sensor in sensors if sensor == wanted], np.int32)

    lasers = [(*unit_vector(s.angle), 1 / s.range, index) for index, s in sensors if isinstance(s, Laser)]
    # A distance well above any rounding error, by which shortcuts stay on the safe side.
    slack = max(max(map(abs, (left, top, right, bottom))) / 5000, robot.radius / 100)
    is_crowded = sum(1 if box.sin else 0.5 for box in boxes) > MOST_WALLS_TESTED_BLINDLY
    few, many = ([], boxes) if is_crowded else (boxes, [])
    sight, places = _sight(task, robot), task.rules.objects()
    watched = [places[number] for number in sight["sightings"]["object"]]
    blockers = boxes if sight["sightings"]["can_hide"].any() else []
    shadows = np.reshape([shadow_of(box, place) for place in watched for box in blockers], (-1, len(blockers) or 1, 7))
    longest_ray = max((sensor.range for sensor in robot.sensors if isinstance(sensor, Laser)), default=0)
    has_moving_objects = task.rules.cargo and task.rules.cargo.solid
    reach = Reach(FAR if has_moving_objects else longest_ray, 1.05 * robot.radius + robot.speed, slack)
    listed = np.reshape(watched, (-1, 2))[: len(shadows)], shadows[:, : len(many)]
    pieces = PIECES_OF_A_LONG_STEP if robot.speed > robot.radius else 1
    return dict(
        sensors=len(sensors),
        radius=float(robot.radius),
        radius_squared=float(robot.radius * robot.radius),
        speed=float(robot.speed),
        pieces=pieces,
        half_turn_per_unit=1 / (4 * robot.radius * pieces),
        arc_per_unit=1 / (2 * pieces),
        noisy=robot.is_noisy,
        sensor_noise=float(robot.sensor_noise),
        motor_noise=float(robot.motor_noise),
        slack=slack,
        interior=record(left=left, top=top, right=right, bottom=bottom),
        upright_walls=table([box for box in few if box.sin == 0], box_fields),
        slanted_walls=table([box for box in few if box.sin != 0], box_fields),
        doors=table(arena.boxes(arena.doors), box_fields),
        lasers=table(lasers, "cos sin per_range", "input"),
        plus_bumper_inputs=inputs_of(Bumper(side="plus")),
        minus_bumper_inputs=inputs_of(Bumper(side="minus")),
        carrying_inputs=inputs_of(Carrying()),
        reach_squared=[float(reach * reach) for _, reach in task.rules.touchables()],
        **sight,
        # Last, as these can be large, and hold no whole numbers to compile in.
        shadows=table(list(shadows[:, : len(few)].reshape(-1, 7)), SHADOW_FIELDS).reshape(
            len(watched), len(few and blockers)
        ),
        grid=record(**grid_fields(arena.interior, many, *listed, reach, lanes)),
    )


def _sight(task: AnyTask, robot: Robot) -> dict[str, NDArray[Any]]:
    """Slice sensors. Each watches a run of sightings: objects, and whether walls can hide them."""
    sightings: list[tuple[int, bool]] = []
    runs: dict[tuple[range, bool], tuple[int, int]] = {}
    slices = []
    for index, sensor in enumerate(robot.sensors):
        if not isinstance(sensor, Slice):
            continue
        first = task.rules.first_object(sensor.sees)
        objects = range(first, first + len(task.places(sensor.sees)))
        if sensor.light is not None:
            objects = objects[sensor.light : sensor.light + 1]
        if (objects, sensor.through_walls) not in runs:
            runs[objects, sensor.through_walls] = len(sightings), len(sightings) + len(objects)
            sightings += [(number, not sensor.through_walls) for number in objects]
        edge = unit_vector(sensor.width / 2)[0] if sensor.width < 360 else -2
        slices.append((*unit_vector(sensor.angle), edge, index, *runs[objects, sensor.through_walls]))
    return {
        "slices": table(slices, "cos sin edge", "input first last"),
        "sightings": table(sightings, "", "object can_hide"),
    }


def robot_dtype(task: AnyTask, brain: np.dtype) -> np.dtype:
    """A robot's whole state. Everything that affects its future comes before `clock`."""
    network = network_of(task).state_fields(brain)
    neurons = sum(shape[0] for name, _, shape in network if name in ("inputs", "outputs", "hidden"))
    body, things, passing = list[Any](), list[Any](), list[Any]()
    if task.arena and task.robot:
        body = _reals("x y cos sin plus_bumper minus_bumper held picked scored")
        thing, glimpse = (
            _reals("x y shown active touched pressed_at"),
            _reals("dx dy distance clear unshaded dx_then dy_then margin"),
        )
        things = [("objects", thing, (len(task.rules.objects()),)), ("is_open", "f4", (len(task.arena.doors),))]
        passing = [
            *_reals("left_wheel right_wheel"),
            ("glimpses", glimpse, _sight(task, task.robot)["sightings"].shape),
        ]
    lasting = [*body, ("finished", "f4"), *things, *task.rules.fields(), ("noise", "i4"), *network]
    return np.dtype([*lasting, ("clock", "i4"), *passing, ("bits", "i4", (neurons,))])


def _reals(names: str) -> list[tuple[str, str]]:
    return [(name, "f4") for name in names.split()]


def leading_fields(robot: np.dtype, last: str) -> np.dtype:
    names = list(robot.names or ())
    return np.dtype([(name, robot[name]) for name in names[: names.index(last) + 1]])


def noise_states(task: AnyTask, seeds: Sequence[int] | NDArray[Any]) -> NDArray[np.int32]:
    """For each evaluation and trial: the first state of the robot's noise, from which a world's own is drawn too."""
    if task.robot and task.robot.is_noisy:
        return (derive_keys(seeds, range(task.trials)) >> 32).astype(np.int32)
    states = np.zeros((len(seeds), task.trials), np.int32)
    if task.rules.is_noisy is not False:
        states[:] = np.array(seeds)[:, None] % (1 << 31)
    return states


def start_records(task: AnyTask, dtype: np.dtype) -> NDArray[Any]:
    """The robot at the start of each trial."""
    robots = np.zeros(task.trials, dtype)
    if task.robot:
        robots["x"], robots["y"], headings = np.resize(task.robot.starts, (task.trials, 3)).T
        robots["cos"], robots["sin"] = np.transpose([unit_vector(heading) for heading in headings.tolist()])
        objects = robots["objects"]
        objects["x"], objects["y"] = np.reshape(task.rules.objects(), (-1, 2)).T
        robots["held"], objects["pressed_at"], objects["active"], objects["shown"] = NEVER, NEVER, True, True
    task.rules.start(robots)
    return robots
