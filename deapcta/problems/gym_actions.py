"""From a network's outputs, each from 0 to 1, to an action in a Gymnasium space."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array

Decoder = Callable[[Array], tuple[Any, Array]]  # returns the action, and the outputs as a trace records them

NO_REAL_BOUND, NO_WHOLE_BOUND = 1e38, 2.0**62  # some environments write "no bound" as the largest number
SATURATED = 1e-6  # an output is never nearer than this to 0 or 1, so an unbounded action is within ±13.8


def decoder_for(space: Any) -> Decoder:
    """It takes `spaces.flatdim(space)` outputs."""
    if isinstance(space, spaces.Discrete):
        return partial(_one_choice, space)
    if isinstance(space, spaces.MultiDiscrete):
        return partial(_several_choices, space)
    if isinstance(space, spaces.MultiBinary):
        return partial(_switches, space)
    if isinstance(space, spaces.Box):
        return _BoxDecoder(space)
    raise DeapctaError(f"actions must be Box, Discrete, MultiDiscrete or MultiBinary, not {type(space).__name__}")


def _one_choice(space: Any, outputs: Array) -> tuple[int, Array]:
    choice = int(outputs.argmax())
    return int(space.start) + choice, np.arange(len(outputs)) == choice


def _several_choices(space: Any, outputs: Array) -> tuple[Array, Array]:
    groups = np.split(outputs, np.cumsum(space.nvec, dtype=int)[:-1])
    choices = [group.argmax() for group in groups]
    chosen = np.concatenate([np.arange(len(group)) == choice for group, choice in zip(groups, choices, strict=True)])
    return space.start + np.array(choices, space.dtype).reshape(space.shape), chosen


def _switches(space: Any, outputs: Array) -> tuple[Array, Array]:
    return (outputs > 0.5).astype(space.dtype).reshape(space.shape), outputs


class _BoxDecoder:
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

    def __call__(self, outputs: Array) -> tuple[Array, Array]:
        space, shares = self.space, outputs.reshape(self.space.shape)
        action = self.low + shares * (self.high - self.low)
        if not self.is_bounded:
            shares = shares.astype(float).clip(SATURATED, 1 - SATURATED)
            up, down = np.where(self.has_high, 0, -np.log1p(-shares)), np.where(self.has_low, 0, np.log(shares))
            action = np.where(self.has_low & self.has_high, action, self.low + self.high + up + down)
        if space.dtype == bool:
            action = action.round()
        return np.clip(action, space.low, space.high).astype(space.dtype), outputs
