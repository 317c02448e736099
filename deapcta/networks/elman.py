"""The Elman network of the 2014 paper."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deapcta.core.arrays import copy
from deapcta.core.jit import inlined
from deapcta.lanes import Record, fma, scratch_for
from deapcta.networks.activation import logistic
from deapcta.networks.weights import WeightNetwork, add_layer, hidden_in_use

__all__ = ["Elman", "hidden_in_use", "update"]


@dataclass(frozen=True)
class Elman(WeightNetwork):
    """The shape of an Elman network. Its genome is a vector of `genes` weights."""

    inputs: int
    hidden: int
    outputs: int

    def __str__(self) -> str:
        return f"{self.inputs}-{self.hidden}-{self.outputs} Elman network"

    @property
    def brain_dtype(self) -> np.dtype:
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

    def state_fields(self, brain: np.dtype) -> list[tuple[Any, ...]]:
        return [*super().state_fields(brain), ("context", "f4", (self.hidden,))]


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
