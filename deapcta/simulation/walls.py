"""What walls do to a robot: they stop its rays, hide objects from it, and block it.

A few walls are each tested against all robots at once. Many are looked up in a grid, a robot at a time.
"""

from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, any_lane, fma, maximum, minimum, to_real, to_whole, where
from deapcta.lanes.across import in_lanes, lane_count, lane_of, lowest, with_lane
from deapcta.simulation.control import turned
from deapcta.simulation.shadows import FAR, depth_in_shade, depth_in_shadow, margin_for, may_have_changed
from deapcta.simulation.wall_grid import FIRST_SIGHTING, WITHIN_TOUCH

TINY = 1e-20  # added to a ray's components, so that a ray parallel to a wall divides cleanly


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
def has_grid(world: Record) -> bool:
    return len(world.grid.first_pack) > 0


@inlined
def cell_of(world: Record, robot: Record) -> Lanes:
    grid, room = world.grid, world.interior
    column = to_whole(minimum(maximum((robot.x - room.left) * grid.per_x, 0.0), grid.last_column))
    row = minimum(maximum((robot.y - room.top) * grid.per_y, 0.0), grid.last_row)
    return to_whole(fma(to_real(column), grid.last_row, to_real(column + to_whole(row))))


@inlined
def first_hit(world: Record, robot: Record, cos: Lanes, sin: Lanes) -> Lanes:
    """How far a ray from the robot's centre goes. With a grid, walls beyond its longest ray may be missed."""
    x, y, room = robot.x, robot.y, world.interior
    per_x, per_y = 1.0 / (cos + TINY), 1.0 / (sin + TINY)
    nearest = minimum(
        maximum((room.left - x) * per_x, (room.right - x) * per_x),
        maximum((room.top - y) * per_y, (room.bottom - y) * per_y),
    )
    for wall in world.upright_walls:
        nearest = nearer_hit(nearest, wall, wall.x - x, wall.y - y, per_x, per_y)
    for wall in world.slanted_walls:
        nearest = nearer_slanted_hit(nearest, wall, wall.x - x, wall.y - y, cos, sin)
    if has_grid(world):
        nearest = minimum(nearest, first_listed_hit(world, robot, cos, sin))
    for index in range(len(world.doors)):
        door = world.doors[index]
        hit = nearer_slanted_hit(nearest, door, door.x - x, door.y - y, cos, sin)
        nearest = where(robot.is_open[index] > 0, nearest, hit)
    return nearest


@inlined
def first_listed_hit(world: Record, robot: Record, cos: Lanes, sin: Lanes) -> Lanes:
    cells, hits = cell_of(world, robot), cos
    octants = where(sin < 0, 4, 0) + where(cos < 0, 2, 0) + where(abs(sin) > abs(cos), 1, 0)
    for lane in range(lane_count(cos)):
        x, y = lane_of(robot.x, lane), lane_of(robot.y, lane)
        pack = int(world.grid.first_pack[lane_of(cells, lane)][lane_of(octants, lane)])
        nearest = FAR
        while True:
            walls = in_lanes(world.grid.walls[pack].held)
            nearest = nearer_slanted_hit(
                nearest, walls, walls.x - x, walls.y - y, lane_of(cos, lane), lane_of(sin, lane)
            )
            if world.grid.walls[pack].next >= FAR or any_lane(nearest <= world.grid.walls[pack].next):
                break
            pack += 1
        hits = with_lane(hits, lane, lowest(nearest))
    return hits


@inlined
def read_lasers(world: Record, robot: Record) -> None:
    for laser in world.lasers:
        cos, sin = turned(robot.cos, robot.sin, laser.cos, laser.sin)
        robot.inputs[laser.input] = maximum(fma(-laser.per_range, first_hit(world, robot, cos, sin), 1.0), 0.0)


@inlined
def hide_objects(world: Record, robot: Record) -> None:
    """For objects that stay where they began."""
    for index in range(len(world.sightings)):
        if world.sightings[index].can_hide:
            glimpse = robot.glimpses[index]
            is_due = may_have_changed(glimpse)
            if any_lane(is_due):
                if has_grid(world):
                    depth = depth_in_listed_shade(world, robot, index, is_due)
                else:
                    depth, is_due = depth_in_shade(world.shadows[index], glimpse.dx, glimpse.dy), is_due | ~is_due
                glimpse.unshaded = where(is_due, where(depth <= 0, 1.0, 0.0), glimpse.unshaded)
                glimpse.margin = where(is_due, margin_for(world, depth), glimpse.margin)
                glimpse.dx_then = where(is_due, glimpse.dx, glimpse.dx_then)
                glimpse.dy_then = where(is_due, glimpse.dy, glimpse.dy_then)
            glimpse.clear *= glimpse.unshaded


