"""A feed-forward network with any number of hidden layers."""

from dataclasses import dataclass
from itertools import pairwise
from types import FunctionType
from typing import Any

import numpy as np
from numba.extending import overload

from deapcta.core.arrays import copy
from deapcta.core.jit import inlined
from deapcta.lanes import Record, fma, maximum, minimum, scratch_for
from deapcta.networks.activation import SLOPE, logistic
from deapcta.networks.weights import WeightNetwork, add_layer, hidden_in_use

__all__ = ["MLP", "hidden_in_use", "update"]


@dataclass(frozen=True)
class MLP(WeightNetwork):
    """A hidden neuron with weighted sum s has the value tanh s, or max(0, s) if `rectified`.

    Its activity, which traces read, is (1 + tanh s) / 2, or (1 + s) / 2 held between 0 and 1. So is an output,
    by the first formula.
    """

    inputs: int
    layers: tuple[int, ...]
    outputs: int
    rectified: bool

    def __str__(self) -> str:
        return f"{'-'.join(map(str, (self.inputs, *self.layers, self.outputs)))} MLP"

    @property
    def hidden(self) -> int:
        return sum(self.layers)

    @property
    def brain_dtype(self) -> np.dtype:
        """Each layer's weights and biases, and then the layers after it, under a name that gives its activation."""
        following: list[tuple[Any, ...]] = []
        for sources, targets in reversed(list(pairwise((self.inputs, *self.layers, self.outputs)))):
            layer = np.dtype([("weights", "f4", (sources, targets)), ("biases", "f4", (targets,)), *following])
            following = [("rectified" if self.rectified else "tanh", layer)]
        return layer


def _output_layer(layer: Record, values: Record, state: Record, first: int) -> None:
    totals = _totals(layer, values, scratch_for(layer.biases))
    for unit in range(len(totals)):
        state.outputs[unit] = logistic(totals[unit] * (2 / SLOPE))


def _tanh_layer(layer: Record, values: Record, state: Record, first: int) -> None:
    totals = _totals(layer, values, scratch_for(layer.biases))
    for unit in range(len(totals)):
        state.hidden[first + unit] = activity = logistic(totals[unit] * (2 / SLOPE))
        totals[unit] = fma(2.0, activity, -1.0)
    _run(layer.tanh, totals, state, first + len(totals))


def _rectified_layer(layer: Record, values: Record, state: Record, first: int) -> None:
    totals = _totals(layer, values, scratch_for(layer.biases))
    for unit in range(len(totals)):
        state.hidden[first + unit] = minimum(maximum(fma(0.5, totals[unit], 0.5), 0.0), 1.0)
        totals[unit] = maximum(totals[unit], 0.0)
    _run(layer.rectified, totals, state, first + len(totals))


@inlined
def _totals(layer: Record, values: Record, totals: Record) -> Record:
    copy(layer.biases, totals)
    add_layer(totals, values, layer.weights)
    return totals


def _function_for(layer: np.dtype) -> Any:
    return {"biases": _output_layer, "tanh": _tanh_layer, "rectified": _rectified_layer}[(layer.names or ("",))[-1]]


def _run(layer: Record, values: Record, state: Record, first: int) -> None:
    """A layer and all after it. Its neurons start at `first` in `state.hidden`."""
    _function_for(layer.dtype)(layer, values, state, first)


@overload(_run, jit_options={"forceinline": True, "_nrt": False}, strict=False)
def _choose(layer: Any, values: Any, state: Any, first: Any) -> Any:
    # A copy for each depth, or Numba would take this for recursion.
    function = _function_for(layer.layout)
    return FunctionType(function.__code__.replace(), function.__globals__)


@inlined
def update(brain: Record, state: Record) -> None:
    _run(brain, state.inputs, state, 0)
