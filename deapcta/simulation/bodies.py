"""A task as pybox2d bodies.

A metre is one robot radius and a second is one step. Box2D silently clamps motion to 2 metres at a time,
so a step longer than the radius is taken in pieces. With no friction nothing turns a disc, so Box2D has no heading.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Any

from deapcta.core.errors import DeapctaError
from deapcta.tasks.schema import Task
from deapcta.worlds.geometry import Box

try:
    with warnings.catch_warnings():  # under -W error, a warning in this import is a segfault
        warnings.simplefilter("ignore")
        import Box2D
except ImportError as error:
    raise DeapctaError(
        "the engine box2d needs pybox2d: install SWIG and a C++ compiler, and then `pip install box2d-py`. "
        "Or use the engine kinematic"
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


class Scene:
    """One trial's world, in metres. It owns its bodies, which must not outlive it.

    Attributes:
        position, velocity: the robot's own vectors, which Box2D reads and writes in place.
        balls: the bodies of solid balls, by number.
    """

    def __init__(self, task: Task, boxes: Sequence[Box], start: Sequence[float]) -> None:
        scale = 1 / task.robot.radius
        self.world = world = Box2D.b2World(gravity=(0, 0))
        add_walls(world, boxes, scale)
        # Writing its velocity in place would not wake it.
        self.robot = world.CreateDynamicBody(position=(start[0] * scale, start[1] * scale), allowSleep=False)
        self.robot.CreateCircleFixture(radius=1, density=1, friction=0)
        self.position, self.velocity = self.robot.position, self.robot.linearVelocity
        self.balls: dict[int, Any] = {}
        if (balls := task.rules.cargo) and balls.solid:
            radius = balls.radius * scale
            density = 1 / radius**2 if balls.radius < SMALL_BALL * task.robot.radius else 1
            for index, (x, y) in enumerate(balls.places):
                # As a bullet, or a contact is found a step late.
                body = world.CreateDynamicBody(position=(x * scale, y * scale), linearDamping=BALL_DRAG, bullet=True)
                body.CreateCircleFixture(radius=radius, density=density, friction=0)
                self.balls[index] = body


def drive(scenes: Sequence[Scene], velocities_x: list[float], velocities_y: list[float], seconds: float) -> None:
    for scene, x, y in zip(scenes, velocities_x, velocities_y, strict=True):
        scene.velocity.Set(x, y)
        scene.world.Step(seconds, 6, 3)
