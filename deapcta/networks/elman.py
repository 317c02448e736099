"""The Elman network of the 2014 paper."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.arrays import copy
from deapcta.core.errors import DeapctaError
from deapcta.core.jit import inlined
from deapcta.lanes import Record, fma, scratch_for
from deapcta.networks.activation import MAX_WEIGHT, logistic


@dataclass(frozen=True)
class Elman:
    """The shape of an Elman network. Its genome is a vector of `genes` weights."""

    inputs: int
    hidden: int
    outputs: int

    @property
    def brain_dtype(self) -> np.dtype:
        """The parts of the genome, in order."""
        shapes = {
            "input_to_hidden": (self.inputs, self.hidden),
            "hidden_bias": (self.hidden,),
            "hidden_to_output": (self.hidden, self.outputs),
            "hidden_to_context": (self.hidden,),
            "context_to_itself": (self.hidden,),
            "context_to_hidden": (self.hidden, self.hidden),
            "context_bias": (self.hidden,),
            "output_bias": (self.outputs,),
        }
        return np.dtype([(name, "f4", shape) for name, shape in shapes.items()])

    @property
    def genes(self) -> int:
        return self.brain_dtype.itemsize // 4

    def state_fields(self, brain: np.dtype) -> list[tuple[Any, ...]]:
        sizes = {"inputs": self.inputs, "outputs": self.outputs, "hidden": self.hidden, "context": self.hidden}
        return [(name, "f4", (size,)) for name, size in sizes.items()]

    def brains(self, genomes: list[ArrayLike]) -> tuple[NDArray[Any], list[NDArray[np.int64]]]:
        """Check genomes, and return them as records, with each one's hidden marks."""
        vectors, genes = [np.asarray(genome, float) for genome in genomes], self.genes
        for row, vector in enumerate(vectors, 1):
            if vector.shape != (genes,):
                raise DeapctaError(
                    f"genome {row} has {vector.size} genes, but a "
                    f"{self.inputs}-{self.hidden}-{self.outputs} Elman network has {genes}"
                )
        weights = np.array(vectors).reshape(-1, genes)
        for row, gene in np.argwhere(~(abs(weights) <= MAX_WEIGHT)):
            raise DeapctaError(f"gene {gene + 1} of genome {row + 1} is {weights[row, gene]}, not a usable weight")
        return weights.astype(np.float32).view(self.brain_dtype)[:, 0], [np.arange(self.hidden)] * len(weights)


@inlined
def add_layer(totals: Record, values: Record, weights: Record) -> None:
    for source in range(len(values)):
        value = values[source]
        for target in range(len(totals)):
            totals[target] = fma(weights[source][target], value, totals[target])


@inlined
def update(brain: Record, state: Record) -> None:
    """One synchronous step: every unit reads the new inputs and the old values of the others."""
    to_outputs, to_hidden = scratch_for(state.outputs), scratch_for(state.hidden)
    copy(brain.output_bias, to_outputs)
    add_layer(to_outputs, state.hidden, brain.hidden_to_output)
    copy(brain.hidden_bias, to_hidden)
    add_layer(to_hidden, state.context, brain.context_to_hidden)
    add_layer(to_hidden, state.inputs, brain.input_to_hidden)

    # The logistics come together, so that each one's long chain of operations overlaps the others'.
    for unit in range(len(to_outputs)):
        state.outputs[unit] = logistic(to_outputs[unit])
    for unit in range(len(to_hidden)):
        kept = fma(brain.context_to_itself[unit], state.context[unit], brain.context_bias[unit])
        state.context[unit] = logistic(fma(brain.hidden_to_context[unit], state.hidden[unit], kept))
        state.hidden[unit] = logistic(to_hidden[unit])


@inlined
def hidden_in_use(brain: Record, state: Record) -> int:
    return len(state.hidden)
