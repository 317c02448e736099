"""The task format. A TOML file holds these fields, and a task built in Python takes the same."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from deapcta.core.graphs import MAX_HIDDEN
from deapcta.core.lookup import displayed
from deapcta.tasks.variation import Variation
from deapcta.worlds.arena import Arena, Robot, Slice, with_walls_of_bitmap
from deapcta.worlds.balls import Balls
from deapcta.worlds.goal import Goal
from deapcta.worlds.lights import Lights
from deapcta.worlds.rules import Rules
from deapcta.worlds.sections import Point, Section, Share, merged

MAX_STEPS = 1_000_000
MAX_TRACE_BYTES = 64_000_000

NetworkKind = Literal["elman", "graph", "mlp"]


class Network(Section):
    kind: NetworkKind = "elman"
    hidden: int | tuple[int, ...] = 10
    activation: Literal["tanh", "rectified"] = "tanh"
    bias_input: bool = True
    threshold: Share = 0.5

    @property
    def layers(self) -> tuple[int, ...]:
        return (self.hidden,) if isinstance(self.hidden, int) else self.hidden

    @property
    def neurons(self) -> int:
        """How many are hidden, unless it is a graph."""
        return sum(self.layers)

    @model_validator(mode="after")
    def _has_layers(self) -> Self:
        if min(self.layers, default=1) < 1 or self.neurons > MAX_HIDDEN:
            raise ValueError(f"hidden: a layer has at least 1 neuron, and all together at most {MAX_HIDDEN}")
        if self.kind == "elman" and len(self.layers) != 1:
            raise ValueError("hidden: an Elman network has one hidden layer. The kind mlp may have any number")
        return self


class AnyTask(Section):
    """What every simulated task has, whether its rules are built in or are a `World`."""

    name: str = "task"
    description: str = ""
    steps: Annotated[int, Field(ge=1, le=MAX_STEPS)]
    target: float | None = None
    milestone: float | None = None
    arena: Arena | None = None
    robot: Robot | None = None
    network: Network = Network()
    variation: Variation = Variation()

    @property
    def rules(self) -> Rules:
        raise NotImplementedError

    @property
    def trials(self) -> int:
        raise NotImplementedError

    @property
    def input_names(self) -> list[str]:
        return [*(sensor.label for sensor in (self.robot.sensors if self.robot else ())), *self.rules.input_names]

    @property
    def inputs(self) -> int:
        return (len(self.robot.sensors) if self.robot else 0) + len(self.rules.input_names)

    @property
    def outputs(self) -> int:
        return len(self.rules.output_names)

    @property
    def visible(self) -> int:
        """The neurons of a trace that are not hidden."""
        return self.inputs + self.outputs

    @property
    def is_noisy(self) -> bool | None:
        """Whether a genome's score depends on its seed, if that is known."""
        return bool(self.robot and self.robot.is_noisy) or self.rules.is_noisy

    def changed(self, **changes: Any) -> Self:
        """A checked copy. A dict changes part of a section: `changed(network={"hidden": 20})`."""
        return self.model_validate(merged(self.model_dump(), changes))

    def _repr_png_(self) -> bytes:
        return displayed("task_as_png", self)

    def places(self, kind: str) -> tuple[Point, ...]:
        """Where the things are that a slice sensor of this kind sees."""
        return self.rules.sights().get(kind, ("", ()))[1]

    @model_validator(mode="wrap")
    @classmethod
    def _is_consistent(cls, fields: Any, validate: Any) -> Self:
        solid = None
        if isinstance(fields, dict) and isinstance(arena := fields.get("arena"), dict) and "bitmap" in arena:
            from deapcta.worlds.bitmaps import read_solid  # only then, as it loads an imaging library

            fields = fields | {"arena": with_walls_of_bitmap(arena, solid := read_solid(arena["bitmap"]))}
        task = validate(fields)
        if fault := next(task._faults(solid), None):
            raise ValueError(fault)
        return task

    def _faults(self, solid: Any) -> Iterator[str]:
        rules = self.rules
        if self.arena and self.robot:
            yield from self._faults_of_the_robot(self.arena, self.robot, solid)
        if not (self.inputs and self.outputs):
            yield "the network needs at least one input, such as an entry in robot.sensors, and one output"
        if (size := self.steps * self.trials * (self.visible + self.network.neurons) / 8) > MAX_TRACE_BYTES:
            yield f"steps: one robot's trace would take {size / 1e6:.0f} MB, over {MAX_TRACE_BYTES / 1e6:.0f} MB"
        if self.target is not None and self.target > rules.ceiling:
            yield f"target: performance cannot exceed {rules.ceiling} under these rules"
        yield from rules.faults()

    def _faults_of_the_robot(self, arena: Arena, robot: Robot, solid: Any) -> Iterator[str]:
        discs = [(f"robot.starts[{index}]", start[:2], robot.radius) for index, start in enumerate(robot.starts)]
        for field, places in self.rules.sights().values():
            discs += [(field.format(index), place, 0) for index, place in enumerate(places)]
        (left, top), (right, bottom) = arena.interior
        for field, (x, y), radius in discs:
            if obstacle := arena.obstacle((x, y), radius):
                yield f"{field}: {(x, y)}{f' with radius {radius:g}' if radius else ''} {obstacle}"
            if solid is not None:
                row, column = (y - top) / (bottom - top) * solid.shape[0], (x - left) / (right - left) * solid.shape[1]
                if solid[int(row), int(column)]:
                    yield f"{field}: {(x, y)} is on a dark pixel of arena.bitmap, and so inside a wall"
        for index, sensor in enumerate(robot.sensors):
            if isinstance(sensor, Slice) and not self.places(sensor.sees):
                yield f"robot.sensors[{index}].sees: the task has no {sensor.sees} to see"
            if isinstance(sensor, Slice) and sensor.light is not None and sensor.light >= len(self.places("lights")):
                yield f"robot.sensors[{index}].light: the task has no light {sensor.light}"


class Task(AnyTask):
    """An arena, a robot, a network, and one set of rules: `balls`, `goal` or `lights`.

    docs/tasks.md lists the fields of each section. A section may be given as a dict.

    Attributes:
        name, description: for folders and figures.
        steps: in each trial.
        target: a run that performs this well is solved, and stops.
        milestone: the report tabulates the first generation above it.
        arena, robot, network: the world, the body and its sensors, and the controller.
        variation: how genomes are drawn and mutated.

    Raises:
        ValueError: if a field is missing or out of range, or the task cannot be solved.
    """

    arena: Arena
    robot: Robot
    balls: Balls | None = None
    goal: Goal | None = None
    lights: Lights | None = None

    @property
    def rules(self) -> Rules:
        return next(section for section in (self.balls, self.goal, self.lights) if section).rules(self)

    @property
    def trials(self) -> int:
        return len(self.robot.starts)

    def _faults(self, solid: Any) -> Iterator[str]:
        if sum(rules is not None for rules in (self.balls, self.goal, self.lights)) != 1:
            yield "a task needs exactly one of the tables [balls], [goal] and [lights]"
        if self.arena.doors:
            yield "arena.doors: nothing in a task file can open a door. Write a deapcta.RobotWorld"
        yield from super()._faults(solid)
