"""Sutton's acrobot, with the dynamics of Gymnasium's Acrobot-v1: two links of length and mass 1."""

from math import cos, pi, sin

import deapcta

GRAVITY, SECONDS = 9.8, 0.2
RUNGE_KUTTA = ((0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1, 1 / 6))  # how far ahead each slope is taken, and its weight


def accelerations(shoulder, elbow, shoulder_speed, elbow_speed, torque):
    inertia, coupling, bend = 3.5 + cos(elbow), 1.25 + cos(elbow) / 2, sin(elbow) / 2
    lower_weight = GRAVITY / 2 * sin(shoulder + elbow)
    load = 1.5 * GRAVITY * sin(shoulder) + lower_weight - bend * elbow_speed * (elbow_speed + 2 * shoulder_speed)
    drive = torque + coupling / inertia * load - bend * pow(shoulder_speed, 2) - lower_weight
    at_elbow = drive / (1.25 - pow(coupling, 2) / inertia)
    return -(coupling * at_elbow + load) / inertia, at_elbow


def wrapped(angle):
    return angle - 2 * pi * round(angle / (2 * pi))


class Acrobot(deapcta.World):
    """Swing the tip of a two-link arm above a line, with a motor at the elbow alone"""

    inputs = ("cos shoulder", "sin shoulder", "cos elbow", "sin elbow", "shoulder speed", "elbow speed")
    outputs = ("back", "none", "forward")
    steps, trials, target, floor = 500, 8, -100, -500
    noisy, discrete = False, True
    network = {"hidden": 8}
    descriptor = {"shoulder": (-pi, pi), "elbow": (-pi, pi)}

    shoulder: float
    elbow: float
    shoulder_speed: float
    elbow_speed: float

    def reset(self, trial, random):
        self.shoulder, self.elbow = random.uniform(-0.1, 0.1), random.uniform(-0.1, 0.1)
        self.shoulder_speed, self.elbow_speed = random.uniform(-0.1, 0.1), random.uniform(-0.1, 0.1)

    def sense(self, inputs):
        inputs[0], inputs[1], inputs[2], inputs[3] = (
            cos(self.shoulder),
            sin(self.shoulder),
            cos(self.elbow),
            sin(self.elbow),
        )
        inputs[4], inputs[5] = self.shoulder_speed / (4 * pi), self.elbow_speed / (9 * pi)

    def act(self, outputs):
        self.integrate(deapcta.argmax(outputs) - 1)
        self.shoulder, self.elbow = wrapped(self.shoulder), wrapped(self.elbow)
        self.shoulder_speed = min(max(self.shoulder_speed, -4 * pi), 4 * pi)
        self.elbow_speed = min(max(self.elbow_speed, -9 * pi), 9 * pi)
        self.done = -cos(self.shoulder) - cos(self.shoulder + self.elbow) > 1
        self.reward -= 0 if self.done else 1

    def integrate(self, torque):
        """One Runge-Kutta step of the fourth order."""
        a, b, a_speed, b_speed = self.shoulder, self.elbow, self.shoulder_speed, self.elbow_speed
        da = db = dda = ddb = 0.0
        for ahead, weight in RUNGE_KUTTA:
            time = ahead * SECONDS
            here_a, here_b, da, db = a + time * da, b + time * db, a_speed + time * dda, b_speed + time * ddb
            dda, ddb = accelerations(here_a, here_b, da, db, torque)
            self.shoulder += weight * SECONDS * da
            self.elbow += weight * SECONDS * db
            self.shoulder_speed += weight * SECONDS * dda
            self.elbow_speed += weight * SECONDS * ddb

    def draw(self, axes):
        x, y, lower = sin(self.shoulder), -cos(self.shoulder), self.shoulder + self.elbow
        axes.plot([-2.2, 2.2], [1, 1], color="gold")
        axes.plot([0, x, x + sin(lower)], [0, y, y - cos(lower)], "o-", linewidth=4, color="tab:blue")
        axes.set(xlim=(-2.2, 2.2), ylim=(-2.2, 2.2), aspect="equal")
