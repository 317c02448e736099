"""A T-maze after Bakker (2001). The junction looks the same whatever the cue was, so only memory can beat chance."""

import deapcta


class TMaze(deapcta.World):
    """Remember a cue from the start of a corridor, and turn that way at its end"""

    inputs, outputs = ("cue left", "cue right", "junction"), ("ahead", "back", "left", "right")
    steps, trials, target, floor = 100, 8, 1, 0
    noisy, discrete = False, True
    descriptor = {"x": (0, 80), "y": (-1, 1)}

    shortest: int = 20  # the corridor of the first two trials. Each later pair's is longer
    growth: int = 10
    distraction: float = 1.0  # the strength of false cues, which stand at the same places in every corridor
    length: int
    cue: int
    x: int
    y: int

    def reset(self, trial, random):
        self.cue, self.length = 1 if trial % 2 else -1, self.shortest + self.growth * (trial // 2)

    def sense(self, inputs):
        if self.x == 0:
            inputs[0], inputs[1] = self.cue == 1, self.cue == -1
        else:
            inputs[0], inputs[1] = self.distraction * (self.x % 5 == 2), self.distraction * (self.x % 7 == 3)
        inputs[2] = self.x == self.length

    def act(self, outputs):
        action = deapcta.argmax(outputs)
        if action < 2:
            self.x = min(self.x + 1, self.length) if action == 0 else max(self.x - 1, 0)
        elif self.x == self.length:
            self.y, self.done = 1 if action == 2 else -1, True
            self.reward = self.y == self.cue

    def draw(self, axes):
        axes.plot([0, self.length, self.length, self.length], [0, 0, 1, -1], linewidth=24, color="0.88")
        axes.plot(self.length, self.cue, "*", color="gold", markersize=18)
        axes.plot(self.x, self.y, "o", color="tab:blue", markersize=12)
        axes.set(xlim=(-4, self.shortest + self.growth * (self.trials - 1) // 2 + 4), ylim=(-2, 2))
