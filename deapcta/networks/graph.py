"""The graph network of the 2009 paper."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError
from deapcta.core.graphs import Graph
from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, fma, largest, maximum, scratch_for, where
from deapcta.networks.activation import MAX_WEIGHT, SLOPE, logistic

# A neuron's links come together, and stop before its `links_end`. That is 0 if it has none.
NEURON = np.dtype([("bias", "f4"), ("links_end", "i4")])
LINK = np.dtype([("source", "i4"), ("weight", "f4"), ("is_last", "f4")])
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
    def genome_inputs(self) -> int:
        return self.inputs + self.bias_input

    def state_fields(self, brain: np.dtype) -> list[tuple[Any, ...]]:
        hidden = brain["neurons"].shape[0] - self.outputs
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
        links += 1  # `update` needs a total for each, and one of 0
        fields += [("neurons", NEURON, (self.outputs + neurons,)), ("links", LINK, (links,))]
        brains = np.zeros(len(graphs), fields)
        brains["rectified"], brains["hidden_count"], brains["link_count"] = (self.rectified, hidden_counts, link_counts)
        is_neuron = np.arange(self.outputs + neurons) < self.outputs + hidden_counts[:, None]
        brains["neurons"]["bias"][is_neuron] = _usable([graph.biases for graph in graphs])
        self._wire(brains, graphs)
        return brains, [np.array(hidden, np.int64) for hidden in marks]

    def _wire(self, brains: NDArray[Any], graphs: list[Graph]) -> None:
        """Fill in the links, grouped by target. The sort is stable, since the order of a sum decides its bits."""
        rows, columns = np.nonzero(np.arange(brains["links"].shape[1]) < brains["link_count"][:, None])
        ends = np.fromiter(chain.from_iterable(map(_numbered_ends, graphs)), int).reshape(-1, 2)
        order = np.argsort(rows * (brains["neurons"].shape[1] + self.genome_inputs) + ends[:, 1], kind="stable")
        sources, targets = ends[order, 0], ends[order, 1] - self.genome_inputs
        is_last = (np.diff(targets, append=-1) != 0) | (np.diff(rows, append=-1) != 0)

        links = np.empty(len(rows), LINK)
        first_hidden = self.genome_inputs + self.outputs
        links["source"] = np.where(sources < first_hidden, sources, sources - first_hidden + self.inputs + 1)
        links["weight"] = _usable([graph.weights for graph in graphs])[order]
        links["is_last"] = is_last
        brains["links"][rows, columns] = links
        brains["neurons"]["links_end"][rows[is_last], targets[is_last]] = columns[is_last] + 1

    def _checked(self, genome: ArrayLike, row: int) -> Graph:
        try:
            graph = genome if isinstance(genome, Graph) else Graph.from_vector(genome)
            graph.check()
        except DeapctaError as error:
            raise DeapctaError(f"genome {row}: {error}") from None
        if (graph.inputs, graph.outputs) != (self.genome_inputs, self.outputs):
            raise DeapctaError(
                f"genome {row} has {graph.inputs} inputs and {graph.outputs} outputs, "
                f"but the task needs {self.genome_inputs} and {self.outputs}"
            )
        return graph


def _usable(tables: list[dict[Any, float]]) -> NDArray[np.float64]:
    """The weights or the biases of all genomes, end to end."""
    values = np.fromiter(chain.from_iterable(map(dict.values, tables)), float)
    for index in np.flatnonzero(~(abs(values) <= MAX_WEIGHT)):
        row = np.searchsorted(np.cumsum(list(map(len, tables))), index, "right") + 1
        raise DeapctaError(f"genome {row} holds {values[index]}, not a usable weight")
    return values


def _numbered_ends(graph: Graph) -> Iterator[int]:
    """The source and the target of each link in turn, with inputs and neurons counted from 0."""
    numbers = dict(zip(chain(range(graph.inputs), graph.biases), count()))
    return map(numbers.__getitem__, chain.from_iterable(graph.weights))


@inlined
def fire(brain: Record, neuron: Record, totals: Record) -> tuple[Lanes, Lanes]:
    """A neuron's value and activity."""
    activity = logistic(fma(SLOPE, totals[neuron.links_end], -neuron.bias) * (2 / SLOPE))  # (1 + tanh) / 2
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

    # Each robot has its own wiring. Running totals are gathered from, as scattering to neurons is slower.
    totals = scratch_for(brain.links)
    totals[0] = total = 0.0
    for index in range(largest(brain.link_count)):  # shorter lists are padded with weights of 0
        link = brain.links[index]
        totals[index + 1] = total = fma(link.weight, state.values[link.source], total)
        total = where(link.is_last > 0, 0.0, total)

    for neuron in range(outputs):
        _, state.outputs[neuron] = fire(brain, brain.neurons[neuron], totals)
    for neuron in range(hidden):
        value, state.hidden[neuron] = fire(brain, brain.neurons[outputs + neuron], totals)
        state.values[inputs + 1 + neuron] = value


@inlined
def hidden_in_use(brain: Record, state: Record) -> int:
    return largest(brain.hidden_count)
