"""For an arena with many walls: a grid that lists, for each cell, the few that a robot in it must test.

A list is a run of packs. A pack holds as many walls, or shadows, as a vector has lanes. Lists err on the safe
side, so the results are those of testing every wall.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from deapcta.core.types import Array, Reals
from deapcta.simulation.shadows import FAR, SHADOW_FIELDS
from deapcta.worlds.geometry import Box, Point

OCTANTS = 8
WITHIN_TOUCH = OCTANTS  # a cell's lists are for rays in each octant, for contact, and for each sighting
FIRST_SIGHTING = WITHIN_TOUCH + 1
MOST_CELLS, FEWEST_CELLS = 1024, 16
MOST_ENTRIES = 8_000_000  # cells × lists × walls, which bounds the time and the memory
NO_WALL = Box(-FAR, -FAR, 1, 0, -1, -1)
NO_SHADOW = (0, 0, 0, 0, 0, 0, -FAR)


class Reach(NamedTuple):
    """How far from a robot's centre a wall can stop a ray, and can be touched; and a margin for rounding."""

    ray: float
    touch: float
    slack: float


def grid_fields(
    interior: Sequence[Point], boxes: Sequence[Box], places: Reals, shadows: Reals, reach: Reach, lanes: int
) -> dict[str, Any]:
    """The fields of `world.grid`. `shadows` has shape (places, walls, fields). With no boxes, it has no lists."""
    corner, size = np.array(interior[0], float), np.ptp(interior, axis=0)
    cells = np.clip(MOST_ENTRIES / ((FIRST_SIGHTING + len(places)) * (len(boxes) or 1)), FEWEST_CELLS, MOST_CELLS)
    shape = np.clip(size / math.sqrt(size.prod() / cells), 1, cells).astype(int) * bool(boxes)
    step = size / shape.clip(1)
    centres = corner + (np.indices(shape).reshape(2, -1).T + 0.5) * step
    radius = math.hypot(*step) / 2 + reach.slack

    walls = np.reshape(boxes, (-1, len(Box._fields)))
    gaps = _distances(centres, walls) - radius
    in_octant = _in_octants(centres, np.reshape([box.corners() for box in boxes], (-1, 4, 2)), radius)
    is_listed = np.concatenate([in_octant & (gaps <= reach.ray)[:, None], (gaps <= reach.touch)[:, None]], axis=1)
    wall_packs, first_walls = _packs(walls, Box._fields, NO_WALL, gaps[:, None], is_listed, lanes)

    depths = _depths(centres, places, shadows)
    is_near, is_covered = depths > -2 * radius, (depths > radius).any(axis=2, keepdims=True)
    is_listed = np.where(is_covered, depths == depths.max(axis=2, keepdims=True, initial=-FAR), is_near)
    shadow_packs, first_shadows = _packs(shadows, SHADOW_FIELDS.split(), NO_SHADOW, -depths, is_listed, lanes)
    return {
        "per_x": 1 / step[0],
        "per_y": 1 / step[1],
        "last_column": shape[0] - 1.0,
        "last_row": shape[1] - 1.0,
        "radius": radius,  # of a cell. A shadow that is not listed is at least this far from it
        "first_pack": np.hstack([first_walls, first_shadows]).astype(float),  # whole numbers would be compiled in
        "walls": wall_packs,
        "shadows": shadow_packs,
    }


def _distances(points: Reals, walls: Reals) -> Reals:
    x, y, cos, sin, half_length, half_width = walls.T
    dx, dy = points[:, :1] - x, points[:, 1:] - y
    along, across = abs(dx * cos + dy * sin) - half_length, abs(dy * cos - dx * sin) - half_width
    return np.hypot(along.clip(0), across.clip(0))


def _in_octants(centres: Reals, corners: Reals, radius: float) -> Array:
    """Shape (cells, octants, walls). An octant's number is 4 if y falls, plus 2 if x falls, plus 1 if it is steep."""
    is_inside = np.ones((len(centres), OCTANTS, len(corners)), bool)
    for octant, (y_falls, x_falls, is_steep) in enumerate(np.ndindex(2, 2, 2)):
        for inward in np.array([[0, 1], [math.sqrt(0.5), -math.sqrt(0.5)]]):
            normal = (inward[::-1] if is_steep else inward) * (1 - 2 * x_falls, 1 - 2 * y_falls)
            is_inside[:, octant] &= (corners @ normal).max(axis=1) - (centres @ normal)[:, None] >= -radius
    return is_inside


def _depths(centres: Reals, places: Reals, shadows: Reals) -> Reals:
    """Shape (cells, places, walls): how deep each centre lies in each shadow."""
    dx, dy = np.moveaxis(places - centres[:, None], 2, 0)[..., None]
    first_x, first_y, last_x, last_y, chord_x, chord_y, chord = np.moveaxis(shadows, 2, 0)
    between = np.minimum(first_x * dx + first_y * dy, last_x * dx + last_y * dy)
    return np.minimum(between, chord_x * dx + chord_y * dy + chord)


def _packs(
    items: Reals, fields: Sequence[str], padding: Sequence[float], keys: Reals, is_listed: Array, lanes: int
) -> tuple[Array, Array]:
    """All lists, each in order of its keys; and each one's first pack, by cell. `next` is the next pack's least key."""
    order = np.argsort(keys, axis=2)
    cells, lists, places = np.nonzero(np.take_along_axis(is_listed, order, axis=2))
    chosen = np.broadcast_to(order, is_listed.shape)[cells, lists, places]
    counts = is_listed.sum(axis=2).ravel()
    sizes = -(-counts // lanes)
    firsts = 1 + np.cumsum(sizes) - sizes  # empty lists share pack 0
    packs, in_pack = np.divmod(
        np.arange(len(chosen)) + np.repeat(lanes * firsts - np.cumsum(counts) + counts, counts), lanes
    )

    # A power of two, so that moving a wall rarely changes the kernel.
    values = np.empty((1 << int(sizes.sum()).bit_length(), len(fields), lanes), np.float32)
    values[:] = np.array(padding)[:, None]
    values[packs, :, in_pack] = items[lists, chosen] if items.ndim == 3 else items[chosen]
    held = np.dtype([(name, "f4", (lanes,) if lanes > 1 else ()) for name in fields])
    table = np.zeros(len(values), [("held", held), ("next", "f4")])
    table["held"] = values.reshape(len(values), -1).view(held)[:, 0]
    table["next"][packs[in_pack == 0] - 1] = np.broadcast_to(keys, is_listed.shape)[cells, lists, chosen][in_pack == 0]
    table["next"][firsts + sizes - 1] = table["next"][0] = FAR
    return table, np.where(sizes, firsts, 0).reshape(is_listed.shape[:2])
