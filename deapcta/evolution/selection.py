"""Choosing parents and survivors."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from deap import tools
from numpy.typing import NDArray

from deapcta.core.jit import compiled, inlined
from deapcta.core.randomness import key_at, permutation, stream
from deapcta.evolution.individuals import Individual


def selSurvivors(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """DEAP's `selNSGA2` with its fast sort, or `selBest` for one objective, where that sort fails.

    Args:
        individuals: each with a valid fitness. Ties go to the earlier, so shuffle them first.
        k: how many to keep.

    Returns:
        The survivors, from the best front on.
    """
    if len(individuals[0].fitness.values) == 1:
        return tools.selBest(individuals, k)
    return tools.selNSGA2(_contenders(individuals, k), k, nd="log")


def _contenders(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """Leave out some that `k` others dominate. DEAP's sort is quadratic when most have the same, lowest score."""
    objectives = np.array([individual.fitness.wvalues for individual in individuals], float)
    scores, diversity = objectives[:, :-1], objectives[:, -1]
    is_hopeless = (scores == scores.min(axis=0)).all(axis=1) & (diversity < np.sort(diversity)[-k:][0])
    return list(compress(individuals, ~is_hopeless))


def selParents(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """Binary tournaments over shuffles of the population: dominance, then crowding distance, then a coin.

    This is the rule of `selTournamentDCD`, for populations of any size.

    Args:
        individuals: survivors, each with a valid fitness.
        k: how many tournaments to hold.

    Returns:
        The winners, which are not copies. One may win several times.
    """
    objectives = np.array([individual.fitness.wvalues for individual in individuals], float)
    crowding = np.array([getattr(individual.fitness, "crowding_dist", 0) for individual in individuals], float)
    return [individuals[index] for index in tournaments(objectives, crowding, k, stream().next_key()).tolist()]


@inlined
def dominates(objectives: NDArray[np.float64], one: int, other: int) -> bool:
    better = False
    for column in range(objectives.shape[1]):
        if objectives[one, column] < objectives[other, column]:
            return False
        better |= objectives[one, column] > objectives[other, column]
    return better


@compiled
def tournaments(objectives: NDArray[np.float64], crowding: NDArray[np.float64], k: int, key: int) -> NDArray[np.int64]:
    size, winners = len(objectives), np.empty(k, np.int64)
    order = permutation(key_at(key, -1), size)
    for entry in range(2 * k):
        if entry and entry % size == 0:
            order = permutation(key_at(key, -1 - entry), size)
        match, entrant = entry // 2, order[entry % size]
        if entry % 2 == 0 or _beats(objectives, crowding, entrant, winners[match], key_at(key, match) % 2 == 0):
            winners[match] = entrant
    return winners


@inlined
def _beats(objectives: NDArray[np.float64], crowding: NDArray[np.float64], one: int, other: int, coin: bool) -> bool:
    if dominates(objectives, one, other):
        return True
    if dominates(objectives, other, one):
        return False
    return coin if crowding[one] == crowding[other] else crowding[one] > crowding[other]
