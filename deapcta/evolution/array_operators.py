"""Variation and selection for many runs at once, on arrays.

They call the loop's own operators, with the keys that its stream would give them: the
tournament's, one for each child's mutation, one for the seeds, and one for the shuffle.
"""

from typing import NamedTuple

import numpy as np

from deapcta.core.arrays import copy
from deapcta.core.jit import compiled
from deapcta.core.randomness import key_at, permutation, uniform_at
from deapcta.core.types import Array
from deapcta.evolution.evaluation import SEED_LIMIT
from deapcta.evolution.mutation import perturb_polynomially
from deapcta.evolution.nsga2 import survivors
from deapcta.evolution.selection import tournaments


class Populations(NamedTuple):
    """A row for each run. An individual keeps one of the run's 2N slots for life.

    Attributes:
        genes, seeds, objectives, crowding: by slot. Only the first `columns[run]` objectives count.
        members, children, parents: lists of N slots.
    """

    genes: Array
    seeds: Array
    objectives: Array
    crowding: Array
    columns: Array
    members: Array
    children: Array
    parents: Array


@compiled
def breed_runs(runs: Populations, keys: Array, mutation: tuple[float, ...], first: int, stop: int) -> None:
    """Fill the slots of `children` with mutated winners of tournaments."""
    size = runs.members.shape[1]
    for run in range(first, stop):
        key, members, genes = keys[run], runs.members[run], runs.genes[run]
        winners = tournaments(_objectives(runs, run, members), runs.crowding[run][members], size, key_at(key, 1))
        for index in range(size):
            child, parent = runs.children[run, index], members[winners[index]]
            copy(genes[parent], genes[child])
            perturb_polynomially(genes[child], key_at(key, 2 + index), *mutation)
            runs.parents[run, index] = parent
            runs.seeds[run, child] = uniform_at(key_at(key, 2 + size), index) * SEED_LIMIT


@compiled
def select_runs(runs: Populations, keys: Array, first: int, stop: int) -> None:
    """Make the survivors `members`, and give the other slots to the next `children`."""
    size = runs.members.shape[1]
    for run in range(first, stop):
        group = permutation(key_at(keys[run], 3 + size), 2 * size)
        for place, index in enumerate(group):
            group[place] = runs.members[run, index] if index < size else runs.children[run, index - size]
        chosen, crowding = survivors(_objectives(runs, run, group), np.ones(runs.columns[run]), size)
        for index in range(size):
            runs.members[run, index] = slot = group[chosen[index]]
            runs.crowding[run, slot], group[chosen[index]] = crowding[index], -1
        free = 0
        for slot in group:
            if slot >= 0:
                runs.children[run, free], free = slot, free + 1


@compiled
def interleave_runs(runs: Populations, slots: Array, brains: Array, first: int, stop: int) -> None:
    """Copy the genes in `slots` to `brains[genome // width, gene, genome % width]`."""
    size, width = slots.shape[1], brains.shape[2]
    for genome in range(first * size, stop * size):
        genes = runs.genes[genome // size, slots[genome // size, genome % size]]
        copy(genes, brains[genome // width, :, genome % width])


@compiled
def _objectives(runs: Populations, run: int, slots: Array) -> Array:
    objectives = np.empty((len(slots), runs.columns[run]))
    for row in range(len(slots)):
        for column in range(runs.columns[run]):
            objectives[row, column] = runs.objectives[run, slots[row], column]
    return objectives
