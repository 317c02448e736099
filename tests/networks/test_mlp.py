from itertools import pairwise

import numpy as np
import pytest

import deapcta
from tests.toys import study


@pytest.mark.parametrize(("layers", "activation"), [([], "tanh"), ([4, 4, 3], "tanh"), ([5, 2], "rectified")])
def test_it_computes_what_numpy_does(layers, activation):
    task = deapcta.load_task("maze").changed(network={"kind": "mlp", "hidden": layers, "activation": activation})
    simulator, random = deapcta.Simulator(task), np.random.default_rng(0)
    genome, inputs = random.uniform(-1, 1, simulator.network.genes), random.random(7)
    values, rest = inputs, genome
    for sources, targets in pairwise([7, *layers, 2]):
        weights, biases, rest = np.split(rest, [sources * targets, (sources + 1) * targets])
        sums = values @ weights.reshape(sources, targets) + biases
        values = np.tanh(sums) if activation == "tanh" else np.maximum(sums, 0)
    assert not len(rest)
    assert np.allclose(simulator.controller(genome)(inputs), (1 + np.tanh(sums)) / 2, atol=1e-5)


def test_a_gym_problem_takes_it_and_its_mutation_from_the_command_line(cli):
    problem = deapcta.GymProblem("CartPole-v1", hidden=[3, 2], network="mlp", episodes=1)
    assert len(study("s", problem, generations=1).champion()) == 5 * 3 + 4 * 2 + 3 * 2

    options = "--runs 1 --generations 1 --population 4 --workers 1"
    cli(f"run tests.toys:problem {options} --set variation.eta=2 --set variation.weight_limit=1 --out t")
    assert np.abs(deapcta.load_study("t").population()).max() <= 1
    cli(f"run tests.toys:problem {options} --set variation.eta=3 --out t", fails_with="eta")
