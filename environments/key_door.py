"""A chain of steps for our robot, with a reward only at its end."""

import deapcta

DOOR, TREASURE = (300, 200), (550, 50)


class KeyDoor(deapcta.RobotWorld):
    """Fetch a key, take it to a door, and reach the treasure behind that"""

    arena = {
        "interior": [[0, 0], [600, 400]],
        "wall_thickness": 8,
        "walls": [
            {"start": [300, 0], "end": [300, 165]},
            {"start": [300, 235], "end": [300, 400]},
            {"start": [0, 130], "end": [170, 130]},
            {"start": [450, 0], "end": [450, 270]},
        ],
        "doors": [{"start": [300, 165], "end": [300, 235]}],
    }
    robot = {
        "radius": 12,
        "starts": [[60, 340, 0], [230, 330, 180]],
        "sensors": [{"kind": "laser", "angle": angle, "range": 100} for angle in (45, -45, 0)],
    }
    inputs = ("key +45°", "key -45°", "door +45°", "door -45°", "treasure +45°", "treasure -45°", "carrying")
    steps, target, floor, noisy = 800, 1, 0, False
    descriptor, subgoals = {"x": (0, 600), "y": (0, 400)}, ("has_key", "has_opened")

    key: tuple[float, float] = (40, 40)
    reach: float = 25.0
    has_key: bool
    has_opened: bool

    def sense(self, inputs):
        for side in range(2):
            angle = 45 - 90 * side
            inputs[side] = not self.has_key and self.sees(self.key[0], self.key[1], angle)
            inputs[2 + side] = not self.has_opened and self.sees(DOOR[0] - 5, DOOR[1], angle)
            inputs[4 + side] = self.sees(TREASURE[0], TREASURE[1], angle)
        inputs[6] = self.has_key and not self.has_opened

    def act(self, outputs):
        if self.distance_to(self.key[0], self.key[1]) < self.reach:
            self.has_key = True
        if self.has_key and self.distance_to(DOOR[0], DOOR[1]) < self.reach:
            self.is_open[0] = self.has_opened = True
        if self.distance_to(TREASURE[0], TREASURE[1]) < self.reach:
            self.reward, self.done = 1, True

    def draw(self, axes):
        axes.plot(*TREASURE, "*", color="gold", markeredgecolor="0.3", markersize=16)
        if not self.has_opened:
            axes.plot(*((self.x, self.y) if self.has_key else self.key), "P", color="tab:red", markersize=9, zorder=6)
