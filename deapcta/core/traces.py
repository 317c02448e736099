"""Binary traces: one bit for each neuron of a network at each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError

STEPS_PER_WORD = 64


def words_for(steps: int) -> int:
    return -(-steps // STEPS_PER_WORD)


def pack(bits: NDArray[np.bool_], words: int) -> NDArray[np.uint64]:
    """Pack the last axis into `words` words, first step in the lowest bit, padded with zeros."""
    padded = np.zeros((*bits.shape[:-1], words * STEPS_PER_WORD), bool)
    padded[..., : bits.shape[-1]] = bits
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint64)


@dataclass(eq=False, slots=True)
class Trace:
    """What a network did, packed.

    Attributes:
        words: shape (neurons, trials, words). Inputs and outputs come first, then hidden neurons.
        steps: the length of each trial. Bits past it are 0.
        visible: how many of the neurons are inputs and outputs.
        marks: a number for each hidden neuron, by which it is matched between networks.
    """

    words: NDArray[np.uint64]
    steps: tuple[int, ...]
    visible: int
    marks: NDArray[np.int64]

    def unpack(self) -> NDArray[np.uint8]:
        """The bits, with shape (neurons, trials, steps of the longest trial)."""
        return np.unpackbits(self.words.view(np.uint8), axis=-1, count=max(self.steps), bitorder="little")

    def acts_like(self, other: Self) -> bool:
        """Whether every input and output bit is the same in both."""
        return self.words[: self.visible].tobytes() == other.words[: other.visible].tobytes()


class Recorder:
    """Collects a `Trace` from any network: call `record` at each step, then `trace`.

    A bit is 1 where a value exceeds its threshold. A threshold is one number, or one for each
    neuron of its layer. `marks` identify hidden neurons when topologies differ (default: 0, 1, ...).
    """

    def __init__(
        self,
        *,
        inputs: ArrayLike = 0.5,
        outputs: ArrayLike = 0.5,
        hidden: ArrayLike = 0.5,
        marks: Sequence[int] | None = None,
    ) -> None:
        self._thresholds = {"inputs": inputs, "outputs": outputs, "hidden": hidden}
        self._marks = marks
        self._steps: list[tuple[NDArray[np.float64], ...]] = []
        self._trial_ends: list[int] = []
        self._is_taken = False

    def record(self, inputs: ArrayLike, outputs: ArrayLike, hidden: ArrayLike | None = None) -> None:
        """Add one step. Join several hidden layers with `numpy.concatenate`."""
        if self._is_taken:
            self._steps, self._trial_ends, self._is_taken = [], [], False
        hidden = () if hidden is None else hidden
        # Copies, since networks and simulators often reuse their buffers.
        self._steps.append((np.array(inputs, float), np.array(outputs, float), np.array(hidden, float)))

    def end_trial(self) -> None:
        """End an episode. Traces are compared trial by trial, from each trial's first step."""
        self._trial_ends.append(len(self._steps))

    def trace(self) -> Trace:
        """What was recorded. The next `record` begins another trace."""
        if not self._steps:
            raise DeapctaError("the trace is empty: call Recorder.record at each step")
        layers = [self._layer(index, name) for index, name in enumerate(self._thresholds)]
        self._refuse_sizes([layer.shape[1] for layer in layers])
        self._is_taken = True
        trials = np.split(np.hstack(layers), self._trial_ends)
        if len(trials[-1]) == 0:
            trials.pop()
        steps = tuple(map(len, trials))
        words = np.stack([pack(trial.T, words_for(max(steps))) for trial in trials], axis=1)
        hidden = layers[2].shape[1]
        marks = np.arange(hidden) if self._marks is None else np.array(self._marks, np.int64)
        if len(marks) != hidden or len(set(marks.tolist())) != hidden:
            raise DeapctaError(f"{hidden} hidden neurons were recorded, so {hidden} distinct marks are needed")
        return Trace(words, steps, len(words) - hidden, marks)

    def _layer(self, index: int, name: str) -> NDArray[np.bool_]:
        values = [step[index].ravel() for step in self._steps]
        if len(set(map(len, values))) > 1:
            raise DeapctaError(f"the number of {name} recorded changes from step to step")
        thresholds = np.ravel(self._thresholds[name])
        if len(thresholds) not in (1, len(values[0])):
            raise DeapctaError(f"{name} has {len(thresholds)} thresholds, but {len(values[0])} values are recorded")
        return np.array(values) > thresholds

    def _refuse_sizes(self, sizes: list[int]) -> None:
        """`Recorder(inputs=4, outputs=2, hidden=5)` reads like sizes, and would leave nearly every bit at 0."""
        whole = [pair for pair in zip(self._thresholds.values(), sizes, strict=True) if isinstance(pair[0], int)]
        if all(given == size for given, size in whole) and any(size > 1 for _, size in whole):
            raise DeapctaError(
                "a Recorder takes thresholds, not the sizes of layers: 0.5 suits logistic neurons, and 0 suits tanh. "
                "If these are thresholds, write them with a decimal point"
            )
