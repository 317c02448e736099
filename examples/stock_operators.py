"""A toolbox composed by hand from stock DEAP parts, with our simulator as its evaluator."""

import random

from deap import base, creator, tools

import deapcta

creator.create("Objectives", base.Fitness, weights=(1.0, 1.0))  # performance, then diversity
creator.create("Individual", list, fitness=creator.Objectives)
simulator = deapcta.Simulator("maze")

toolbox = base.Toolbox()
toolbox.register("gene", random.uniform, -5, 5)
toolbox.register("individual", tools.initRepeat, creator.Individual, toolbox.gene, simulator.network.genes)
toolbox.register("mate", tools.cxTwoPoint)
toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=1, indpb=0.07)
toolbox.register("evaluate_batch", lambda genomes, seeds: simulator(genomes, seeds).outcomes())
deapcta.add_diversity(toolbox, "cta", seed=1)

random.seed(1)
population = [toolbox.individual() for _ in range(100)]
population, logbook = deapcta.eaDiversity(population, toolbox, ngen=20, cxpb=0.3, verbose=True)
print(f"best: {logbook.champion.outcome.performance:.3f}")
