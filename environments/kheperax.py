"""The mazes of Kheperax (Grillotti and Cully, 2023), written from its behaviour.

Its robot moves without looking, and one that touches a wall never moves again. Lasers read distance.
Performance is minus the final distance to the target, or 0 within its radius.
"""

from math import cos, hypot, sin, sqrt

import deapcta

RADIUS, SPEED, RANGE, TARGET_RADIUS = 0.015, 0.025, 0.2, 0.05
BORDERS = ((0, 0, 1, 0), (0, 0, 0, 1), (0, 1, 1, 1), (1, 0, 1, 1))


def nearer_hit(nearest, dx, dy, wall_x, wall_y, ray_x, ray_y):
    """How far a ray goes, if a wall that starts at (dx, dy) and runs along (wall_x, wall_y) comes before `nearest`."""
    per_crossing = 1 / (ray_x * wall_y - ray_y * wall_x + 1e-300)  # a parallel ray meets it very far away
    distance, share = (dx * wall_y - dy * wall_x) * per_crossing, (dx * ray_y - dy * ray_x) * per_crossing
    return min(nearest, distance if (distance >= 0) & (share >= 0) & (share <= 1) else RANGE)


class Standard(deapcta.World):
    """Kheperax's standard maze, as AURORA-XCon runs it"""

    inputs, outputs = ("laser -45°", "laser 0°", "laser +45°", "left bumper", "right bumper"), ("left", "right")
    steps, target, floor, noisy = 200, 0, -1.5, False
    input_threshold = (RANGE / 2,) * 3 + (0, 0)
    network = {"kind": "mlp", "hidden": [5], "activation": "rectified"}
    descriptor = {"x": (0, 1), "y": (0, 1)}

    goal: tuple[float, float] = (0.15, 0.9)
    walls: tuple[tuple[float, ...], ...] = (
        *BORDERS,
        *((0.25, 0.25, 0.25, 0.75), (0.14, 0.45, 0, 0.65), (0.25, 0.75, 0, 0.8), (0.25, 0.75, 0.66, 0.875)),
        *((0.355, 0, 0.525, 0.185), (0.25, 0.5, 0.75, 0.215), (1, 0.25, 0.435, 0.55)),
    )
    x: float = 0.15
    y: float = 0.15
    ahead_x: float = 0.0
    ahead_y: float = 1.0
    left_bumper: bool
    right_bumper: bool

    def sense(self, inputs):
        left = middle = right = RANGE
        side_x, side_y = (self.ahead_x + self.ahead_y) * sqrt(0.5), (self.ahead_y - self.ahead_x) * sqrt(0.5)
        for x, y, end_x, end_y in self.walls:
            dx, dy, wall_x, wall_y = x - self.x, y - self.y, end_x - x, end_y - y
            left = nearer_hit(left, dx, dy, wall_x, wall_y, side_x, side_y)
            middle = nearer_hit(middle, dx, dy, wall_x, wall_y, self.ahead_x, self.ahead_y)
            right = nearer_hit(right, dx, dy, wall_x, wall_y, -side_y, side_x)
        inputs[0], inputs[1], inputs[2] = left, middle, right
        inputs[3], inputs[4] = 2 * self.left_bumper - 1, 2 * self.right_bumper - 1

    def act(self, outputs):
        if not self.touches_a_wall():
            left, right = SPEED * (2 * outputs[0] - 1), SPEED * (2 * outputs[1] - 1)
            half_turn = (right - left) / (4 * RADIUS)
            by_cos, by_sin = cos(half_turn), sin(half_turn)
            chord = (left + right) / 2 * (by_sin / half_turn if half_turn else 1.0)
            x, y = self.ahead_x * by_cos - self.ahead_y * by_sin, self.ahead_y * by_cos + self.ahead_x * by_sin
            self.x, self.y = self.x + chord * x, self.y + chord * y
            self.ahead_x, self.ahead_y = x * by_cos - y * by_sin, y * by_cos + x * by_sin
        self.done = hypot(self.x - self.goal[0], self.y - self.goal[1]) < TARGET_RADIUS

    def touches_a_wall(self):
        """It sets the bumpers too. With `&` and `|`, which do not branch, it compiles to vector instructions."""
        touches_any = left = right = False
        for x, y, end_x, end_y in self.walls:
            wall_x, wall_y = end_x - x, end_y - y
            share = ((self.x - x) * wall_x + (self.y - y) * wall_y) * (1 / (wall_x * wall_x + wall_y * wall_y))
            share = min(max(share, 0.0), 1.0)
            dx, dy = x + share * wall_x - self.x, y + share * wall_y - self.y
            touches, aside = dx * dx + dy * dy <= RADIUS * RADIUS, dy * self.ahead_x - dx * self.ahead_y
            presses = touches & (dx * self.ahead_x + dy * self.ahead_y > 0)
            touches_any, left, right = (
                touches_any | touches,
                left | presses & (aside <= 0),
                right | presses & (aside >= 0),
            )
        self.left_bumper, self.right_bumper = left, right
        return touches_any

    def finish(self):
        self.reward = 0 if self.done else -hypot(self.x - self.goal[0], self.y - self.goal[1])

    def draw(self, axes):
        for x, y, end_x, end_y in self.walls:
            axes.plot([x, end_x], [y, end_y], color="0.25")
        axes.plot(*self.goal, "*", color="gold", markeredgecolor="0.3", markersize=16)
        axes.plot(self.x, self.y, "o", color="tab:blue")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")


class PointMaze(Standard):
    """Kheperax's pointmaze: two walls, in a zigzag"""

    steps, network = 1000, Standard.network | {"hidden": [8]}
    goal, walls = (0.9, 0.9), (*BORDERS, (0, 0.25, 0.75, 0.25), (0.25, 0.6, 1, 0.6))


class Snake(PointMaze):
    """Kheperax's snake: a long, winding corridor"""

    goal = (0.9, 0.1)
    walls = (
        *BORDERS,
        (0.2, 0, 0.2, 0.8),
        (0.2, 0.8, 0.8, 0.8),
        (0.2, 0.4, 0.8, 0.4),
        (0.4, 0.6, 1, 0.6),
        (0.4, 0.2, 1, 0.2),
    )
