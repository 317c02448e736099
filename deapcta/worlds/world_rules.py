"""A user's `World`, behind the interface of all rules."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from deapcta.core.bounds import Bounds
from deapcta.core.types import Array, Ints, Reals
from deapcta.worlds.compiler.program import Program, Shared
from deapcta.worlds.robot_world import RobotWorld
from deapcta.worlds.rules import Rules
from deapcta.worlds.world import Field, World

OF_THE_ROBOT = {"x": float, "y": float, "cos": float, "sin": float, "left_wheel": float, "right_wheel": float}
OF_THE_ROBOT |= {"plus_bumper": bool, "minus_bumper": bool}
NO_WALL = (0, 0, 1, 0, -1, -1, -1)  # since a table cannot be empty


def names_of(neurons: Any, word: str) -> tuple[str, ...]:
    return tuple(f"{word} {index}" for index in range(neurons)) if isinstance(neurons, int) else tuple(neurons)


class WorldRules(Rules):
    last_scored = last_described = "state"
    can_fail = True

    def __init__(self, task: Any, world: type[World], fields: dict[str, Field], is_users: bool) -> None:
        super().__init__(task)
        self.world, self.is_users, self.floor, self.subgoals = world, is_users, world.floor, tuple(world.subgoals)
        self.input_names, own_outputs = names_of(world.inputs, "input"), names_of(world.outputs, "output")
        self.output_names = (*(Rules.output_names if task.robot else ()), *own_outputs)
        self.input_thresholds = tuple(np.resize(world.input_threshold, len(self.input_names)).astype(float).tolist())
        self.has_drawing = bool(task.arena) or world.draw is not World.draw

        sensors, wheels = (len(task.robot.sensors), 2) if task.robot else (0, 0)
        shared: Shared = {
            "done": ("finished", bool, None),
            "clock": ("clock", int, None),
            "_noise": ("noise", int, None),
        }
        shared |= {
            "_inputs": ("inputs", float, slice(sensors, None)),
            "_outputs": ("outputs", float, slice(wheels, None)),
        }
        extras: dict[str, Any] = {"steps": task.steps, "trials": task.trials}
        if issubclass(world, RobotWorld):
            shared |= {name: (name, kind, None) for name, kind in OF_THE_ROBOT.items()}
            shared["is_open"] = "is_open", bool, slice(None)
            walls = [(*box, -1) for box in task.arena.boxes()]
            walls += [(*box, door) for door, box in enumerate(task.arena.boxes(task.arena.doors))]
            extras["_walls"] = tuple(tuple(map(float, wall)) for wall in walls or [NO_WALL])
        self.program = Program(world, fields, shared, extras)
        self.key, self.can_repeat = self.program.key, not self.program.reads_clock
        self.is_noisy, self.draws_randomly = task.noisy, self.program.draws_randomly

    def faults(self) -> Iterator[str]:
        world, changing = self.world, {*self.program.changing, *self.program.shared}
        if np.size(world.input_threshold) not in (1, len(self.input_names)):
            yield f"input_threshold: give one number, or {len(self.input_names)}"
        for role, names in (("descriptor", world.descriptor), ("subgoals", world.subgoals)):
            for name in set(names) - changing:
                yield f"{role}: `{name}` is not a field that changes"
        for name in world.subgoals:
            if self.program.fields[name].shape:
                yield f"subgoals: `{name}` is a list, and a subgoal is one number"
        for name, ends in world.descriptor.items():
            if np.shape(ends) != (2,) or not ends[0] < ends[1]:
                yield f"descriptor: `{name}` needs (low, high), with the lower first"

    def check_can_compile(self) -> None:
        self.program.check_can_compile()

    def constants(self) -> dict[str, Any]:
        return {"settings": np.array(tuple(self.program.floats.values()), self.program.settings)}

    def fields(self) -> list[tuple[Any, ...]]:
        return [("bad_input", "f4"), ("state", self.program.state)]

    def start(self, robots: Array) -> None:
        for name, field in self.program.changing.items():
            robots["state"][name] = field.default
        robots["state"]["trial"] = np.arange(len(robots))

    def score(self, ends: Array) -> tuple[Reals, Reals]:
        means = np.array([self._field(ends, name).sum(axis=1) for name in ("reward", *self.subgoals)]) / ends.shape[1]
        return means[0], means[1:].T + (self.floor or 0)  # the floor is the score of a subgoal that is not reached

    def lengths(self, ends: Array) -> Ints:
        return ends["state"]["_length"].astype(np.int64)

    def descriptors(self, ends: Array) -> Reals:
        parts = [self._field(ends, name).reshape(*ends.shape, -1) for name in self.world.descriptor]
        return np.concatenate(parts or [np.empty((*ends.shape, 0))], axis=2).reshape(len(ends), -1)

    def descriptor_bounds(self) -> Bounds | None:
        fields, described = self.program.fields, self.world.descriptor.items()
        sizes = {name: int(np.prod(field.shape)) for name, field in fields.items()}
        ranges = [ends for name, ends in described for _ in range(sizes.get(name) or len(self.task.arena.doors))]
        return Bounds(*np.array(ranges * self.task.trials, float).T) if ranges else None

    def have_failed(self, ends: Array) -> Array:
        state = ends["state"]
        failed = (state["_length"] == 0) | (ends["bad_input"] > 0) | (state["reward"] == np.inf)
        for name, field in self.program.fields.items():
            if field.kind is float and self._has(name) and not name.endswith("_wheel"):
                failed |= np.isnan(self._field(ends, name)).reshape(*ends.shape, -1).any(axis=-1)
        return failed

    def path(self, states: Array) -> Array | None:
        has_place = all(self._has(axis) and not self.program.fields[axis].shape for axis in "xy")
        return np.column_stack([self._field(states, axis) for axis in "xy"]) if has_place and self.has_drawing else None

    def curves(self, states: Array) -> dict[str, Reals]:
        shown = (name for name in self.program.changing if name[0] != "_" and name != "trial")
        return {name: self._field(states, name).reshape(len(states), -1) for name in shown}

    def draw(self, axes: Any, state: Any) -> None:
        self.program.plain(state).draw(axes)

    def caption(self, earlier: list[Any], state: Any) -> str:
        return f"reward {state['state']['reward']:.4g}"

    def _has(self, name: str) -> bool:
        return name in self.program.changing or name in self.program.shared

    def _field(self, robots: Array, name: str) -> Reals:
        shared = self.program.shared
        return (robots[shared[name][0]] if name in shared else robots["state"][name]).astype(float)
