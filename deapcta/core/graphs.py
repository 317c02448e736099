"""The genome of a graph network."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError

MAX_HIDDEN = 256
MAX_LINKS = 4096
MARK_LIMIT = 1 << 48  # marks stay exact in a float64 vector

Link = tuple[int, int]


@dataclass
class Graph:
    """A weighted directed graph of neurons, each known by a number.

    Inputs are 0 to `inputs` − 1, and the outputs follow. A hidden neuron's number is its historical
    mark: drawn when it first arose, and inherited ever since.

    Attributes:
        biases: the bias of each output, then of each hidden neuron.
        weights: the weight of each (source, target) connection.
    """

    inputs: int
    outputs: int
    biases: dict[int, float]
    weights: dict[Link, float]

    @property
    def hidden(self) -> list[int]:
        return list(self.biases)[self.outputs :]

    @property
    def sources(self) -> list[int]:
        return [*range(self.inputs), *self.hidden]

    @property
    def targets(self) -> list[int]:
        return list(self.biases)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[np.float64]:
        """The stored form: four counts, then (neuron, bias) pairs, then (source, target, weight) triples."""
        values: list[float] = [self.inputs, self.outputs, len(self.biases) - self.outputs, len(self.weights)]
        for pair in self.biases.items():
            values += pair
        for link, weight in self.weights.items():
            values += (*link, weight)
        return np.array(values, dtype or float)

    @classmethod
    def from_vector(cls, vector: ArrayLike) -> Self:
        """Read the stored form, and check that it is a valid graph."""
        values = np.asarray(vector, float)
        counts = values[:4]
        if len(counts) < 4 or not np.isfinite(values).all() or (counts % 1).any() or (counts < 0).any():
            raise DeapctaError("not a graph network: it must start with four counts")
        if counts.max() > MAX_LINKS:
            raise DeapctaError(f"a graph's counts are at most {MAX_LINKS}")
        inputs, outputs, hidden, links = map(int, counts)
        end = 4 + 2 * (outputs + hidden)
        if len(values) != end + 3 * links:
            raise DeapctaError(f"a graph of these counts has {end + 3 * links} numbers, not {len(values)}")
        biases = {int(neuron): bias for neuron, bias in values[4:end].reshape(-1, 2).tolist()}
        weights = {(int(a), int(b)): weight for a, b, weight in values[end:].reshape(-1, 3).tolist()}
        graph = cls(inputs, outputs, biases, weights)
        if not np.array_equal(graph, values):
            raise DeapctaError("a graph lists each neuron and connection once, by whole numbers")
        graph.check()
        return graph

    def check(self) -> None:
        first_mark, hidden = self.inputs + self.outputs, self.hidden
        if self.targets[: self.outputs] != list(range(self.inputs, first_mark)):
            raise DeapctaError("a graph lists its outputs first, numbered on from its inputs")
        if hidden and not first_mark <= min(hidden) <= max(hidden) < MARK_LIMIT:
            raise DeapctaError(f"hidden neurons are numbered from {first_mark} to {MARK_LIMIT - 1}")
        if len(hidden) > MAX_HIDDEN or len(self.weights) > MAX_LINKS:
            raise DeapctaError(f"a graph has at most {MAX_HIDDEN} hidden neurons and {MAX_LINKS} connections")
        sources, targets = {*range(self.inputs), *hidden}, self.biases
        for source, target in self.weights:
            if source not in sources or target not in targets:
                raise DeapctaError(f"connection {source} → {target} is not from a source to a target")
