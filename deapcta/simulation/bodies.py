"""A task as pybox2d bodies.

A metre is one robot radius and a second is one step. Box2D silently clamps motion to 2 metres and π/2
at a time, so a step longer than the radius is taken in two halves.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Any

from deapcta.core.errors import DeapctaError
from deapcta.tasks.schema import Task
from deapcta.worlds.geometry import Box, Point

try:
    with warnings.catch_warnings():  # under -W error, a warning in this import is a segfault
        warnings.simplefilter("ignore")
        import Box2D
except ImportError as error:
    raise DeapctaError(
        "the engine box2d needs pybox2d, which has wheels only up to Python 3.13, and none for Linux on Arm. "
        "Use such a Python, or install SWIG and a C++ compiler and then `pip install box2d-py`, "
        "or use the engine kinematic"
    ) from error

THINNEST_WALL = 0.01  # metres, since Box2D refuses a polygon with no area
BALL_DRAG = 0.5
SMALL_BALL = 0.25  # metres. A smaller ball gets the robot's mass, or the robot would squeeze it through a wall
FARTHEST = 30_000  # metres. Beyond this, float32 is too coarse for Box2D's tolerance of 5 mm, and walls leak


def check_scale(task: Task) -> None:
    corners = [*task.arena.interior, *(corner for box in task.arena.boxes() for corner in box.corners())]
    farthest = max(abs(coordinate) for corner in corners for coordinate in corner) / task.robot.radius
    if farthest > FARTHEST:
        raise DeapctaError(
            f"the engine box2d needs the arena and its walls within {FARTHEST:,} robot radii of [0, 0], or robots "
            f"pass through walls, and these reach {farthest:,.0f}. Move or shrink the arena, or raise robot.radius"
        )


def add_walls(world: Any, boxes: Sequence[Box], scale: float) -> None:
    body = world.CreateStaticBody()
    for box in boxes:
        sizes = (max(half * scale, THINNEST_WALL / 2) for half in (box.half_length, box.half_width))
        place = (box.x * scale, box.y * scale), math.atan2(box.sin, box.cos)
        body.CreatePolygonFixture(box=(*sizes, *place), friction=0)


class Sight(Box2D.b2RayCastCallback):
    """Ray casts in a world of walls alone, where no ray has a robot, a ball or a sensor to skip."""

    fraction = 1.0

    def __init__(self, boxes: Sequence[Box], scale: float) -> None:
        super().__init__()
        self.world = Box2D.b2World(gravity=(0, 0))
        add_walls(self.world, boxes, scale)

    def ReportFixture(self, fixture: Any, point: Any, normal: Any, fraction: float) -> float:
        self.fraction = fraction
        return fraction

    def free_share(self, start: Any, end: Point) -> float:
        """The share of a ray that comes before the first wall."""
        self.fraction = 1.0
        self.world.RayCast(self, start, end)
        return self.fraction


class Scene:
    """One trial's world, in metres. It owns its bodies, which must not outlive it."""

    def __init__(self, task: Task, boxes: Sequence[Box], start: Sequence[float]) -> None:
        scale = 1 / task.robot.radius
        self.world = world = Box2D.b2World(gravity=(0, 0), doSleep=False)
        add_walls(world, boxes, scale)
        self.robot = world.CreateDynamicBody(
            position=(start[0] * scale, start[1] * scale), angle=math.radians(start[2])
        )
        self.robot.CreateCircleFixture(radius=1, density=1, friction=0)
        self.has_long_steps = task.robot.speed > task.robot.radius
        balls = task.rules.cargo
        self.has_solid_balls, self.touched_balls = balls and balls.solid, list[int]()
        self.balls: dict[int, Any] = {}
        if balls:
            basket = world.CreateStaticBody(position=[value * scale for value in balls.basket.centre])
            self.basket = basket.CreateCircleFixture(radius=balls.basket.radius * scale, isSensor=True, maskBits=0)
            radius = balls.radius * scale
            density = 1 / radius**2 if balls.radius < SMALL_BALL * task.robot.radius else 1
            for index, (x, y) in enumerate(balls.places):
                create = world.CreateDynamicBody if balls.solid else world.CreateStaticBody
                body = create(position=(x * scale, y * scale), linearDamping=BALL_DRAG, userData=index)
                body.CreateCircleFixture(
                    radius=radius, density=density, friction=0, maskBits=0xFFFF if balls.solid else 0
                )
                body.bullet = balls.solid  # or a contact is found a step late
                self.balls[index] = body

    def drive(self, speed: float, turn: float) -> tuple[Any, ...]:
        """Take a step. Returns the new x, y and heading's cosine and sine, and the plus and minus bumpers."""
        robot = self.robot
        if self.has_long_steps:
            chord_speed = speed * math.sin(turn / 4) / (turn / 4) if turn else speed
            self._advance(chord_speed, turn, 0.5)
            self._advance(chord_speed, turn, 0.5)
        else:
            self._advance(speed, turn, 1)
        self.world.Step(0, 0, 0)  # Step finds contacts before it moves bodies, so they would be a step old
        position, heading = robot.position, robot.angle
        cos, sin, plus, minus = math.cos(heading), math.sin(heading), False, False
        self.touched_balls = []
        for edge in robot.contacts:
            contact = edge.contact
            if not contact.touching:
                continue
            if self.has_solid_balls and (ball := edge.other.userData) is not None:
                self.touched_balls.append(ball)
                continue
            normal = contact.manifold.localNormal  # out of the wall, whose frame is the world's
            x, y = normal.x, normal.y
            if x * cos + y * sin < 0:
                on_plus_side = y * cos < x * sin
                plus, minus = plus or on_plus_side, minus or not on_plus_side
        return position.x, position.y, cos, sin, plus, minus

    def _advance(self, speed: float, turn: float, seconds: float) -> None:
        robot = self.robot
        bearing = robot.angle + turn * seconds / 2
        robot.linearVelocity, robot.angularVelocity = ((speed * math.cos(bearing), speed * math.sin(bearing)), turn)
        self.world.Step(seconds, 6, 3)
