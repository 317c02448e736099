import numpy as np
import pytest

import deapcta
from deapcta.simulation import records
from tests.simulation.test_kinematic import all_bits, genomes_for


def crowded(name, walls, seed, **robot):
    """Walls of all lengths, a third of them upright, that leave the starts and the objects free."""
    rng, task = np.random.default_rng(seed), deapcta.load_task(name)
    size = np.max(task.arena.interior)
    free = np.array([*task.rules.objects(), *(start[:2] for start in task.robot.starts)])
    centres, halves = rng.uniform(0, size, (20 * walls, 2)), rng.normal(0, size / 40, (20 * walls, 2))
    halves[::3, 0] = 0
    gaps = np.linalg.norm(centres[:, None] - free, axis=2).min(axis=1) - np.linalg.norm(halves, axis=1)
    kept = np.flatnonzero(gaps > task.robot.radius + 10)[:walls]
    ends = zip((centres - halves)[kept].tolist(), (centres + halves)[kept].tolist(), strict=True)
    arena = {"walls": [{"start": a, "end": b, "thickness": 2} for a, b in ends]}
    return task.changed(steps=300, arena=arena, robot=robot)


@pytest.mark.parametrize(
    ("name", "walls", "robot"), [("balls", 40, {}), ("balls", 300, {"radius": 4, "speed": 7}), ("maze", 60, {})]
)
def test_the_grid_gives_the_bits_of_testing_every_wall(monkeypatch, name, walls, robot):
    task = crowded(name, walls, walls, **robot)
    genomes, listed = genomes_for(task, 60), deapcta.Simulator(task)
    assert len(records.world_record(task)["grid"]["first_pack"])
    monkeypatch.setattr(records, "MOST_WALLS_TESTED_BLINDLY", np.inf)
    assert all_bits(listed(genomes)) == all_bits(deapcta.Simulator(task)(genomes))
