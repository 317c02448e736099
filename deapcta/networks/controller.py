"""Any kind of network: inside a kernel, or as a plain Python callable."""

from functools import partial
from typing import Any

import numba
import numpy as np
from numba.extending import overload
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array, Reals
from deapcta.lanes import Block, Record, kernel
from deapcta.lanes.across import lane_of
from deapcta.networks import elman, graph, mlp
from deapcta.networks.weights import WeightNetwork
from deapcta.tasks import schema

Network = WeightNetwork | graph.GraphNetwork


def weight_network(settings: schema.Network, inputs: int, outputs: int) -> WeightNetwork:
    if settings.kind == "mlp":
        return mlp.MLP(inputs, settings.layers, outputs, settings.activation == "rectified")
    return elman.Elman(inputs, settings.neurons, outputs)


def weights_of(task: schema.AnyTask) -> WeightNetwork:
    return weight_network(task.network, task.inputs, task.outputs)


def network_of(task: schema.AnyTask) -> Network:
    settings = task.network
    if settings.kind != "graph":
        return weights_of(task)
    return graph.GraphNetwork(task.inputs, task.outputs, settings.activation == "rectified", settings.bias_input)


def _by_kind_of_brain(name: str) -> Any:
    """The function `name` of the module that a brain belongs to. Kernels choose as they compile."""

    def function_for(layout: np.dtype) -> Any:
        fields = layout.names or ()
        return getattr(graph if "links" in fields else mlp if "biases" in fields else elman, name)

    def call(brain: Record, state: Record) -> Any:
        return function_for(brain.dtype)(brain, state)

    @overload(call, jit_options={"forceinline": True}, strict=False)
    def choose(brain: Any, state: Any) -> Any:
        function = function_for(brain.layout)
        return lambda brain, state: function(brain, state)

    return call


update = _by_kind_of_brain("update")
hidden_in_use = _by_kind_of_brain("hidden_in_use")


def _update_once(brain: Record, state: Record) -> None:
    update(brain, state)


class Controller:
    """A genome as a function from inputs to outputs, each output from 0 to 1.

    It keeps the network's state between calls, and gives the same bits as the simulator.
    """

    def __init__(self, network: Network, genome: ArrayLike) -> None:
        brains, (self.marks,) = network.brains([genome])
        self._brain = Block.holding(brains)
        self._state = Block(np.dtype(network.state_fields(brains.dtype)), 1)
        self._update = kernel(_update_once, self._brain, self._state)
        self._inputs, self._outputs = self._state["inputs"][:, 0], self._state["outputs"][:, 0]
        self._hidden = self._state["hidden"][: len(self.marks), 0]

    def __call__(self, inputs: ArrayLike) -> NDArray[np.float32]:
        if np.shape(inputs) != self._inputs.shape:
            raise DeapctaError(f"the controller takes {len(self._inputs)} inputs, not shape {np.shape(inputs)}")
        self._inputs[:] = inputs
        self._update(self._brain, self._state)
        return self._outputs.copy()

    @property
    def hidden(self) -> NDArray[np.float32]:
        """The activity of each hidden neuron after the last call."""
        return self._hidden.copy()

    def reset(self) -> None:
        self._state.rows[:] = 0


class ScaledController:
    """A weight network for a loop in Python, where each call into NumPy costs more than the network does.

    Attributes:
        values: the scaled inputs, the outputs and the hidden neurons.
        advance: scales what `raw` holds now, takes a step, and returns the index of the strongest output.
    """

    def __init__(self, network: WeightNetwork, raw: Array, scale: Reals) -> None:
        self._network, self._brain = network, Block(network.brain_dtype, 1)
        self._state = Block(np.dtype(network.state_fields(network.brain_dtype)), 1)
        self.values = np.zeros(network.inputs + network.outputs + network.hidden)
        self.outputs = self._state["outputs"][:, 0]
        arguments = self._brain, self._state, raw, scale, self.values
        # The entry point for these types, so that a call does not work them out again.
        entry = kernel(_scale_and_update, *arguments[:2]).compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]
        self.advance = partial(entry, *arguments)

    def load(self, genome: ArrayLike) -> None:
        self._brain.put(0, self._network.brains([genome])[0])
        self._state.rows[:] = 0

    @property
    def memory(self) -> tuple[Array, Array]:
        """The weights and the network's state, which may be written to."""
        return self._brain.rows, self._state.rows


def _scale_and_update(brain: Record, state: Record, raw: Array, scale: Reals, values: Reals) -> int:
    inputs, outputs, strongest = len(state.inputs), len(state.outputs), 0
    for index in range(inputs):
        values[index] = (raw[index] - scale[0, index]) / scale[1, index]
        state.inputs[index] = values[index]
    update(brain, state)
    for index in range(outputs):
        values[inputs + index] = lane_of(state.outputs[index], 0)
        strongest = index if values[inputs + index] > values[inputs + strongest] else strongest
    for index in range(len(state.hidden)):
        values[inputs + outputs + index] = lane_of(state.hidden[index], 0)
    return strongest
