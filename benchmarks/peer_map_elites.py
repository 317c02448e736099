"""QDax's MAP-Elites on Kheperax's `standard` maze. Run it with a Python that has `kheperax`.

python peer_map_elites.py RUNS       prints each run's seconds after compiling, its evaluations, and whether it solved
"""

import sys
import time
from functools import partial

import jax
import numpy as np
from peer_kheperax import standard_maze
from qdax.core.containers.mapelites_repertoire import compute_euclidean_centroids
from qdax.core.emitters.mutation_operators import isoline_variation
from qdax.core.emitters.standard_emitters import MixingEmitter
from qdax.core.map_elites import MAPElites

BATCH, MOST_EVALUATIONS = 200, 500_000

config, environment, network, scoring = standard_maze()
emitter = MixingEmitter(None, partial(isoline_variation, iso_sigma=0.2, line_sigma=0.0), 1.0, BATCH)
centroids = compute_euclidean_centroids((50, 50), *environment.behavior_descriptor_limits)


def score(genomes, key):
    """Kheperax's own, but 0 at the target. Its descriptor is from the step before, and so never lies within it."""
    fitnesses, descriptors, extra = scoring(genomes, key)[:3]
    distances = jax.numpy.linalg.norm(extra["transitions"].next_state_desc - np.array(config.target_pos), axis=2)
    return jax.numpy.where(distances.min(axis=1) < config.target_radius, 0, fitnesses), descriptors, {}


search = MAPElites(score, emitter, lambda repertoire: {})


@jax.jit
def start(key):
    genomes = jax.vmap(network.init)(jax.random.split(key, BATCH), np.zeros((BATCH, environment.observation_size)))
    return search.init(genomes, centroids, key)[0]


@jax.jit
def generation(repertoire, key):
    repertoire = search.update(repertoire, None, key)[0]
    return repertoire, repertoire.fitnesses.max() == 0


jax.block_until_ready(generation(start(jax.random.PRNGKey(0)), jax.random.PRNGKey(0)))
for run in range(int(sys.argv[1])):
    keys = jax.random.split(jax.random.PRNGKey(run), MOST_EVALUATIONS // BATCH)
    began, repertoire, done, is_solved = time.perf_counter(), start(keys[0]), 1, False
    while done < len(keys) and not is_solved:
        (repertoire, is_solved), done = generation(repertoire, keys[done]), done + 1
    print(time.perf_counter() - began, done * BATCH, int(is_solved), flush=True)
