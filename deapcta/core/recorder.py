"""Making a trace of a user's own network."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError
from deapcta.core.traces import SampledTrace, Trace, pack, sample_every, samples_in, words_for
from deapcta.core.types import Array


class Recorder:
    """Collects a `Trace` from one robot's network: call `record` at each step, then `trace`.

    Args:
        inputs, outputs, hidden: the threshold of each layer, or one for each of its neurons. A bit is 1
            where a value exceeds its threshold.
        marks: a distinct number for each hidden neuron, by which it is matched when topologies differ.
            By default they are 0, 1 and so on.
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
        """Add one step.

        Args:
            inputs, outputs, hidden: each layer's values. Join several hidden layers with `numpy.concatenate`.

        Raises:
            DeapctaError: if the values are those of a batch of robots.
        """
        if self._is_taken:
            self._steps, self._trial_ends, self._is_taken = [], [], False
        hidden = () if hidden is None else hidden
        # Copies, since networks and simulators often reuse their buffers.
        self._steps.append((np.array(inputs, float), np.array(outputs, float), np.array(hidden, float)))
        if len(self._steps) == 1:
            _refuse_batch(self._steps[0])

    def end_trial(self) -> None:
        """End an episode. Traces are compared trial by trial, from each trial's first step."""
        self._trial_ends.append(len(self._steps))

    def trace(self) -> Trace:
        """What was recorded. The next `record` begins another trace.

        Raises:
            DeapctaError: if nothing was recorded, or the sizes of layers, thresholds and marks disagree.
        """
        if not self._steps:
            raise DeapctaError("the trace is empty: call Recorder.record at each step")
        layers = [self._layer(index, name) for index, name in enumerate(self._thresholds)]
        self._refuse_sizes([layer.shape[1] for layer in layers])
        self._is_taken = True
        trials = self._by_trial(
            np.hstack([a > np.ravel(b) for a, b in zip(layers, self._thresholds.values(), strict=True)])
        )
        steps = tuple(map(len, trials))
        words = np.stack([pack(trial.T, words_for(max(steps))) for trial in trials], axis=1)
        hidden = layers[2].shape[1]
        marks = np.arange(hidden) if self._marks is None else np.array(self._marks, np.int64)
        if len(marks) != hidden or len(set(marks.tolist())) != hidden:
            raise DeapctaError(f"{hidden} hidden neurons were recorded, so {hidden} distinct marks are needed")
        if not (every := sample_every()):
            return Trace(words, steps, len(words) - hidden, marks, layers[0].shape[1])
        samples = np.zeros((len(steps), samples_in(max(steps), every), len(words)), np.float32)
        for rows, values in zip(samples, self._by_trial(np.hstack(layers)), strict=True):
            rows[: samples_in(len(values), every)] = values[::every]
        return SampledTrace(words, steps, len(words) - hidden, marks, layers[0].shape[1], samples=samples, every=every)

    def _by_trial(self, rows: Array) -> list[Array]:
        trials = np.split(rows, self._trial_ends)
        return trials if len(trials[-1]) else trials[:-1]

    def _layer(self, index: int, name: str) -> NDArray[np.float64]:
        values = [step[index].ravel() for step in self._steps]
        if len(set(map(len, values))) > 1:
            raise DeapctaError(f"the number of {name} recorded changes from step to step")
        thresholds = np.ravel(self._thresholds[name])
        if len(thresholds) not in (1, len(values[0])):
            raise DeapctaError(f"{name} has {len(thresholds)} thresholds, but {len(values[0])} values are recorded")
        return np.array(values)

    def _refuse_sizes(self, sizes: list[int]) -> None:
        """`Recorder(inputs=4, outputs=2, hidden=5)` reads like sizes, and would leave nearly every bit at 0."""
        whole = [pair for pair in zip(self._thresholds.values(), sizes, strict=True) if isinstance(pair[0], int)]
        if all(given == size for given, size in whole) and any(size > 1 for _, size in whole):
            raise DeapctaError(
                "a Recorder takes thresholds, not the sizes of layers: 0.5 suits logistic neurons, and 0 suits tanh. "
                "If these are thresholds, write them with a decimal point"
            )


def _refuse_batch(layers: Sequence[Array]) -> None:
    """In a batch, all layers share their first or their last axis. An image beside a vector of outputs does not."""
    shapes = [layer.squeeze().shape for layer in layers if layer.size]
    is_shared = any(len({shape[axis] if shape else 1 for shape in shapes}) == 1 for axis in (0, -1))
    if is_shared and any(len(shape) > 1 for shape in shapes):
        raise DeapctaError(
            f"Recorder.record was given shapes {', '.join(map(str, shapes))}, which look like a batch of robots. "
            "Use a Recorder for each robot or, if these are one robot's values, flatten them with numpy.ravel"
        )
