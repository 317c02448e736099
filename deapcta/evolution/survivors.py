"""The compiled twin of `selSurvivors`, for studies: the same survivors, order and crowding distances."""

from collections.abc import Sequence

import numpy as np

from deapcta.core.jit import compiled
from deapcta.core.types import Ints, Reals
from deapcta.evolution.individuals import Individual
from deapcta.evolution.selection import dominates

SHORT_RUN = 16


def selSurvivorsCompiled(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """What `selSurvivors` returns, many times sooner.

    Args:
        individuals: each with a valid fitness.
        k: how many to keep.

    Returns:
        The survivors, from the best front on. Each has its `fitness.crowding_dist` set.
    """
    objectives = np.array([individual.fitness.wvalues for individual in individuals], float)
    chosen, crowding = survivors(objectives, np.array(individuals[0].fitness.weights, float), k)
    selected = [individuals[index] for index in chosen.tolist()]
    for individual, distance in zip(selected, crowding.tolist(), strict=True):
        individual.fitness.crowding_dist = distance
    return selected


def ranking(objectives: Reals) -> Ints:
    """All rows from the best to the worst: by front, then by crowding distance, then by position."""
    order = np.lexsort(-objectives.T[::-1])
    if objectives.shape[1] == 1:
        return order
    ranks, crowding = front_ranks(objectives, order), np.zeros(len(order))
    for rank in np.unique(ranks):
        add_crowding(objectives, np.ones(objectives.shape[1]), order[ranks[order] == rank], crowding)
    return np.lexsort((-crowding, ranks))


@compiled
def survivors(objectives: Reals, weights: Reals, k: int) -> tuple[Ints, Reals]:
    """The indices of the `k` best rows of weighted `objectives`, and their crowding distances."""
    count, columns = objectives.shape
    order, crowding, k = np.arange(count), np.zeros(count), min(k, count)
    for column in range(columns - 1, -1, -1):
        sort_by(order, objectives[:, column].copy(), -1.0)
    if columns > 1:
        ranks = front_ranks(objectives, order)
        sort_by_rank(order, ranks)
        start = 0
        while start < k:
            stop = start + 1
            while stop < count and ranks[order[stop]] == ranks[order[start]]:
                stop += 1
            add_crowding(objectives, weights, order[start:stop].copy(), crowding)
            if stop >= k:
                sort_by(order[start:stop], crowding, -1.0)
            start = stop
    distances = np.empty(k)
    for place in range(k):
        distances[place] = crowding[order[place]]
    return order[:k], distances


@compiled
def sort_by(order: Ints, keys: Reals, sign: float) -> None:
    """Sort the indices in `order` by sign·keys, stably and in place: a bottom-up merge sort.

    Numba's own takes longer to compile than all the rest of selection.
    """
    for place in range(1, len(order)):  # short runs first, by insertion
        index = order[place]
        while place % SHORT_RUN and sign * keys[order[place - 1]] > sign * keys[index]:
            order[place], place = order[place - 1], place - 1
        order[place] = index
    width = SHORT_RUN
    while width < len(order):
        source = order.copy()
        for start in range(0, len(order), 2 * width):
            middle, stop = min(start + width, len(order)), min(start + 2 * width, len(order))
            left, right = start, middle
            for place in range(start, stop):
                if left < middle and (right == stop or sign * keys[source[left]] <= sign * keys[source[right]]):
                    order[place], left = source[left], left + 1
                else:
                    order[place], right = source[right], right + 1
        width *= 2


@compiled
def sort_by_rank(order: Ints, ranks: Ints) -> None:
    """The same for small whole numbers, by counting."""
    places = np.zeros(len(order) + 1, np.int64)
    for row in order:
        places[ranks[row] + 1] += 1
    for rank in range(len(order)):
        places[rank + 1] += places[rank]
    for row in order.copy():
        order[places[ranks[row]]] = row
        places[ranks[row]] += 1


@compiled
def front_ranks(objectives: Reals, order: Ints) -> Ints:
    """Each row's front. In descending order only earlier rows can dominate, so one pass will do."""
    count = len(order)
    ranks, newest, earlier = np.zeros(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    fronts = 0
    for row in order:
        low, high = 0, fronts
        while low < high:
            middle = (low + high) // 2
            member = newest[middle]
            while member >= 0 and not dominates(objectives, member, row):
                # With two objectives, a front's newest member dominates a later row if any does.
                member = earlier[member] if objectives.shape[1] > 2 else -1
            low, high = (middle + 1, high) if member >= 0 else (low, middle)
        earlier[row] = newest[low] if low < fronts else -1
        ranks[row], newest[low], fronts = low, row, max(fronts, low + 1)
    return ranks


@compiled
def add_crowding(objectives: Reals, weights: Reals, front: Ints, crowding: Reals) -> None:
    values, columns = np.empty(len(objectives)), objectives.shape[1]
    for column in range(columns):
        for row in front:
            values[row] = objectives[row, column] / weights[column]
        sort_by(front, values, 1.0)
        crowding[front[0]] = crowding[front[-1]] = np.inf
        span = columns * (values[front[-1]] - values[front[0]])
        if span > 0:
            for place in range(1, len(front) - 1):
                crowding[front[place]] += (values[front[place + 1]] - values[front[place - 1]]) / span
