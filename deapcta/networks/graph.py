"""The graph network of the 2009 paper."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError
from deapcta.core.graphs import Graph
from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, fma, largest, maximum, scratch_like, where
from deapcta.networks.activation import SLOPE, logistic

LINK = np.dtype([("source", "i4"), ("target", "i4"), ("weight", "f4")])
# Room for (hidden neurons, connections). Each size is compiled once; a step costs what is in use.
SIZES = [(48, 128), (96, 768), (256, 4096)]


@dataclass(frozen=True)
class GraphNetwork:
    """How a `Graph` genome runs.

    A neuron with weighted sum s and bias b has the value tanh(5s − b), cut off at 0 if `rectified`.
    Its activity, which traces and motors read, is that value's place in its range, from 0 to 1.
    With `bias_input`, the genome's last input is the constant 1.
    """

    inputs: int
    outputs: int
    rectified: bool
    bias_input: bool

    @property
    def sources(self) -> int:
        return self.inputs + self.bias_input

    def state_fields(self, brain: np.dtype) -> list[tuple[Any, ...]]:
        hidden = brain["biases"].shape[0] - self.outputs
        # `values` holds the inputs, then the constant, then the hidden neurons.
        sizes = {"inputs": self.inputs, "outputs": self.outputs, "hidden": hidden}
        return [(name, "f4", (size,)) for name, size in {**sizes, "values": self.inputs + 1 + hidden}.items()]

    def brains(self, genomes: list[ArrayLike]) -> tuple[NDArray[Any], list[NDArray[np.int64]]]:
        """Check genomes, and return them as records, with each one's hidden marks."""
        graphs = [self._checked(genome, row) for row, genome in enumerate(genomes, 1)]
        marks = [graph.hidden for graph in graphs]
        hidden_counts, link_counts = np.array([(len(m), len(g.weights)) for m, g in zip(marks, graphs, strict=True)]).T
        neurons, links = next(size for size in SIZES if (size >= np.max([hidden_counts, link_counts], axis=1)).all())
        fields: list[tuple[Any, ...]] = [("rectified", "f4"), ("hidden_count", "i4"), ("link_count", "i4")]
        fields += [("biases", "f4", (self.outputs + neurons,)), ("links", LINK, (links,))]
        brains = np.zeros(len(graphs), fields)
        brains["rectified"], brains["hidden_count"], brains["link_count"] = (self.rectified, hidden_counts, link_counts)

        biases: list[float] = []
        wiring: list[tuple[int, int, float]] = []
        for graph, hidden in zip(graphs, marks, strict=True):
            slots = dict(zip(hidden, count(self.inputs + 1)))
            targets = dict(zip(graph.biases, count()))
            biases += graph.biases.values()
            wiring += [(slots.get(a, a), targets[b], weight) for (a, b), weight in graph.weights.items()]
        brains["biases"][np.arange(self.outputs + neurons) < self.outputs + hidden_counts[:, None]] = biases
        brains["links"][np.arange(links) < link_counts[:, None]] = np.array(wiring, LINK)
        return brains, [np.array(hidden, np.int64) for hidden in marks]

    def _checked(self, genome: ArrayLike, row: int) -> Graph:
        try:
            graph = genome if isinstance(genome, Graph) else Graph.from_vector(genome)
            graph.check()
        except DeapctaError as error:
            raise DeapctaError(f"genome {row}: {error}") from None
        if (graph.inputs, graph.outputs) != (self.sources, self.outputs):
            raise DeapctaError(
                f"genome {row} has {graph.inputs} inputs and {graph.outputs} outputs, "
                f"but the task needs {self.sources} and {self.outputs}"
            )
        return graph


@inlined
def fire(brain: Record, total: Lanes, bias: Lanes) -> tuple[Lanes, Lanes]:
    """A neuron's value and activity."""
    activity = logistic(fma(SLOPE, total, -bias) * (2 / SLOPE))  # (1 + tanh) / 2
    tanh, rectified = fma(2.0, activity, -1.0), brain.rectified > 0
    value = where(rectified, maximum(tanh, 0.0), tanh)
    return value, where(rectified, value, activity)


@inlined
def update(brain: Record, state: Record) -> None:
    """One synchronous step: every neuron reads the new inputs and the old hidden values."""
    inputs, outputs, hidden = len(state.inputs), len(state.outputs), hidden_in_use(brain, state)
    for index in range(inputs):
        state.values[index] = state.inputs[index]
    state.values[inputs] = 1.0

    totals = scratch_like(brain.biases)
    for neuron in range(outputs + hidden):
        totals[neuron] = 0.0
    for index in range(largest(brain.link_count)):  # shorter lists are padded with weights of 0
        link = brain.links[index]
        totals[link.target] = fma(link.weight, state.values[link.source], totals[link.target])

    for neuron in range(outputs):
        _, state.outputs[neuron] = fire(brain, totals[neuron], brain.biases[neuron])
    for neuron in range(hidden):
        value, state.hidden[neuron] = fire(brain, totals[outputs + neuron], brain.biases[outputs + neuron])
        state.values[inputs + 1 + neuron] = value


@inlined
def hidden_in_use(brain: Record, state: Record) -> int:
    return largest(brain.hidden_count)
