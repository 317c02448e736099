"""A step, and in it the robot's sensing and moving by the papers' rules: no inertia, and nothing slides."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, fma, maximum, minimum, where
from deapcta.simulation.control import fill_inputs, find_touched, glimpse_objects, is_running, set_wheels, think, turned
from deapcta.simulation.walls import collide, hide_objects, read_lasers
from deapcta.worlds import rules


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
def turn(world: Record, robot: Record) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """Take the new heading. Returns a piece of the arc: its chord's length and direction, and half of its turn."""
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

    return chord, chord_cos, chord_sin, half_cos, half_sin


@inlined
def next_chord(cos: Lanes, sin: Lanes, half_cos: Lanes, half_sin: Lanes) -> tuple[Lanes, Lanes]:
    cos, sin = turned(cos, sin, half_cos, half_sin)
    return turned(cos, sin, half_cos, half_sin)


@inlined
def move(world: Record, robot: Record, moving: Lanes) -> None:
    """Follow the exact arc. If the disc would touch a wall, keep the position and the new heading.

    A step longer than the radius is tested in equal pieces, and the first contact sets the bumpers.
    """
    chord, chord_cos, chord_sin, half_cos, half_sin = turn(world, robot)
    old_x, old_y = robot.x, robot.y
    x, y, blocked = old_x, old_y, False
    chords_x, chords_y = chord_cos, chord_sin  # the way gone so far, in chords
    for _ in range(world.pieces):
        x, y = fma(chord, chords_x, old_x), fma(chord, chords_y, old_y)
        blocked = collide(world, robot, x, y)
        chord_cos, chord_sin = next_chord(chord_cos, chord_sin, half_cos, half_sin)
        chords_x += where(blocked, 0.0, chord_cos)
        chords_y += where(blocked, 0.0, chord_sin)

    moves = moving & ~blocked
    robot.x, robot.y = where(moves, x, old_x), where(moves, y, old_y)
