"""From a network's outputs, each from 0 to 1, to an action in a Gymnasium space."""

from typing import Any

import numpy as np
from gymnasium import spaces

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array

NO_REAL_BOUND, NO_WHOLE_BOUND = 1e38, 2.0**62  # some environments write "no bound" as the largest number
SATURATED = 1e-6  # an output is never nearer than this to 0 or 1, so an unbounded action is within ±13.8


class Decoder:
    """Turns `spaces.flatdim(space)` outputs into an action."""

    def __init__(self, space: Any) -> None:
        self.space = space

    def action(self, outputs: Array, strongest: int) -> Any:
        """`strongest` is the index of the first of the largest outputs."""
        raise NotImplementedError

    def as_recorded(self, outputs: Array) -> Array:
        """Outputs, with a row for each step, as a trace records them."""
        return outputs


def decoder_for(space: Any) -> Decoder:
    kinds = {spaces.Discrete: _Choice, spaces.MultiDiscrete: _Choices, spaces.MultiBinary: _Switches, spaces.Box: _Box}
    for kind, decoder in kinds.items():
        if isinstance(space, kind):
            return decoder(space)
    raise DeapctaError(f"actions must be Box, Discrete, MultiDiscrete or MultiBinary, not {type(space).__name__}")


class _Choice(Decoder):
    def __init__(self, space: Any) -> None:
        self.first = int(space.start)

    def action(self, outputs: Array, strongest: int) -> int:
        return self.first + strongest

    def as_recorded(self, outputs: Array) -> Array:
        return _winners(outputs)


class _Choices(Decoder):
    def action(self, outputs: Array, strongest: int) -> Array:
        choices = [group.argmax() for group in self._groups(outputs)]
        return self.space.start + np.array(choices, self.space.dtype).reshape(self.space.shape)

    def as_recorded(self, outputs: Array) -> Array:
        return np.hstack(list(map(_winners, self._groups(outputs))))

    def _groups(self, outputs: Array) -> list[Array]:
        return np.split(outputs, np.cumsum(self.space.nvec, dtype=int)[:-1], axis=-1)


def _winners(outputs: Array) -> Array:
    return np.arange(outputs.shape[1]) == outputs.argmax(axis=1, keepdims=True)


class _Switches(Decoder):
    def action(self, outputs: Array, strongest: int) -> Array:
        return (outputs > 0.5).astype(self.space.dtype).reshape(self.space.shape)


class _Box(Decoder):
    """Linear between two bounds, and logarithmic towards a side that has none."""

    def __init__(self, space: Any) -> None:
        self.space, is_real = space, space.dtype.kind == "f"
        low, high = space.low.astype(float), space.high.astype(float)
        huge = NO_REAL_BOUND if is_real else NO_WHOLE_BOUND
        self.has_low, self.has_high = space.bounded_below & (low > -huge), space.bounded_above & (high < huge)
        self.is_bounded = (self.has_low & self.has_high).all()
        self.low, self.high = np.where(self.has_low, low, 0), np.where(self.has_high, high, 0)
        largest = 0 if space.dtype == bool else float((np.finfo if is_real else np.iinfo)(space.dtype).max)
        if self.is_bounded and (high - low <= largest).all():  # or the range would overflow the space's own type
            self.low, self.high = space.low, space.high
        self.span, self.is_switches = self.high - self.low, space.dtype == bool

    def action(self, outputs: Array, strongest: int) -> Array:
        space, shares = self.space, outputs.reshape(self.space.shape)
        action = self.low + shares * self.span
        if not self.is_bounded:
            shares = shares.astype(float).clip(SATURATED, 1 - SATURATED)
            up, down = np.where(self.has_high, 0, -np.log1p(-shares)), np.where(self.has_low, 0, np.log(shares))
            action = np.where(self.has_low & self.has_high, action, self.low + self.high + up + down)
        if self.is_switches:
            action = action.round()
        return np.minimum(np.maximum(action, space.low), space.high).astype(space.dtype, copy=False)
