"""MAP-Elites from pyribs, with our simulator as a batch function. DEAP plays no part."""

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

import deapcta

simulator = deapcta.Simulator("maze")
genes = simulator.network.genes
archive = GridArchive(solution_dim=genes, dims=[30, 30], ranges=[(0, 600), (0, 600)], seed=1)
first = np.random.default_rng(1).uniform(-5, 5, (200, genes))
scheduler = Scheduler(archive, [GaussianEmitter(archive, sigma=0.5, initial_solutions=first, batch_size=200, seed=1)])

for _ in range(50):
    results = simulator(scheduler.ask())
    scheduler.tell(results.performance, results.descriptors)  # a maze's descriptor is the final position
print(f"best: {archive.stats.obj_max:.3f}, with {archive.stats.coverage:.0%} of the maze's cells filled")
