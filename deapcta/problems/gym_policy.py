"""A genome as a function from a Gymnasium observation to an action."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from deapcta.core.errors import DeapctaError
from deapcta.core.recorder import Recorder
from deapcta.core.types import Array, Reals
from deapcta.networks.controller import ScaledController
from deapcta.networks.weights import WeightNetwork
from deapcta.problems.gym_actions import Decoder


class Policy:
    """It keeps the network's state between calls. `scale` holds each input's middle, and its half range."""

    def __init__(self, network: WeightNetwork, scale: Reals, observations: Any, decoder: Decoder) -> None:
        self._arguments, self._is_checked = (network, scale, observations, decoder), False
        self._space, self._is_box = observations, isinstance(observations, spaces.Box)
        raw = np.zeros(network.inputs, "f4" if self._is_box and observations.dtype == np.float32 else float)
        self._seen = raw.reshape(observations.shape) if self._is_box else raw
        self._controller = controller = ScaledController(network, raw, scale)
        self._decoder, self._decode = decoder, decoder.action
        self._advance, self._outputs, self.values = controller.advance, controller.outputs, controller.values
        self._layer_ends = network.inputs, network.inputs + network.outputs

    def __reduce__(self) -> tuple[Any, ...]:
        """Its arrays are views of each other, which a plain copy would separate."""
        return type(self), self._arguments, self._controller.memory

    def __setstate__(self, memory: tuple[Array, Array]) -> None:
        for own, stored in zip(self._controller.memory, memory, strict=True):
            own[:] = stored

    def load(self, genome: ArrayLike) -> None:
        """Take a genome, and forget the past."""
        self._controller.load(genome)
        self._is_checked = False

    def __call__(self, observation: Any, recorder: Recorder | None = None) -> Any:
        if not self._is_checked:
            observation = self._checked(observation)
        self._seen[...] = observation
        action = self._decode(self._outputs, self._advance())
        if recorder:
            self.record(recorder, self.values[None])
        return action

    def _checked(self, observation: Any) -> Any:
        """A box that has once come in its own shape is not flattened again, which would cost more than the network."""
        self._is_checked = self._is_box and np.shape(observation) == self._seen.shape
        flat: Any = spaces.flatten(self._space, observation)
        if flat.size != self._seen.size:
            raise DeapctaError(f"the controller takes {self._seen.size} inputs, not {flat.size}")
        return flat.reshape(self._seen.shape)

    def record(self, recorder: Recorder, steps: Reals) -> None:
        """`steps` holds the `values` after each of them."""
        inputs, visible = self._layer_ends
        recorder.record_steps(
            steps[:, :inputs], self._decoder.as_recorded(steps[:, inputs:visible]), steps[:, visible:]
        )
