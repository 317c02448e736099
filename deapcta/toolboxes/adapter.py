"""A toolbox's operators, in the forms that the loop takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deapcta.algorithms.nsga2 import NSGA2
from deapcta.core.randomness import Stream
from deapcta.core.types import Reals
from deapcta.evolution.algorithm import State
from deapcta.evolution.group import Group
from deapcta.evolution.individuals import Individual
from deapcta.methods.method import Method, set_fitness


def has_own_call(diversify: Any) -> bool:
    """Whether it sets fitness in a way of its own, and so must be given individuals."""
    return type(diversify).__call__ is not Method.__call__


class ToolboxNSGA2(NSGA2):
    """NSGA-II by a toolbox's `select_parents`, `diversify` and `select`, which read each individual's fitness.

    Attributes:
        survivors: how many `select` keeps.
    """

    method: Any
    survivors: int

    def select_parents(self, random: Stream, state: State, count: int) -> Group:
        individuals = state["population"].individuals
        if not individuals[0].fitness.valid:  # they come from a checkpoint
            stored = state["objectives"].tolist(), state["crowding"].tolist()
            for individual, values, crowding in zip(individuals, *stored, strict=True):
                individual.fitness.values, individual.fitness.crowding_dist = values, crowding
        return Group(self.space.toolbox.select_parents(individuals, count)[:count])  # DCD's come in fours

    def score(self, group: Group, state: State) -> Reals:
        if not has_own_call(self.method):
            set_fitness(self.method, group)  # this group's differences then serve the measures too
        else:
            group.log(**getattr(self.method(group.individuals, group.generation), "logged", {}))
        return np.empty((len(group), 0))

    def select_survivors(self, group: Group, objectives: Reals) -> tuple[Group, Reals, Reals]:
        chosen: Sequence[Individual] = self.space.toolbox.select(group.individuals, self.survivors)
        objectives = np.array([individual.fitness.values for individual in chosen])
        crowding = np.array([getattr(individual.fitness, "crowding_dist", 0.0) for individual in chosen])
        return Group(chosen, group.generation), objectives, crowding
