"""A world that adds rules and sensors to our robot."""

import math
from typing import Any, ClassVar

from deapcta.worlds.world import World


class RobotWorld(World):
    """A `World` in which walls, lasers, bumpers and motion are given.

    `inputs` and `outputs` count only your own, and `sense` and `act` are given only those. They follow the
    robot's sensors and its two wheels. In a step, `act` comes before the robot moves. Lengths are in the
    arena's units, and angles in degrees.

    Args:
        settings: as for `World`.

    Attributes:
        arena, robot: as in a task file. The arena may have `doors`, which are written like walls.
        trials: by default one for each start. With more, the starts are used in turn.
        x, y: the robot's place. You may set it, and call `face(heading)`.
        cos, sin: of its heading.
        is_open: for each door, whether it is. An open door stops neither the robot nor its sight.
        left_wheel, right_wheel: how far each is about to travel. `act` may change them.
        plus_bumper, minus_bumper: whether each is pressed.
    """

    inputs: ClassVar[Any] = 0
    outputs: ClassVar[Any] = 0
    trials: ClassVar[Any] = None
    arena: ClassVar[dict[str, Any]]
    robot: ClassVar[dict[str, Any]]
    is_open: ClassVar[list[bool]]
    _walls: ClassVar[Any]  # rows of the fields of a `Box`, and then which door it is, or −1

    x: float
    y: float
    cos: float
    sin: float
    left_wheel: float
    right_wheel: float
    plus_bumper: bool
    minus_bumper: bool

    def face(self, heading: float) -> None:
        """Turn the robot to this heading."""
        self.cos, self.sin = math.cos(math.radians(heading)), math.sin(math.radians(heading))

    def distance_to(self, x: float, y: float) -> float:
        """From the robot's centre."""
        return math.hypot(x - self.x, y - self.y)

    def bearing_to(self, x: float, y: float) -> float:
        """From −180 to 180, where 0 is straight ahead and a laser's `angle` has the same sense."""
        dx, dy = x - self.x, y - self.y
        return math.degrees(math.atan2(dy * self.cos - dx * self.sin, dx * self.cos + dy * self.sin))

    def sees(self, x: float, y: float, angle: float = 0.0, width: float = 90.0, through_walls: bool = False) -> bool:
        """Whether a slice sensor, `width` wide around the bearing `angle`, has this place in sight."""
        dx, dy = x - self.x, y - self.y
        ahead, aside = dx * self.cos + dy * self.sin, dy * self.cos - dx * self.sin
        along = ahead * math.cos(math.radians(angle)) + aside * math.sin(math.radians(angle))
        is_within = width >= 360 or along >= math.hypot(dx, dy) * math.cos(math.radians(width / 2))
        return is_within and (through_walls or not self._is_hidden(dx, dy))

    def _is_hidden(self, dx: float, dy: float) -> bool:
        """A line and a rectangle meet unless they are apart along the one's axes, or across the other."""
        for x, y, cos, sin, half_length, half_width, door in self._walls:
            if half_length < 0 or (door >= 0 and self.is_open[int(door)]):
                continue
            to_x, to_y = self.x + dx / 2 - x, self.y + dy / 2 - y
            along, across = to_x * cos + to_y * sin, to_y * cos - to_x * sin
            run, rise = (dx * cos + dy * sin) / 2, (dy * cos - dx * sin) / 2
            if (
                abs(along) <= half_length + abs(run)
                and abs(across) <= half_width + abs(rise)
                and abs(along * rise - across * run) <= half_length * abs(rise) + half_width * abs(run)
            ):
                return True
        return False
