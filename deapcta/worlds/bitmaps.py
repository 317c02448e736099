"""Walls from a picture, whose dark pixels are solid."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image

from deapcta.core.types import Array

MAX_PIXELS = 25_000_000
MAX_EDGES = 400_000  # of pixels, between a dark one and a light one
TOLERANCE = 1.0  # pixels by which a wall may leave the outline, so that a staircase becomes one slanted wall

Corner = tuple[int, int]


def read_solid(path: Any) -> Array:
    """By row and column, whether a pixel is dark. A transparent one is not."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                return np.asarray(image) < 1 << 15
            on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            return np.asarray(on_white.convert("L")) < 128
    except (OSError, ValueError, AttributeError, Image.DecompressionBombError) as error:
        raise ValueError(f"bitmap: cannot read {path} as a PBM or PNG picture: {error}") from None


def outline(solid: Array) -> list[tuple[Corner, Corner]]:
    """Straight walls around the solid pixels, in pixels from the top left corner."""
    walls = {(min(ends), max(ends)) for loop in _loops(solid) for ends in pairwise(_simplified(loop))}
    height, width = solid.shape
    # The picture's edges are the arena's borders, which are walls already.
    return sorted((a, b) for a, b in walls if not (a[0] == b[0] in (0, width) or a[1] == b[1] in (0, height) or a == b))


def _loops(solid: Array) -> Iterator[list[Corner]]:
    """Closed paths along pixel edges, each with the solid on its right."""
    padded, following = np.pad(solid, 1), defaultdict[Corner, list[Corner]](list)
    sides = {
        ((0, 0), (1, 0)): solid & ~padded[:-2, 1:-1],
        ((1, 0), (1, 1)): solid & ~padded[1:-1, 2:],
        ((1, 1), (0, 1)): solid & ~padded[2:, 1:-1],
        ((0, 1), (0, 0)): solid & ~padded[1:-1, :-2],
    }
    if sum(map(np.count_nonzero, sides.values())) > MAX_EDGES:
        raise ValueError("bitmap: it is too detailed to make walls of. Is it a photograph, or dithered?")
    for (start, end), is_edge in sides.items():
        for y, x in np.argwhere(is_edge).tolist():
            following[x + start[0], y + start[1]].append((x + end[0], y + end[1]))
    for first in sorted(following):
        loop = [first]
        while following[loop[-1]]:
            loop.append(following[loop[-1]].pop())
        if len(loop) > 1:
            yield loop


def _simplified(loop: list[Corner]) -> list[Corner]:
    """The algorithm of Douglas and Peucker. The ends of two long edges always stay, so square corners are exact."""
    points = np.array(loop)
    turns = np.flatnonzero(np.diff(points, 2, axis=0).any(axis=1)) + 1
    corners = np.concatenate([[0], turns, [len(points) - 1]])
    is_long = np.diff(corners) > 2
    kept = {0, len(points) - 1, *corners[1:-1][is_long[:-1] & is_long[1:]].tolist()}
    spans = list(pairwise(sorted(kept)))
    while spans:
        first, last = spans.pop()
        offsets, way = points[first : last + 1] - points[first], points[last] - points[first]
        along = np.clip(offsets @ way / max(1, way @ way), 0, 1)
        squares = np.square(offsets - along[:, None] * way).sum(axis=1)
        if squares.max() > TOLERANCE * TOLERANCE:
            kept.add(middle := first + int(squares.argmax()))
            spans += [(first, middle), (middle, last)]
    return [loop[index] for index in sorted(kept)]
