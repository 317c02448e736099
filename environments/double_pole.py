"""Wieland's cart with two poles, without velocities, so that the network must work them out."""

from math import cos, radians, sin

import deapcta

GRAVITY, CART_MASS, HINGE_FRICTION, SECONDS = 9.8, 1.0, 0.000002, 0.01
LONG, SHORT = 0.5, 0.05  # half of each pole's length. A pole weighs 0.1 for each unit of its length
TRACK, FALLEN = 2.4, radians(36)
RUNGE_KUTTA = ((0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1, 1 / 6))  # how far ahead each slope is taken, and its weight


def pole(half_length, angle, speed):
    """The pole's force on the cart, the mass that it adds, and its own acceleration on a cart at rest."""
    mass = 0.2 * half_length
    falling = GRAVITY * sin(angle) - HINGE_FRICTION * speed / (mass * half_length)
    force = mass * (half_length * pow(speed, 2) * sin(angle) - 0.75 * cos(angle) * falling)
    return force, mass * (1 - 0.75 * pow(cos(angle), 2)), 0.75 * falling / half_length


class DoublePole(deapcta.World):
    """Balance two poles on one cart, seeing only where they are"""

    inputs, outputs = ("cart", "long pole", "short pole"), ("force",)
    steps, target, floor, noisy = 1000, 1000, 0, False
    network = {"hidden": 4}
    variation = {"weight_limit": 1}
    descriptor = {"cart": (-TRACK, TRACK), "long": (-FALLEN, FALLEN), "short": (-FALLEN, FALLEN)}

    strength: float = 10.0
    long: float = radians(4.5)
    short: float
    cart: float
    cart_speed: float
    long_speed: float
    short_speed: float

    def sense(self, inputs):
        inputs[0], inputs[1], inputs[2] = self.cart / TRACK, self.long / FALLEN, self.short / FALLEN

    def act(self, outputs):
        for _ in range(2):
            self.integrate(self.strength * (2 * outputs[0] - 1))
        self.done = abs(self.cart) > TRACK or max(abs(self.long), abs(self.short)) > FALLEN
        self.reward += 0 if self.done else 1

    def integrate(self, force):
        """One Runge-Kutta step of the fourth order."""
        a, b, x_speed, a_speed, b_speed = self.long, self.short, self.cart_speed, self.long_speed, self.short_speed
        da = db = ddx = dda = ddb = 0.0
        for ahead, weight in RUNGE_KUTTA:
            time = ahead * SECONDS
            here_a, here_b = a + time * da, b + time * db
            dx, da, db = x_speed + time * ddx, a_speed + time * dda, b_speed + time * ddb
            force_a, mass_a, fall_a = pole(LONG, here_a, da)
            force_b, mass_b, fall_b = pole(SHORT, here_b, db)
            ddx = (force + force_a + force_b) / (CART_MASS + mass_a + mass_b)
            dda, ddb = fall_a - 0.75 * ddx * cos(here_a) / LONG, fall_b - 0.75 * ddx * cos(here_b) / SHORT
            self.cart += weight * SECONDS * dx
            self.long += weight * SECONDS * da
            self.short += weight * SECONDS * db
            self.cart_speed += weight * SECONDS * ddx
            self.long_speed += weight * SECONDS * dda
            self.short_speed += weight * SECONDS * ddb

    def draw(self, axes):
        axes.plot([-TRACK, TRACK], [-0.1, -0.1], color="0.3")
        axes.plot([self.cart - 0.25, self.cart + 0.25], [0, 0], linewidth=9, color="0.3")
        for x, length, angle in ((self.cart - 0.15, 2 * LONG, self.long), (self.cart + 0.15, 2 * SHORT, self.short)):
            axes.plot([x, x + length * sin(angle)], [0.05, 0.05 + length * cos(angle)], linewidth=3, color="tab:blue")
        axes.set(xlim=(-2.7, 2.7), ylim=(-0.5, 1.5), aspect="equal")
