"""A step, and in it the robot's sensing and moving by the papers' rules: no inertia, and nothing slides."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, any_lane, fma, maximum, minimum, where
from deapcta.simulation.control import fill_inputs, find_touched, glimpse_objects, is_running, set_wheels, think, turned
from deapcta.simulation.shadows import FAR, depth_in_shade, margin_for, may_have_changed
from deapcta.worlds import rules

MOST_WALLS_TESTED_BLINDLY = 16
TINY = 1e-20  # added to a ray's components, so that a ray parallel to a wall divides cleanly


@inlined
def step(world: Record, brain: Record, robot: Record, tick: int) -> None:
    running = is_running(world, robot)
    rules.begin(world, robot, running)
    observe(world, robot)
    rules.sense(world, robot, running)
    think(world, brain, robot, tick, running)
    steer(world, robot)
    rules.act(world, robot, running)
    advance(world, robot)


def _if_it_has_a_body(function: Callable[[Record, Record], None]) -> Callable[[Record, Record], None]:
    """Do nothing in a world that has no robot of ours."""
    inlined(function)

    def call(world: Record, robot: Record) -> None:
        if "lasers" in world.dtype.names:
            function(world, robot)

    @overload(call, jit_options={"forceinline": True}, strict=False)
    def choose(world: Any, robot: Any) -> Any:
        return (
            (lambda world, robot: function(world, robot))
            if "lasers" in world.layout.names
            else lambda world, robot: None
        )

    return call


@_if_it_has_a_body
def observe(world: Record, robot: Record) -> None:
    glimpse_objects(world, robot)
    find_touched(world, robot)
    hide_objects(world, robot)
    read_lasers(world, robot)
    fill_inputs(world, robot)


@_if_it_has_a_body
def steer(world: Record, robot: Record) -> None:
    set_wheels(world, robot)


@_if_it_has_a_body
def drive(world: Record, robot: Record) -> None:
    if world.has_own_rules:
        robot.left_wheel = minimum(maximum(robot.left_wheel, -world.speed), world.speed)
        robot.right_wheel = minimum(maximum(robot.right_wheel, -world.speed), world.speed)
    move(world, robot, is_running(world, robot))


@inlined
def advance(world: Record, robot: Record) -> None:
    drive(world, robot)
    robot.clock += 1


@inlined
def in_frame_of(wall: Record, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """A vector's components along and across a wall."""
    return fma(x, wall.cos, y * wall.sin), fma(y, wall.cos, -(x * wall.sin))


@inlined
def nearer_hit(nearest: Lanes, wall: Record, dx: Lanes, dy: Lanes, per_x: Lanes, per_y: Lanes) -> Lanes:
    """The slab test, in the wall's frame. (dx, dy) leads to its centre; `per_x` is 1 / the ray's x."""
    middle_x, middle_y, size_x, size_y = dx * per_x, dy * per_y, abs(per_x), abs(per_y)
    enters = maximum(fma(-wall.half_length, size_x, middle_x), fma(-wall.half_width, size_y, middle_y))
    leaves = minimum(fma(wall.half_length, size_x, middle_x), fma(wall.half_width, size_y, middle_y))
    return minimum(nearest, where((enters <= leaves) & (enters > 0), enters, FAR))


@inlined
def nearer_slanted_hit(nearest: Lanes, wall: Record, dx: Lanes, dy: Lanes, cos: Lanes, sin: Lanes) -> Lanes:
    dx, dy = in_frame_of(wall, dx, dy)
    along, across = in_frame_of(wall, cos, sin)
    return nearer_hit(nearest, wall, dx, dy, 1.0 / (along + TINY), 1.0 / (across + TINY))


@inlined
def is_crowded(world: Record) -> bool:
    """Whether it pays to rule out walls by their bounding circles first."""
    return len(world.slanted_walls) > MOST_WALLS_TESTED_BLINDLY


@inlined
def may_hit(laser: Record, wall: Record, dx: Lanes, dy: Lanes, cos: Lanes, sin: Lanes) -> Lanes:
    beside = abs(fma(dx, sin, -(dy * cos)))
    past_the_ends = abs(fma(dx, cos, fma(dy, sin, -laser.half_range))) - laser.half_range
    return maximum(beside, past_the_ends) <= wall.bound


@inlined
def may_touch(world: Record, wall: Record, dx: Lanes, dy: Lanes) -> Lanes:
    return maximum(abs(dx), abs(dy)) - world.radius <= wall.bound


@inlined
def read_lasers(world: Record, robot: Record) -> None:
    x, y, room = robot.x, robot.y, world.interior
    for laser in world.lasers:
        cos, sin = turned(robot.cos, robot.sin, laser.cos, laser.sin)
        per_x, per_y = 1.0 / (cos + TINY), 1.0 / (sin + TINY)
        nearest = minimum(
            maximum((room.left - x) * per_x, (room.right - x) * per_x),
            maximum((room.top - y) * per_y, (room.bottom - y) * per_y),
        )
        for wall in world.upright_walls:
            nearest = nearer_hit(nearest, wall, wall.x - x, wall.y - y, per_x, per_y)
        for wall in world.slanted_walls:
            if is_crowded(world) and not any_lane(may_hit(laser, wall, wall.x - x, wall.y - y, cos, sin)):
                continue
            nearest = nearer_slanted_hit(nearest, wall, wall.x - x, wall.y - y, cos, sin)
        for index in range(len(world.doors)):
            door = world.doors[index]
            hit = nearer_slanted_hit(nearest, door, door.x - x, door.y - y, cos, sin)
            nearest = where(robot.is_open[index] > 0, nearest, hit)
        robot.inputs[laser.input] = maximum(fma(-laser.per_range, nearest, 1.0), 0.0)


