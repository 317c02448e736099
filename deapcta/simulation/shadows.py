"""Where walls hide a fixed object, and how far a robot can go before that changes."""

from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, fma, maximum, minimum
from deapcta.worlds.geometry import Box, Point, length

SHADOW_FIELDS = "first_x first_y last_x last_y chord_x chord_y chord"
FAR = 1e9


def shadow_of(box: Box, place: Point) -> tuple[float, ...]:
    """Where `box` hides `place`: three half-planes, in terms of the offset from the robot to it."""
    (ax, ay), (bx, by) = box.silhouette(place)
    lines = [(ay, -ax), (-by, bx), (ay - by, bx - ax, ay * bx - ax * by)]
    # Scaled so that each gives a distance. A thin wall seen end on has no chord, and no shadow.
    return tuple(term / (length(*line[:2]) or 1) for line in lines for term in line)


@inlined
def depth_in_shadow(shadow: Record, dx: Lanes, dy: Lanes) -> Lanes:
    """Positive where the wall hides the object at this offset."""
    past_first = fma(shadow.first_x, dx, shadow.first_y * dy)
    short_of_last = fma(shadow.last_x, dx, shadow.last_y * dy)
    behind = fma(shadow.chord_x, dx, fma(shadow.chord_y, dy, shadow.chord))
    return minimum(minimum(past_first, short_of_last), behind)


@inlined
def depth_in_shade(shadows: Record, dx: Lanes, dy: Lanes) -> Lanes:
    depth = -FAR
    for shadow in shadows:
        depth = maximum(depth, depth_in_shadow(shadow, dx, dy))
    return depth


@inlined
def margin_for(world: Record, depth: Lanes) -> Lanes:
    """No shadow's edge is nearer than this. The slack covers rounding."""
    return maximum(abs(depth) - world.slack, 0.0)


@inlined
def may_have_changed(glimpse: Record) -> Lanes:
    """Whether the robot has used up its margin since the object's shadows were last tested."""
    dx, dy = glimpse.dx - glimpse.dx_then, glimpse.dy - glimpse.dy_then
    return fma(dx, dx, dy * dy) >= glimpse.margin * glimpse.margin
