"""Plane geometry on walls, in arithmetic that gives the same bits on every machine."""

import math
from typing import NamedTuple

Point = tuple[float, float]


def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


def unit_vector(degrees: float) -> Point:
    """The direction of a bearing, by a Taylor series: the last bit of `math.cos` varies by platform."""
    quarters = round(degrees / 90)
    angle = (degrees - 90 * quarters) * math.pi / 180
    cos = sinc = 1.0
    for order in range(20, 0, -2):
        cos = 1 - cos * angle * angle / (order * (order - 1))
        sinc = 1 - sinc * angle * angle / (order * (order + 1))
    sin = sinc * angle
    return [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][quarters % 4]


class Box(NamedTuple):
    """A rectangle: its centre, the direction of its length, and its half sizes."""

    x: float
    y: float
    cos: float
    sin: float
    half_length: float
    half_width: float

    @classmethod
    def around(cls, start: Point, end: Point, thickness: float) -> "Box":
        """A wall from its centre line. One that is parallel to an axis gets the direction (1, 0)."""
        dx, dy = end[0] - start[0], end[1] - start[1]
        x, y, span = start[0] + dx / 2, start[1] + dy / 2, length(dx, dy)
        if dx == 0:
            return cls(x, y, 1, 0, thickness / 2, span / 2)
        if dy == 0:
            return cls(x, y, 1, 0, span / 2, thickness / 2)
        return cls(x, y, dx / span, dy / span, span / 2, thickness / 2)

    def corners(self) -> list[Point]:
        a, b = self.half_length, self.half_width
        return [
            (self.x + along * self.cos - across * self.sin, self.y + along * self.sin + across * self.cos)
            for along, across in ((a, b), (-a, b), (-a, -b), (a, -b))
        ]

    def distance_to(self, point: Point) -> float:
        dx, dy = point[0] - self.x, point[1] - self.y
        along = abs(dx * self.cos + dy * self.sin) - self.half_length
        across = abs(dy * self.cos - dx * self.sin) - self.half_width
        return length(max(along, 0), max(across, 0))

    def silhouette(self, eye: Point) -> tuple[Point, Point]:
        """The outermost two corners as seen from `eye`, relative to it, in order of growing bearing."""
        corners = [(x - eye[0], y - eye[1]) for x, y in self.corners()]
        first = last = corners[0]
        for x, y in corners[1:]:
            if first[0] * y < first[1] * x:
                first = x, y
            if last[0] * y > last[1] * x:
                last = x, y
        return first, last
