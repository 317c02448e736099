"""The task format. A TOML file holds these fields, and a task built in Python takes the same."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from deapcta.core.graphs import MAX_HIDDEN, MAX_LINKS
from deapcta.tasks.geometry import Box

MAX_WALLS = 1024
MAX_OBJECTS = 128
MAX_SENSORS = 128
MAX_STARTS = 256
MAX_STEPS = 1_000_000
MAX_TRACE_BYTES = 64_000_000
MAX_LENGTH = 100_000

Coordinate = Annotated[float, Field(ge=-MAX_LENGTH, le=MAX_LENGTH)]
Length = Annotated[float, Field(ge=1e-3, le=MAX_LENGTH)]
Angle = Annotated[float, Field(ge=-360, le=360)]
Share = Annotated[float, Field(ge=0, le=1)]
Point = tuple[Coordinate, Coordinate]
Places = Annotated[tuple[Point, ...], Field(max_length=MAX_OBJECTS)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Wall(Section):
    start: Point
    end: Point
    thickness: Annotated[float, Field(ge=0, le=MAX_LENGTH)] | None = None

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.start == self.end:
            raise ValueError("start and end are the same point")
        return self


class Arena(Section):
    interior: tuple[Point, Point]
    wall_thickness: Annotated[float, Field(ge=0, le=MAX_LENGTH)] = 0
    walls: Annotated[tuple[Wall, ...], Field(max_length=MAX_WALLS)] = ()

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        (left, top), (right, bottom) = self.interior
        if left >= right or top >= bottom:
            raise ValueError("interior must be [[left, top], [right, bottom]], with the smaller values first")
        return self

    def boxes(self) -> list[Box]:
        return [
            Box.around(wall.start, wall.end, self.wall_thickness if wall.thickness is None else wall.thickness)
            for wall in self.walls
        ]

    def borders(self, depth: float) -> list[Box]:
        """The four walls around the interior, `depth` thick."""
        (left, top), (right, bottom) = self.interior
        half = depth / 2
        across = [((left - depth, y), (right + depth, y)) for y in (top - half, bottom + half)]
        down = [((x, top), (x, bottom)) for x in (left - half, right + half)]
        return [Box.around(start, end, depth) for start, end in across + down]

    def obstacle(self, centre: Point, radius: float) -> str | None:
        """What is in the way of a disc, if anything."""
        (left, top), (right, bottom) = self.interior
        if not (left + radius < centre[0] < right - radius and top + radius < centre[1] < bottom - radius):
            return "is not inside arena.interior"
        touched = [index for index, box in enumerate(self.boxes()) if box.distance_to(centre) <= radius]
        return f"touches arena.walls[{touched[0]}]" if touched else None


class Laser(Section):
    kind: Literal["laser"] = "laser"
    angle: Angle
    range: Length


class Slice(Section):
    kind: Literal["slice"] = "slice"
    sees: Literal["balls", "basket", "goal", "lights"]
    angle: Angle
    width: Annotated[float, Field(gt=0, le=360)] = 90
    light: Annotated[int, Field(ge=0)] | None = None
    through_walls: bool = False


class Bumper(Section):
    kind: Literal["bumper"] = "bumper"
    side: Literal["plus", "minus"]


class Carrying(Section):
    kind: Literal["carrying"] = "carrying"


Sensor = Annotated[Laser | Slice | Bumper | Carrying, Field(discriminator="kind")]


class Robot(Section):
    radius: Length
    speed: Length = 4
    starts: Annotated[tuple[tuple[Coordinate, Coordinate, Angle], ...], Field(max_length=MAX_STARTS)]
    sensors: Annotated[tuple[Sensor, ...], Field(max_length=MAX_SENSORS)]
    sensor_noise: Share = 0
    motor_noise: Share = 0

    @model_validator(mode="after")
    def _can_be_driven(self) -> Self:
        if not self.starts or not self.sensors:
            raise ValueError("starts and sensors each need at least one entry")
        if self.speed >= 2 * self.radius:
            raise ValueError("speed must be less than twice the radius, or the robot could jump through a wall")
        return self


class Network(Section):
    kind: Literal["elman", "graph"] = "elman"
    hidden: Annotated[int, Field(ge=1, le=MAX_HIDDEN)] = 10
    activation: Literal["tanh", "rectified"] = "tanh"
    bias_input: bool = True
    threshold: Share = 0.5


class Variation(Section):
    """How genomes are drawn and mutated. The first three fields are for Elman networks, the rest for graphs."""

    weight_limit: Length = 5
    eta: Annotated[float, Field(ge=0, le=10_000)] = 15
    genes_mutated: Annotated[float, Field(ge=0)] = 10
    neurons: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(le=MAX_HIDDEN)]] = (10, 20)
    connections: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(le=MAX_LINKS)]] = (20, 35)
    weight: Share = 0.2
    add_connection: Share = 0.15
    remove_connection: Share = 0.25
    change_connection: Share = 0.1
    add_neuron: Share = 0.025
    remove_neuron: Share = 0.025

    @model_validator(mode="after")
    def _has_ranges(self) -> Self:
        if self.neurons[0] > self.neurons[1] or self.connections[0] > self.connections[1]:
            raise ValueError("neurons and connections are each [fewest, most]")
        return self


class Basket(Section):
    centre: Point
    radius: Length
    lights: Places


class Balls(Section):
    places: Annotated[Places, Field(min_length=1)]
    basket: Basket
    in_order: bool = False
    grip_above: Share = 0.5
    release_below: Share = 0.05
    solid: bool = False
    radius: Length = 5


class Goal(Section):
    place: Point
    radius: Length | None = None
    scale: Length


class Switch(Section):
    place: Point
    turns_on: tuple[Annotated[int, Field(ge=0)], ...] = ()
    lit: bool = False


class Lights(Section):
    switches: Annotated[tuple[Switch, ...], Field(min_length=1, max_length=MAX_OBJECTS)]
    radius: Length
    merge: Literal["all", "any"] = "all"
    unlit_seen: bool = False


class Task(Section):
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

    name: str = "task"
    description: str = ""
    steps: Annotated[int, Field(ge=1, le=MAX_STEPS)]
    target: float | None = None
    milestone: float | None = None
    arena: Arena
    robot: Robot
    network: Network = Network()
    variation: Variation = Variation()
    balls: Balls | None = None
    goal: Goal | None = None
    lights: Lights | None = None

    @property
    def inputs(self) -> int:
        return len(self.robot.sensors)

    @property
    def outputs(self) -> int:
        """The left wheel, the right wheel, and a gripper if there are balls."""
        return 3 if self.balls else 2

    @property
    def visible(self) -> int:
        """The neurons of a trace that are not hidden."""
        return self.inputs + self.outputs

    @property
    def trials(self) -> int:
        return len(self.robot.starts)

    def changed(self, **changes: Any) -> Self:
        """A checked copy. A dict changes part of a section: `changed(network={"hidden": 20})`."""
        return self.model_validate(merged(self.model_dump(), changes))

    def places(self, kind: str) -> tuple[Point, ...]:
        """Where the things are that a slice sensor of this kind sees."""
        if kind in ("balls", "basket") and self.balls:
            return self.balls.places if kind == "balls" else self.balls.basket.lights
        if kind == "lights" and self.lights:
            return tuple(switch.place for switch in self.lights.switches)
        return (self.goal.place,) if kind == "goal" and self.goal else ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if fault := next(self._faults(), None):
            raise ValueError(fault)
        return self

    def _faults(self) -> Iterator[str]:
        if sum(rules is not None for rules in (self.balls, self.goal, self.lights)) != 1:
            yield "a task needs exactly one of the tables [balls], [goal] and [lights]"
        discs = [(f"robot.starts[{i}]", start[:2], self.robot.radius) for i, start in enumerate(self.robot.starts)]
        ball_radius = self.balls.radius if self.balls and self.balls.solid else 0
        for kind, field in _PLACE_FIELDS.items():
            radius = ball_radius if kind == "balls" else 0
            discs += [(field.format(i), place, radius) for i, place in enumerate(self.places(kind))]
        for field, centre, radius in discs:
            if obstacle := self.arena.obstacle(centre, radius):
                yield f"{field}: {centre}{f' with radius {radius:g}' if radius else ''} {obstacle}"
        lights = len(self.places("lights"))
        for index, sensor in enumerate(self.robot.sensors):
            if isinstance(sensor, Slice) and not self.places(sensor.sees):
                yield f"robot.sensors[{index}].sees: the task has no {sensor.sees} to see"
            if isinstance(sensor, Slice) and sensor.light is not None and sensor.light >= lights:
                yield f"robot.sensors[{index}].light: the task has no light {sensor.light}"
        for index, switch in enumerate(self.lights.switches if self.lights else ()):
            if any(light >= lights for light in switch.turns_on):
                yield f"lights.switches[{index}].turns_on: lights are numbered from 0 to {lights - 1}"
        neurons = self.visible + self.network.hidden
        if (size := self.steps * self.trials * neurons / 8) > MAX_TRACE_BYTES:
            yield f"steps: one robot's trace would take {size / 1e6:.0f} MB, over {MAX_TRACE_BYTES / 1e6:.0f} MB"
        yield from self._reasons_it_cannot_be_solved()

    def _reasons_it_cannot_be_solved(self) -> Iterator[str]:
        best = 0 if self.lights else 1
        if self.target is not None and self.target > best:
            yield f"target: performance cannot exceed {best} under these rules"
        if self.balls:
            (left, top), (right, bottom) = self.arena.interior
            reach = [(high - low) / 2 - self.robot.radius for low, high in ((left, right), (top, bottom))]
            floor = Box((left + right) / 2, (top + bottom) / 2, 1, 0, *reach)
            if floor.distance_to(self.balls.basket.centre) >= self.balls.basket.radius:
                yield "balls.basket: the robot's centre cannot get inside it"
            if self.balls.release_below > self.balls.grip_above:
                yield "balls.release_below: must not exceed grip_above"
        if self.lights:
            switches = self.lights.switches
            lit = {index for index, switch in enumerate(switches) if switch.lit}
            while more := {light for index in lit for light in switches[index].turns_on} - lit:
                lit |= more
            if len(switches) - 1 not in lit:
                yield "lights.switches: no chain of turns_on leads from a light with lit = true to the last one"


def merged(fields: Any, changes: Any) -> Any:
    if isinstance(fields, dict) and isinstance(changes, dict):
        return fields | {name: merged(fields.get(name), value) for name, value in changes.items()}
    return changes


_PLACE_FIELDS = {
    "balls": "balls.places[{}]",
    "basket": "balls.basket.lights[{}]",
    "goal": "goal.place",
    "lights": "lights.switches[{}].place",
}
