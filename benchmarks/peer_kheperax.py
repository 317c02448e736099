"""Kheperax itself. Run it with a Python that has `kheperax`.

python peer_kheperax.py BATCH        prints its robot-steps a second on `standard`, with 200 steps and 5 hidden neurons
python peer_kheperax.py MAZE FILE    takes a step from each (x, y, heading, left, right) row, and saves what follows
"""

import sys
import time

import jax
import numpy as np

jax.tree_leaves = jax.tree_util.tree_leaves  # Kheperax 0.2.0 uses names that JAX has dropped
jax.tree_map = jax.tree_util.tree_map

from kheperax.simu.posture import Posture  # noqa: E402
from kheperax.tasks.target import TargetKheperaxConfig, TargetKheperaxTask  # noqa: E402

KEY = jax.random.PRNGKey(0)


def standard_maze():
    config = TargetKheperaxConfig.get_default_for_map("standard")
    config.episode_length, config.mlp_policy_hidden_layer_sizes = 200, (5,)
    return config, *TargetKheperaxTask.create_default_task(config, random_key=KEY)


def rate(batch):
    config, environment, network, scoring = standard_maze()
    genomes = jax.vmap(network.init)(jax.random.split(KEY, batch), np.zeros((batch, environment.observation_size)))
    evaluate, times = jax.jit(lambda genomes: scoring(genomes, KEY)[:2]), []  # no transitions are kept
    for _ in range(5):  # the first call compiles
        began = time.perf_counter()
        jax.block_until_ready(evaluate(genomes))
        times.append(time.perf_counter() - began)
    return round(batch * config.episode_length / min(times[1:]))


def steps(maze, rows):
    task = TargetKheperaxTask(TargetKheperaxConfig.get_default_for_map(maze))
    first = task.reset(KEY)

    def step(row):
        state = task.step(first.replace(robot=first.robot.replace(posture=Posture(*row[:3])), info={}), row[3:])
        pose = state.robot.posture
        return jax.numpy.hstack([pose.x, pose.y, pose.angle, state.obs, state.done])

    pose = first.robot.posture
    return np.vstack([np.hstack([pose.x, pose.y, pose.angle, first.obs, 0]), jax.vmap(step)(rows)])


if __name__ == "__main__":
    if len(sys.argv) == 2:
        print(rate(int(sys.argv[1])))
    else:
        np.save(sys.argv[2], steps(sys.argv[1], np.load(sys.argv[2])))
