"""The arena and the robot of a task."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from deapcta.worlds.geometry import Box
from deapcta.worlds.sections import MAX_LENGTH, MAX_OBJECTS, Angle, Coordinate, Length, Point, Section, Share

MAX_WALLS = 1024
MAX_SENSORS = 128
MAX_STARTS = 256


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
    optional: ClassVar = ("doors",)

    interior: tuple[Point, Point]
    wall_thickness: Annotated[float, Field(ge=0, le=MAX_LENGTH)] = 0
    walls: Annotated[tuple[Wall, ...], Field(max_length=MAX_WALLS)] = ()
    doors: Annotated[tuple[Wall, ...], Field(max_length=MAX_OBJECTS)] = ()

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        (left, top), (right, bottom) = self.interior
        if left >= right or top >= bottom:
            raise ValueError("interior must be [[left, top], [right, bottom]], with the smaller values first")
        return self

    def boxes(self, walls: Iterable[Wall] | None = None) -> list[Box]:
        """The walls, or else these, such as the doors."""
        return [
            Box.around(wall.start, wall.end, self.wall_thickness if wall.thickness is None else wall.thickness)
            for wall in (self.walls if walls is None else walls)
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


def with_walls_of_bitmap(arena: dict[str, Any], solid: Any) -> dict[str, Any]:
    """The fields of an arena, with walls in place of its `bitmap`. The picture is stretched over any interior."""
    from deapcta.worlds.bitmaps import outline

    height, width = solid.shape
    (left, top), (right, bottom) = interior = Arena(interior=arena.get("interior", [(0, 0), (width, height)])).interior
    walls = [
        [(left + x * (right - left) / width, top + y * (bottom - top) / height) for x, y in ends]
        for ends in outline(solid)
    ]
    if len(walls) > MAX_WALLS:
        raise ValueError(f"bitmap: its outline needs {len(walls)} straight walls, and the most is {MAX_WALLS}")
    found = [{"start": start, "end": end, "thickness": 0} for start, end in walls]
    others = {name: value for name, value in arena.items() if name != "bitmap"}
    return others | {"interior": interior, "walls": [*arena.get("walls", ()), *found]}


class Laser(Section):
    kind: Literal["laser"] = "laser"
    angle: Angle
    range: Length

    @property
    def label(self) -> str:
        return f"laser {self.angle:+g}°"


class Slice(Section):
    kind: Literal["slice"] = "slice"
    sees: Literal["balls", "basket", "goal", "lights"]
    angle: Angle
    width: Annotated[float, Field(gt=0, le=360)] = 90
    light: Annotated[int, Field(ge=0)] | None = None
    through_walls: bool = False

    @property
    def label(self) -> str:
        return f"{self.sees if self.light is None else f'light {self.light}'} {self.angle:+g}°"


class Bumper(Section):
    kind: Literal["bumper"] = "bumper"
    side: Literal["plus", "minus"]

    @property
    def label(self) -> str:
        return f"bumper {self.side}"


class Carrying(Section):
    kind: Literal["carrying"] = "carrying"
    label: ClassVar[str] = "carrying"


Sensor = Annotated[Laser | Slice | Bumper | Carrying, Field(discriminator="kind")]


class Robot(Section):
    radius: Length
    speed: Length = 4
    starts: Annotated[tuple[tuple[Coordinate, Coordinate, Angle], ...], Field(max_length=MAX_STARTS)]
    sensors: Annotated[tuple[Sensor, ...], Field(max_length=MAX_SENSORS)] = ()
    sensor_noise: Share = 0
    motor_noise: Share = 0

    @property
    def is_noisy(self) -> bool:
        return self.sensor_noise + self.motor_noise > 0

    @model_validator(mode="after")
    def _can_be_driven(self) -> Self:
        if not self.starts:
            raise ValueError("starts needs at least one entry")
        if self.speed >= 2 * self.radius:
            raise ValueError("speed must be less than twice the radius, or the robot could jump through a wall")
        return self