@inlined
def depth_in_listed_shade(world: Record, robot: Record, sighting: int, is_due: Lanes) -> Lanes:
    cells, glimpse = cell_of(world, robot), robot.glimpses[sighting]
    depths, due = glimpse.dx, where(is_due, 1, 0)
    for lane in range(lane_count(due)):
        if lane_of(due, lane):
            dx, dy = lane_of(glimpse.dx, lane), lane_of(glimpse.dy, lane)
            pack = int(world.grid.first_pack[lane_of(cells, lane)][FIRST_SIGHTING + sighting])
            depth = depth_in_shadow(in_lanes(world.grid.shadows[pack].held), dx, dy)
            while world.grid.shadows[pack].next < FAR:
                pack += 1
                depth = maximum(depth, depth_in_shadow(in_lanes(world.grid.shadows[pack].held), dx, dy))
            depths = with_lane(depths, lane, -lowest(-depth))
    return maximum(depths, -world.grid.radius)


@inlined
def to_nearest(offset: Lanes, half_size: Lanes) -> Lanes:
    """Along one axis of a wall: from the offset to its centre, the offset to its nearest point."""
    return offset - minimum(maximum(offset, -half_size), half_size)


@inlined
def touches(world: Record, dx: Lanes, dy: Lanes) -> Lanes:
    return fma(dx, dx, dy * dy) <= world.radius_squared


@inlined
def pressed_bumpers(cos: Lanes, sin: Lanes, touching: Lanes, dx: Lanes, dy: Lanes) -> tuple[Lanes, Lanes]:
    """The plus and the minus bumper. The one that faces the offset (dx, dy) is 1, if that is in front."""
    pressed = where(touching & (fma(dx, cos, dy * sin) > 0), 1.0, 0.0)
    on_plus_side = where(dy * cos > dx * sin, pressed, 0.0)
    return on_plus_side, pressed - on_plus_side


@inlined
def press_bumpers(robot: Record, touching: Lanes, dx: Lanes, dy: Lanes) -> None:
    plus, minus = pressed_bumpers(robot.cos, robot.sin, touching, dx, dy)
    robot.plus_bumper, robot.minus_bumper = maximum(robot.plus_bumper, plus), maximum(robot.minus_bumper, minus)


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
        blocked |= touch_slanted(world, robot, wall, x, y, True, has_bumpers)
    if has_grid(world):
        blocked |= touch_listed(world, robot, x, y, has_bumpers)
    for index in range(len(world.doors)):
        blocked |= touch_slanted(world, robot, world.doors[index], x, y, robot.is_open[index] == 0, has_bumpers)
    return blocked


@inlined
def to_nearest_point(wall: Record, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    along, across = in_frame_of(wall, wall.x - x, wall.y - y)
    return to_nearest(along, wall.half_length), to_nearest(across, wall.half_width)


@inlined
def touch_slanted(
    world: Record, robot: Record, wall: Record, x: Lanes, y: Lanes, is_there: Lanes, has_bumpers: bool
) -> Lanes:
    along, across = to_nearest_point(wall, x, y)
    touching = touches(world, along, across) & is_there
    if has_bumpers and any_lane(touching):
        dx, dy = turned(along, across, wall.cos, wall.sin)
        press_bumpers(robot, touching, dx, dy)
    return touching


@inlined
def touch_listed(world: Record, robot: Record, x: Lanes, y: Lanes, has_bumpers: bool) -> Lanes:
    """The lists are those of the cell where the robot stands, at most a step from (x, y)."""
    cells, contacts = cell_of(world, robot), x
    for lane in range(lane_count(x)):
        pack, found = int(world.grid.first_pack[lane_of(cells, lane)][WITHIN_TOUCH]), 0
        while pack:
            walls = in_lanes(world.grid.walls[pack].held)
            along, across = to_nearest_point(walls, lane_of(x, lane), lane_of(y, lane))
            touching = touches(world, along, across)
            found |= any_lane(touching)
            if has_bumpers and any_lane(touching):
                dx, dy = turned(along, across, walls.cos, walls.sin)
                plus, minus = pressed_bumpers(lane_of(robot.cos, lane), lane_of(robot.sin, lane), touching, dx, dy)
                found |= 2 * any_lane(plus > 0) + 4 * any_lane(minus > 0)
            pack = pack + 1 if world.grid.walls[pack].next < FAR else 0
        contacts = with_lane(contacts, lane, found)
    flags = to_whole(contacts)
    robot.plus_bumper = where(flags & 2 > 0, 1.0, robot.plus_bumper)
    robot.minus_bumper = where(flags & 4 > 0, 1.0, robot.minus_bumper)
    return flags > 0
