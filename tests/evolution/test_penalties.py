import math

import numpy as np
import pytest
from deap import base, creator, tools

import deapcta
from deapcta.algorithms.catalogue import ALGORITHMS
from deapcta.methods.catalogue import METHODS
from tests import toys
from tests.toys import fingerprint, study


def is_feasible(genome):
    return genome[0] > 4


def closest(genome):
    return [4.5, *genome[1:]]


def distance(*genomes):
    return 4.5 - genomes[-1][0]


def two_scores(genome, seed=0):
    outcome = toys.evaluate(genome, seed)
    outcome.others, outcome.floor = (genome[1],), -10
    return outcome


def failing(evaluate):
    return lambda genome: evaluate(genome) if is_feasible(genome) else (-math.inf, 0)


PENALTIES = {
    "a number": tools.DeltaPenalty(is_feasible, -100, distance),
    "a tuple": tools.DeltaPenalty(is_feasible, (-100, -50), distance),
    "with a value for diversity": tools.DeltaPenalty(is_feasible, (-100, -50, 0), distance),
    "closest valid": tools.ClosestValidPenalty(is_feasible, closest, 100, distance),
    "infinite": failing,
    "an infinite delta": tools.DeltaPenalty(is_feasible, -math.inf),
}


def penalised(penalty, low=-5, up=5):
    toolbox = base.Toolbox()
    toolbox.register("individual", deapcta.initWeights, 12, low, up)
    toolbox.register("mutate", deapcta.mutGaussian, sigma=1.5, low=-9, up=9)
    toolbox.register("evaluate", two_scores)
    toolbox.decorate("evaluate", PENALTIES[penalty])
    return toolbox


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("method", [*METHODS, "novelty:performance=false", "cta:components=2"])
def test_every_method_gets_out_of_a_wholly_infeasible_generation(method, penalty):
    toolbox = deapcta.make_toolbox(penalised(penalty, 3, 3.5), method, seed=1)
    _, logbook = deapcta.eaDiversity(toolbox.population(n=10), toolbox, 8)
    assert logbook[0]["best"] < -100
    assert is_feasible(logbook.champion)
    assert logbook[-1]["best"] == toys.evaluate(logbook.champion, 0).performance


@pytest.mark.parametrize("penalty", ["a number", "closest valid", "infinite"])
def test_a_penalised_study_has_one_result_on_any_workers(tmp_path, penalty):
    problem = deapcta.Problem(toolbox=penalised(penalty, 3, 3.5), descriptor_bounds=(-9, [9, 9]))
    for workers in (1, 2):
        options = {"methods": ["cta", "novelty", *ALGORITHMS], "runs": 1, "workers": workers, "cells": 16}
        for generations in range(0, 7, 6 if workers == 2 else 2):
            stored = study(tmp_path / str(workers), problem, generations=generations, **options)
    assert fingerprint(tmp_path / "1") == fingerprint(stored)
    assert is_feasible(stored.champion("novelty"))


creator.create("PenaltyFitness", base.Fitness, weights=(-1.0, 1.0, 1.0))
creator.create("PlainFitness", base.Fitness, weights=(-1.0, 1.0))
creator.create("Penalised", list, fitness=creator.PenaltyFitness)
creator.create("Plain", list, fitness=creator.PlainFitness)


@pytest.mark.parametrize("penalty", ["a number", "a tuple", "closest valid"])
def test_the_scores_are_those_that_deap_gives_without_diversity(penalty):
    genomes = np.random.default_rng(0).uniform(2, 6, (20, 12)).tolist()
    group = list(map(creator.Penalised, genomes))
    deapcta.evaluate(group, penalised(penalty))
    deapcta.CTA()(group)
    stock = PENALTIES[penalty](lambda genome: two_scores(genome).scores)
    assert [one.fitness.values[:2] for one in group] == [stock(creator.Plain(genome)) for genome in genomes]


def test_those_that_a_method_cannot_see_rank_last_and_do_not_affect_the_others():
    group = list(map(deapcta.Weights, np.random.default_rng(0).uniform(2, 6, (20, 12))))
    deapcta.evaluate(group, penalised("a number"))
    feasible, others = ([one for one in group if is_feasible(one) == wanted] for wanted in (True, False))
    deapcta.Novelty(performance=False)(feasible)
    alone = [one.fitness.values[0] for one in feasible]
    deapcta.Novelty(performance=False)(group)
    assert [one.fitness.values[0] for one in feasible] == alone
    assert max(one.fitness.values[0] for one in others) < min(alone)
    assert sorted(others, key=lambda one: one.fitness) == sorted(others, key=lambda one: one[0])


def test_an_infinitely_good_score_is_refused():
    toolbox = deapcta.make_toolbox(deapcta.Problem(lambda genome: -math.inf, genes=1, minimise=True), "fitness")
    with pytest.raises(deapcta.DeapctaError, match="infinitely good"):
        deapcta.eaDiversity(toolbox.population(n=2), toolbox, 0)
