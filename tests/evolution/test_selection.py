from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
from deap import tools
from hypothesis import given, settings
from hypothesis import strategies as st

import deapcta
from deapcta.core.randomness import seeded
from deapcta.evolution.survivors import selSurvivorsCompiled


def scored(rows, weights=(1.0,)):
    individuals = [deapcta.Weights([index]) for index in range(len(rows))]
    for individual, row in zip(individuals, rows, strict=True):
        individual.fitness.weights = weights
        individual.fitness.values = tuple(row)
    return individuals


@settings(max_examples=400)
@given(st.integers(0, 10**6), st.integers(1, 60), st.integers(1, 7), st.sampled_from([1, 2, 4, 1000]), st.data())
def test_both_selections_are_deaps_own_ties_included(seed, count, objectives, levels, data):
    rng = np.random.default_rng(seed)
    weights = tuple(rng.choice([1.0, -1.0, 0.3], objectives).tolist())
    theirs = scored((rng.integers(levels, size=(count, objectives)) / 7).tolist(), weights)
    k = data.draw(st.integers(1, count))

    def outcome(chosen):
        return [(one[0], getattr(one.fitness, "crowding_dist", 0)) for one in chosen]

    compiled, plain = (outcome(select(deepcopy(theirs), k)) for select in (selSurvivorsCompiled, deapcta.selSurvivors))
    assert (
        compiled == plain == outcome(tools.selNSGA2(theirs, k, "log") if objectives > 1 else tools.selBest(theirs, k))
    )


@pytest.mark.parametrize("size", [2, 3, 5, 10, 201])
def test_everyone_enters_two_tournaments(size):
    with seeded(size):
        wins = Counter(one[0] for one in deapcta.selParents(scored([[index] for index in range(size)]), size))
    assert wins.total() == size
    assert max(wins.values()) <= 2
    assert size % 2 or (wins[0], wins[size - 1]) == (0, 2)


def test_dominance_comes_before_crowding_and_crowding_before_the_coin():
    def winners(rows, crowding):
        pair = scored(rows)
        pair[0].fitness.crowding_dist, pair[1].fitness.crowding_dist = crowding
        with seeded(0):
            return sum(one[0] for one in deapcta.selParents(pair, 1000))

    assert winners([[1, 1], [1, 2]], [9, 0]) == 1000
    assert winners([[2, 1], [1, 2]], [9, 0]) == 0
    assert 450 < winners([[2, 1], [1, 2]], [3, 3]) < 550
