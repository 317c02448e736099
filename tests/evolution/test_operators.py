import pickle
import random
from copy import copy, deepcopy

import numpy as np
import pytest
from deap import tools
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import deapcta
from deapcta.core.graphs import Graph
from deapcta.core.randomness import seeded

GRAPH_MUTATIONS = [
    getattr(deapcta, name) for name in dir(deapcta) if name.startswith("mut") and name[3:5] not in ("Po", "Ga")
]


@pytest.mark.parametrize("eta", [15, 4.5])
def test_polynomial_steps_have_the_published_distribution(eta):
    with seeded(1):
        steps = np.array(deapcta.mutPolynomial(deapcta.Weights([0] * 20_000), eta, -500, 500, indpb=1)[0]) / 1000
    steps = steps[abs(steps) < 0.5]  # the rest were clipped

    def cdf(delta):
        return np.where(delta < 0, (1 + delta) ** (eta + 1) / 2, 1 - (1 - delta) ** (eta + 1) / 2)

    assert stats.kstest(steps, lambda x: (cdf(x) - cdf(-0.5)) / (1 - 2 * cdf(-0.5))).pvalue > 0.01


@pytest.mark.parametrize("mutate", [deapcta.mutPolynomial, deapcta.mutGaussian])
def test_ten_genes_change_within_bounds_in_any_container(mutate):
    def mutants(kind):
        with seeded(2):
            return np.array([mutate(kind([4.9] * 273))[0] for _ in range(300)])

    genes = mutants(deapcta.Weights)
    assert (genes != 4.9).sum(axis=1).mean() == pytest.approx(10, abs=0.6)
    assert genes.max() == 5
    assert np.array_equal(genes, mutants(list))
    assert np.array_equal(genes, mutants(np.array))


def test_outside_the_loop_operators_follow_random_seed():
    random.seed(3)
    first = deapcta.initWeights(5), deapcta.initWeights(5)
    random.seed(3)
    assert deapcta.initWeights(5) == first[0] != first[1]


def test_weights_are_safe_under_stock_tools():
    random.seed(1)
    a, b = deapcta.Weights(range(10)), deapcta.Weights(range(10, 20))
    a.fitness.values, b.fitness.values, a.note = (1, 2), (2, 1), ["kept"]
    for container in (tools.HallOfFame(2), tools.ParetoFront()):
        container.update([a, b, deepcopy(a)])
        assert list(container) == [b, a]
    for twin in (deepcopy(a), pickle.loads(pickle.dumps(a)), copy(a)):
        assert (type(twin), twin, twin.fitness.values, twin.note) == (deapcta.Weights, a, (1, 2), ["kept"])
    for mate in (tools.cxOnePoint, tools.cxTwoPoint, lambda x, y: tools.cxUniform(x, y, 0.5)):
        x, y = mate(deepcopy(a), deepcopy(b))
        assert x != a
        assert sorted([*x, *y]) == list(range(20))


@given(st.integers(0, 10**6), st.lists(st.sampled_from(GRAPH_MUTATIONS), max_size=150), st.integers(0, 3))
def test_no_sequence_of_mutations_makes_an_invalid_graph(seed, mutations, size):
    with seeded(seed):
        graph = deapcta.initGraph(2, 2, neurons=(0, size), connections=(0, 8 * size))
        for mutate in mutations:
            parent, before = graph, np.array(graph)
            (graph,) = mutate(deepcopy(parent))
            assert np.array_equal(parent, before)
            hidden = set(graph.biases) - {2, 3}
            assert {2, 3} <= set(graph.biases) and min(graph.biases) == 2
            assert all(a in hidden | {0, 1} and b in hidden | {2, 3} for a, b in graph.weights)
            assert {abs(v) for v in [*graph.weights.values(), *graph.biases.values()]} <= {0, 0.5, 1, 1.5, 2, 3, 4, 5}
    assert deapcta.GraphIndividual.from_vector(np.array(graph)) == pickle.loads(pickle.dumps(graph)) == graph


def test_graphs_start_and_mutate_as_published():
    with seeded(4):
        graphs = [deapcta.initGraph(14, 2) for _ in range(3000)]
        children = [deapcta.mutGraph(deepcopy(graph), add_neuron=0, remove_neuron=0)[0] for graph in graphs]
        split = deapcta.mutAddNeuron(deapcta.GraphIndividual(1, 1, {1: 0.0}, {(0, 1): 3.0}))[0]
    assert {len(graph.hidden) for graph in graphs} == set(range(10, 21))
    assert {len(graph.weights) for graph in graphs} == set(range(20, 36))
    pairs = list(zip(graphs, children, strict=True))
    assert np.mean([len(b.weights) - len(a.weights) for a, b in pairs]) == pytest.approx(0.15 - 0.25, abs=0.03)
    assert np.mean([a.biases[k] != b.biases[k] for a, b in pairs for k in a.biases]) == pytest.approx(
        0.2 * 14 / 15, abs=0.01
    )
    assert split.weights == {(0, split.hidden[0]): 3.0, (split.hidden[0], 1): 3.0}


@pytest.mark.parametrize(
    "vector",
    [
        [1, 1],
        [1, 1, 0, 1, 1, 0],
        [1, 1, 0, 1, 1, 0, 1, 1, 2],
        [1, 1, 0, 1, 1, 0, 0, 0, 2],
        [1, 1, 1, 0, 1, 0, 1, 0],
        [1, 1, 0, 0, 1.5, 0],
    ],
)
def test_an_invalid_stored_graph_is_refused(vector):
    with pytest.raises(deapcta.DeapctaError):
        Graph.from_vector(vector)
