"""Our robot among food and poison, which lie elsewhere in each trial, and vanish when eaten.

deapcta run examples/foraging.py:Foraging --runs 4 --generations 100
"""

import deapcta


class Foraging(deapcta.RobotWorld):
    arena = {"interior": [[0, 0], [300, 300]]}
    robot = {"radius": 10, "starts": [[150, 150, 0]], "sensors": [{"kind": "laser", "angle": 0, "range": 80}]}
    inputs = ("food +30°", "food -30°", "poison +30°", "poison -30°")
    steps, trials, noisy = 300, 4, False

    penalty: float = 2.0
    places: list[list[float]] = [[0.0, 0.0]] * 10  # the first six are food
    eaten: list[bool] = [False] * 10

    def reset(self, trial, random):
        for place in self.places:
            place[0], place[1] = random.uniform(20, 280), random.uniform(20, 280)

    def sense(self, inputs):
        inputs[:] = 0, 0, 0, 0
        for item, (x, y) in enumerate(self.places):
            for side in range(2):
                if not self.eaten[item] and self.sees(x, y, angle=30 - 60 * side, width=60):
                    sensor = side if item < 6 else 2 + side
                    inputs[sensor] = max(inputs[sensor], 1 - self.distance_to(x, y) / 300)

    def act(self, outputs):
        for item, (x, y) in enumerate(self.places):
            if not self.eaten[item] and self.distance_to(x, y) < 15:
                self.eaten[item] = True
                self.reward += 1 if item < 6 else -self.penalty

    def draw(self, axes):
        for item, (x, y) in enumerate(self.places):
            if not self.eaten[item]:
                axes.plot(x, y, "o" if item < 6 else "X", color="tab:green" if item < 6 else "tab:red")


if __name__ == "__main__":
    toolbox = deapcta.make_toolbox(Foraging, "cta", seed=1)
    deapcta.eaDiversity(toolbox.population(n=50), toolbox, ngen=20, verbose=True)
