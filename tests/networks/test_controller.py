import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deapcta
from deapcta.core.randomness import seeded
from deapcta.networks.activation import SATURATION, logistic
from deapcta.networks.controller import Controller
from deapcta.networks.elman import Elman
from deapcta.networks.graph import GraphNetwork
from tests.simulation import plain


def test_the_logistic_is_accurate_and_keeps_its_sign():
    totals = np.linspace(-4, 4, 4001, dtype=np.float32)
    values = np.array([logistic(total) for total in totals])
    assert abs(values - plain.logistic(totals.astype(float))).max() < 1e-6
    assert np.array_equal(values > 0.5, totals > 0)
    assert (logistic(np.float32(-SATURATION)), logistic(np.float32(SATURATION))) == (0, 1)


def test_genomes_have_the_published_sizes():
    assert (Elman(10, 10, 3).genes, Elman(7, 7, 2).genes) == (273, 142)


@given(st.integers(0, 10_000))
def test_an_elman_controller_matches_the_plain_version(seed):
    rng, network = np.random.default_rng(seed), Elman(4, 6, 2)
    genome = rng.uniform(-1, 1, network.genes)
    controller, hidden, context = Controller(network, genome), np.zeros(6), np.zeros(6)
    for inputs in rng.random((3, 4)):
        hidden, context, outputs = plain.elman_step(genome, inputs, hidden, context, 2)
        assert controller(inputs) == pytest.approx(outputs, abs=1e-4)
        assert controller.hidden == pytest.approx(hidden, abs=1e-4)


@given(st.integers(0, 10_000), st.booleans(), st.booleans())
def test_a_graph_controller_matches_the_plain_version(seed, rectified, bias_input):
    network = GraphNetwork(3, 2, rectified, bias_input)
    with seeded(seed):
        graph = deapcta.initGraph(network.genome_inputs, 2, neurons=(0, 8))
    controller, hidden = Controller(network, np.array(graph)), dict.fromkeys(graph.hidden, 0.0)

    def values(activity):
        return activity.astype(float) if rectified else 2 * activity.astype(float) - 1

    for inputs in np.random.default_rng(seed).random((6, 3)):
        expected = list(plain.graph_step(graph, inputs, hidden, rectified).values())
        assert values(np.append(controller(inputs), controller.hidden)) == pytest.approx(expected, abs=1e-4)
        hidden = dict(zip(graph.hidden, values(controller.hidden), strict=True))


def test_a_controller_gives_the_simulators_bits_and_can_be_reset():
    simulator, genome = deapcta.Simulator("maze"), np.random.default_rng(1).uniform(-5, 5, 142)
    states, controller = simulator.watch(genome)[0][:50], simulator.controller(genome)
    for _ in range(2):
        assert np.array_equal([controller(inputs) for inputs in states["inputs"]], states["outputs"])
        controller.reset()
    with pytest.raises(deapcta.DeapctaError, match="7 inputs"):
        controller([1.0])


@pytest.mark.parametrize("value", [float("nan"), 1e39])
@pytest.mark.parametrize("table", ["weights", "biases"])
def test_an_unusable_weight_in_a_graph_is_named(table, value):
    graphs = [deapcta.initGraph(15, 2) for _ in range(3)]
    values = getattr(graphs[1], table)
    values[next(iter(values))] = value
    with pytest.raises(deapcta.DeapctaError, match="genome 2 holds"):
        deapcta.Simulator("lights")(graphs)
