"""The mazes of Kheperax (Grillotti and Cully, 2023), written from its behaviour.

Its robot moves without looking, and one that touches a wall never moves again. Lasers read distance.
Performance is minus the final distance to the target, or 0 within its radius.
"""

from math import cos, hypot, pi, sin, sqrt

import deapcta

RADIUS, SPEED, RANGE, TARGET_RADIUS = 0.015, 0.025, 0.2, 0.05
BORDERS = ((0, 0, 1, 0), (0, 0, 0, 1), (0, 1, 1, 1), (1, 0, 1, 1))


def nearer_hit(nearest, dx, dy, wall_x, wall_y, ray_x, ray_y):
    """How far a ray goes, if a wall that starts at (dx, dy) and runs along (wall_x, wall_y) comes before `nearest`."""
    crossing = ray_x * wall_y - ray_y * wall_x
    sign = 1.0 if crossing > 0 else -1.0
    along_ray, along_wall, whole = sign * (dx * wall_y - dy * wall_x), sign * (dx * ray_y - dy * ray_x), abs(crossing)
    return along_ray / whole if 0 <= along_ray < nearest * whole and 0 <= along_wall <= whole else nearest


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
    heading: float = pi / 2
    is_stuck: bool
    left_bumper: bool
    right_bumper: bool

    def sense(self, inputs):
        if self.is_stuck:  # so the lasers read what they did
            inputs[3], inputs[4] = 1 if self.left_bumper else -1, 1 if self.right_bumper else -1
            return
        ahead_x, ahead_y, left, middle, right = cos(self.heading), sin(self.heading), RANGE, RANGE, RANGE
        side_x, side_y = (ahead_x + ahead_y) * sqrt(0.5), (ahead_y - ahead_x) * sqrt(0.5)
        for x, y, end_x, end_y in self.walls:
            dx, dy, wall_x, wall_y = x - self.x, y - self.y, end_x - x, end_y - y
            left = nearer_hit(left, dx, dy, wall_x, wall_y, side_x, side_y)
            middle = nearer_hit(middle, dx, dy, wall_x, wall_y, ahead_x, ahead_y)
            right = nearer_hit(right, dx, dy, wall_x, wall_y, -side_y, side_x)
        inputs[0], inputs[1], inputs[2], inputs[3], inputs[4] = left, middle, right, -1, -1

    def act(self, outputs):
        if not self.is_stuck:
            self.feel_walls()
        if not self.is_stuck:
            left, right = SPEED * (2 * outputs[0] - 1), SPEED * (2 * outputs[1] - 1)
            half_turn = (right - left) / (4 * RADIUS)
            chord = (left + right) / 2 * (sin(half_turn) / half_turn if half_turn else 1.0)
            self.x += chord * cos(self.heading + half_turn)
            self.y += chord * sin(self.heading + half_turn)
            self.heading += 2 * half_turn
        self.done = hypot(self.x - self.goal[0], self.y - self.goal[1]) < TARGET_RADIUS

    def feel_walls(self):
        for x, y, end_x, end_y in self.walls:
            wall_x, wall_y = end_x - x, end_y - y
            share = min(max(((self.x - x) * wall_x + (self.y - y) * wall_y) * (1 / (wall_x**2 + wall_y**2)), 0.0), 1.0)
            dx, dy = x + share * wall_x - self.x, y + share * wall_y - self.y
            if dx**2 + dy**2 <= RADIUS**2:
                self.is_stuck = True
                self.press_bumpers(dx, dy)

    def press_bumpers(self, dx, dy):
        if dx * cos(self.heading) + dy * sin(self.heading) > 0:
            aside = dy * cos(self.heading) - dx * sin(self.heading)
            self.left_bumper, self.right_bumper = self.left_bumper or aside <= 0, self.right_bumper or aside >= 0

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
