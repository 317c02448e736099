"""Moore's mountain car, with the dynamics and the threshold of Gymnasium's MountainCar-v0."""

import math

import numpy as np

import deapcta


class MountainCar(deapcta.World):
    """Rock a weak car out of a valley, at a cost of 1 a step"""

    inputs, outputs = ("position", "velocity"), ("left", "none", "right")
    steps, trials, target, floor = 200, 8, -110, -200
    noisy, discrete = False, True
    network = {"hidden": 8}
    descriptor = {"position": (-1.2, 0.6), "velocity": (-0.07, 0.07)}

    force: float = 0.001
    gravity: float = 0.0025
    position: float
    velocity: float

    def reset(self, trial, random):
        self.position = random.uniform(-0.6, -0.4)

    def sense(self, inputs):
        inputs[0], inputs[1] = (self.position + 0.3) / 0.9, self.velocity / 0.07

    def act(self, outputs):
        push = (deapcta.argmax(outputs) - 1) * self.force - math.cos(3 * self.position) * self.gravity
        self.velocity = min(max(self.velocity + push, -0.07), 0.07)
        self.position = min(max(self.position + self.velocity, -1.2), 0.6)
        if self.position == -1.2 and self.velocity < 0:
            self.velocity = 0
        self.reward -= 1
        self.done = self.position >= 0.5 and self.velocity >= 0

    def draw(self, axes):
        road = np.linspace(-1.2, 0.6)
        axes.plot(road, np.sin(3 * road), color="0.3")
        axes.plot(0.5, math.sin(1.5) + 0.08, ">", color="gold", markersize=12)
        axes.plot(self.position, math.sin(3 * self.position) + 0.06, "o", markersize=14, color="tab:blue")
        axes.set(xlim=(-1.3, 0.7), ylim=(-1.2, 1.3))
