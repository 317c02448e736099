"""Kheperax's robot-steps a second on its own maze. Run it with a Python that has `kheperax`."""

import sys
import time

import jax

jax.tree_leaves = jax.tree_util.tree_leaves  # Kheperax 0.2.0 uses names that JAX has dropped
jax.tree_map = jax.tree_util.tree_map

from kheperax.tasks.config import KheperaxConfig  # noqa: E402
from kheperax.tasks.main import KheperaxTask  # noqa: E402

batch = int(sys.argv[1]) if len(sys.argv) > 1 else 1024
config, key = KheperaxConfig.get_default(), jax.random.PRNGKey(0)
environment, network, scoring = KheperaxTask.create_default_task(config, random_key=key)
genomes = jax.vmap(network.init)(jax.random.split(key, batch), jax.numpy.zeros((batch, environment.observation_size)))
scoring, times = jax.jit(scoring), []
for _ in range(5):  # the first call compiles
    began = time.perf_counter()
    jax.block_until_ready(scoring(genomes, key))
    times.append(time.perf_counter() - began)
print(round(batch * config.episode_length / min(times[1:])))
