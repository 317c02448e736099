"""How a quality-diversity algorithm makes children from the genomes that it keeps."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat

from deapcta.core.randomness import Stream
from deapcta.core.types import Solutions
from deapcta.evolution.algorithm import Algorithm, State
from deapcta.evolution.group import Group


class UniformParents(Algorithm):
    """An algorithm whose parents are drawn uniformly from `state["population"]`.

    Attributes:
        variation: the task's own operators, or iso+line (Vassiliades and Mouret, 2018).
        iso_sigma: the deviation of iso+line's noise in each gene, as a share of the gene's range, if it has one.
        line_sigma: the deviation of its move along the line to a second parent.
    """

    variation: Literal["task", "iso-line"] = "task"
    iso_sigma: NonNegativeFloat = 0.01
    line_sigma: NonNegativeFloat = 0.2

    def ask(self, random: Stream, state: State, count: int) -> Solutions:
        population = state["population"]
        if not len(population):  # all so far were infeasible
            return self.space.random(count)
        state["parents"] = parents = population[random.integers(len(population), count)]
        if isinstance(population, Group):
            parents, population = parents.solutions, population.solutions
        if self.variation == "task":
            return self.space.vary(parents)
        partners = self.space.vectors(population[random.integers(len(population), count)])
        vectors, generator, bounds = self.space.vectors(parents), random.generator(), self.space.bounds
        noise = generator.normal(0, self.iso_sigma, vectors.shape) * (bounds.up - bounds.low if bounds else 1)
        children = vectors + noise + generator.normal(0, self.line_sigma, (count, 1)) * (partners - vectors)
        return np.clip(children, *bounds) if bounds else children