@inlined
def hide_objects(world: Record, robot: Record) -> None:
    for index in range(len(world.sightings)):
        if world.sightings[index].can_hide:
            glimpse = robot.glimpses[index]
            if any_lane(may_have_changed(glimpse)):
                depth = depth_in_shade(world.shadows[index], glimpse.dx, glimpse.dy)
                glimpse.unshaded, glimpse.margin = depth <= 0, margin_for(world, depth)
                glimpse.dx_then, glimpse.dy_then = glimpse.dx, glimpse.dy
            glimpse.clear *= glimpse.unshaded


@inlined
def move(world: Record, robot: Record, moving: Lanes) -> None:
    """Follow the exact arc. If the disc would touch a wall, keep the position and the new heading.

    A step longer than the radius is tested in equal pieces, and the first contact sets the bumpers.
    """
    half_turn = (robot.right_wheel - robot.left_wheel) * world.half_turn_per_unit
    square = half_turn * half_turn  # at most 1/4, so these Taylor series are exact in float32
    sinc = fma(fma(fma(-1 / 5040, square, 1 / 120), square, -1 / 6), square, 1.0)
    half_cos = fma(fma(fma(-1 / 720, square, 1 / 24), square, -1 / 2), square, 1.0)
    half_sin = half_turn * sinc

    chord = (robot.left_wheel + robot.right_wheel) * world.arc_per_unit * sinc
    chord_cos, chord_sin = turned(robot.cos, robot.sin, half_cos, half_sin)
    cos, sin = turned(chord_cos, chord_sin, half_cos, half_sin)
    for _ in range(2 * (world.pieces - 1)):
        cos, sin = turned(cos, sin, half_cos, half_sin)
    to_unit = fma(-0.5, fma(cos, cos, sin * sin), 1.5)  # a Newton step keeps rounding from building up
    robot.cos, robot.sin = cos * to_unit, sin * to_unit

    old_x, old_y = robot.x, robot.y
    x, y, blocked = old_x, old_y, False
    chords_x, chords_y = chord_cos, chord_sin  # the way gone so far, in chords
    for _ in range(world.pieces):
        x, y = fma(chord, chords_x, old_x), fma(chord, chords_y, old_y)
        blocked = collide(world, robot, x, y)
        chord_cos, chord_sin = turned(chord_cos, chord_sin, half_cos, half_sin)
        chord_cos, chord_sin = turned(chord_cos, chord_sin, half_cos, half_sin)
        chords_x += where(blocked, 0.0, chord_cos)
        chords_y += where(blocked, 0.0, chord_sin)

    moves = moving & ~blocked
    robot.x, robot.y = where(moves, x, old_x), where(moves, y, old_y)


@inlined
def to_nearest(offset: Lanes, half_size: Lanes) -> Lanes:
    """Along one axis of a wall: from the offset to its centre, the offset to its nearest point."""
    return offset - minimum(maximum(offset, -half_size), half_size)


@inlined
def touches(world: Record, dx: Lanes, dy: Lanes) -> Lanes:
    return fma(dx, dx, dy * dy) <= world.radius_squared


@inlined
def press_bumpers(robot: Record, touching: Lanes, dx: Lanes, dy: Lanes) -> None:
    """Press the bumper that faces the offset (dx, dy), if it is in front."""
    pressed = where(touching & (fma(dx, robot.cos, dy * robot.sin) > 0), 1.0, 0.0)
    on_plus_side = where(dy * robot.cos > dx * robot.sin, pressed, 0.0)
    robot.plus_bumper = maximum(robot.plus_bumper, on_plus_side)
    robot.minus_bumper = maximum(robot.minus_bumper, pressed - on_plus_side)


@inlined
def collide(world: Record, robot: Record, x: Lanes, y: Lanes) -> Lanes:
    """Whether a disc at (x, y) touches any wall. Sets the bumpers."""
    robot.plus_bumper = robot.minus_bumper = 0.0
    has_bumpers = len(world.plus_bumper_inputs) + len(world.minus_bumper_inputs) + world.has_own_rules > 0
    room, blocked = world.interior, False
    for border in (room.left, room.right):
        touching = touches(world, border - x, 0.0)
        blocked |= touching
        if has_bumpers:
            press_bumpers(robot, touching, border - x, 0.0)
    for border in (room.top, room.bottom):
        touching = touches(world, border - y, 0.0)
        blocked |= touching
        if has_bumpers:
            press_bumpers(robot, touching, 0.0, border - y)
    for wall in world.upright_walls:
        dx, dy = to_nearest(wall.x - x, wall.half_length), to_nearest(wall.y - y, wall.half_width)
        touching = touches(world, dx, dy)
        blocked |= touching
        if has_bumpers and any_lane(touching):
            press_bumpers(robot, touching, dx, dy)
    for wall in world.slanted_walls:
        if is_crowded(world) and not any_lane(may_touch(world, wall, wall.x - x, wall.y - y)):
            continue
        blocked |= touch_slanted(world, robot, wall, x, y, True, has_bumpers)
    for index in range(len(world.doors)):
        blocked |= touch_slanted(world, robot, world.doors[index], x, y, robot.is_open[index] == 0, has_bumpers)
    return blocked


@inlined
def touch_slanted(
    world: Record, robot: Record, wall: Record, x: Lanes, y: Lanes, is_there: Lanes, has_bumpers: bool
) -> Lanes:
    along, across = in_frame_of(wall, wall.x - x, wall.y - y)
    along, across = to_nearest(along, wall.half_length), to_nearest(across, wall.half_width)
    touching = touches(world, along, across) & is_there
    if has_bumpers and any_lane(touching):
        dx, dy = turned(along, across, wall.cos, wall.sin)
        press_bumpers(robot, touching, dx, dy)
    return touching
