"""Making a trace of a user's own network."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError
from deapcta.core.traces import SampledTrace, Trace, pack, sample_every, samples_in, words_for
from deapcta.core.types import Array, Reals

LAYERS = "inputs", "outputs", "hidden"


class Recorder:
    """Collects a `Trace` from one robot's network: call `record` at each step, then `trace`.

    Args:
        inputs, outputs, hidden: the threshold of each layer, or one for each of its neurons. A bit is 1
            where a value exceeds its threshold.
        marks: a distinct number for each hidden neuron, by which it is matched when topologies differ.
            By default they are 0, 1 and so on.
        padded: compare a short trial as if it went on with every bit 0, and not only over the steps that it ran.
    """

    def __init__(
        self,
        *,
        inputs: ArrayLike = 0.5,
        outputs: ArrayLike = 0.5,
        hidden: ArrayLike = 0.5,
        marks: Sequence[int] | None = None,
        padded: bool = False,
    ) -> None:
        self._thresholds, self._marks, self._padded = (inputs, outputs, hidden), marks, padded
        # Each step's values as bytes: the quickest copy, and networks often reuse their buffers.
        self._inputs, self._outputs, self._hidden = list[bytes](), list[bytes](), list[bytes]()
        self._trial_ends: list[int] = []
        self._is_new = True  # whether the next step begins a trace

    def record(self, inputs: ArrayLike, outputs: ArrayLike, hidden: ArrayLike | None = None) -> None:
        """Add one step.

        Args:
            inputs, outputs, hidden: each layer's values. Join several hidden layers with `numpy.concatenate`.

        Raises:
            DeapctaError: if the values are those of a batch of robots.
        """
        if self._is_new:
            _refuse_batch([np.asarray(layer, float) for layer in (inputs, outputs, hidden) if layer is not None])
            self._begin()
        self._inputs.append(np.asarray(inputs, float).tobytes())
        self._outputs.append(np.asarray(outputs, float).tobytes())
        self._hidden.append(b"" if hidden is None else np.asarray(hidden, float).tobytes())

    def record_steps(self, inputs: ArrayLike, outputs: ArrayLike, hidden: ArrayLike | None = None) -> None:
        """Add many steps of one robot. Each array has a row for each step."""
        layers = _as_rows(inputs, outputs, hidden, "step")
        if self._is_new:
            self._begin()
        for steps, rows in zip((self._inputs, self._outputs, self._hidden), layers, strict=True):
            steps += rows.view(f"V{rows[0].nbytes}")[:, 0].tolist() if rows.size else [b""] * len(rows)

    def _begin(self) -> None:
        """Trials that ended before the very first step stay, as trials with no steps."""
        if self._inputs:
            self._inputs, self._outputs, self._hidden, self._trial_ends = [], [], [], []
        self._is_new = False

    def end_trial(self) -> None:
        """End an episode. Traces are compared trial by trial, from each trial's first step."""
        self._trial_ends.append(len(self._inputs))

    def trace(self) -> Trace:
        """What was recorded. The next `record` begins another trace.

        Raises:
            DeapctaError: if nothing was recorded, or the sizes of layers, thresholds and marks disagree.
        """
        layers = self._layers()
        self._refuse_sizes([layer.shape[1] for layer in layers])
        trials = self._by_trial(np.hstack(list(map(_bits, LAYERS, layers, self._thresholds))))
        self._is_new = True
        steps = tuple(map(len, trials))
        words = np.stack([pack(trial.T, words_for(max(steps))) for trial in trials], axis=1)
        inputs, _, hidden = (layer.shape[1] for layer in layers)
        marks = np.arange(hidden) if self._marks is None else np.array(self._marks, np.int64)
        if len(marks) != hidden or len(set(marks.tolist())) != hidden:
            raise DeapctaError(f"{hidden} hidden neurons were recorded, so {hidden} distinct marks are needed")
        parts = words, steps, len(words) - hidden, marks, inputs, self._padded
        if not (every := sample_every()):
            return Trace(*parts)
        samples = np.zeros((len(steps), samples_in(max(steps), every), len(words)), np.float32)
        for rows, values in zip(samples, self._by_trial(np.hstack(layers)), strict=True):
            rows[: samples_in(len(values), every)] = values[::every]
        return SampledTrace(*parts, samples=samples, every=every)

    def thresholds(self) -> dict[str, Any]:
        """For each neuron, the threshold that splits the values recorded so far most evenly.

        Record some random robots, and give every later recorder the result: `Recorder(**thresholds)`.
        """
        return dict(zip(LAYERS, map(_even_splits, self._layers()), strict=True))

    def _by_trial(self, rows: Array) -> list[Array]:
        bounds = [0, *self._trial_ends, len(rows)]
        trials = [rows[start:stop] for start, stop in pairwise(bounds)]
        return trials if len(trials[-1]) else trials[:-1]

    def _layers(self) -> list[Reals]:
        if not self._inputs:
            raise DeapctaError("the trace is empty: call Recorder.record at each step")
        layers = self._inputs, self._outputs, self._hidden
        for name, steps in zip(LAYERS, layers, strict=True):
            if len(set(map(len, steps))) > 1:
                raise DeapctaError(f"the number of {name} recorded changes from step to step")
        return [np.frombuffer(b"".join(steps)).reshape(len(steps), -1) for steps in layers]

    def _refuse_sizes(self, sizes: list[int]) -> None:
        """`Recorder(inputs=4, outputs=2, hidden=5)` reads like sizes, and would leave nearly every bit at 0."""
        whole = [pair for pair in zip(self._thresholds, sizes, strict=True) if isinstance(pair[0], int)]
        if all(given == size for given, size in whole) and any(size > 1 for _, size in whole):
            raise DeapctaError(
                "a Recorder takes thresholds, not the sizes of layers: 0.5 suits logistic neurons, and 0 suits tanh. "
                "If these are thresholds, write them with a decimal point"
            )


class BatchRecorder:
    """Collects a `Trace` for each of many robots that step together. Its `settings` are those of a `Recorder`."""

    def __init__(self, **settings: Any) -> None:
        self._new_recorder = partial(Recorder, **settings)
        self._recorders, self._steps = list[Recorder](), list[tuple[Array, ...]]()

    def record(
        self, inputs: ArrayLike, outputs: ArrayLike, hidden: ArrayLike | None = None, running: ArrayLike = True
    ) -> None:
        """Add one step. Each array has a row for each robot, and `running` is False for those whose trial is over."""
        layers = _as_rows(inputs, outputs, hidden, "robot")
        self._steps.append((np.full(len(layers[0]), running, bool), *layers))

    def end_trial(self) -> None:
        """End an episode for all robots."""
        if not self._steps:
            return
        if len({tuple(part.shape for part in step) for step in self._steps}) > 1:
            raise DeapctaError("the number of robots or of neurons recorded changes from step to step")
        running, *layers = (np.stack(parts, axis=1) for parts in zip(*self._steps, strict=True))
        self._recorders, self._steps = self._recorders or [self._new_recorder() for _ in running], []
        if len(running) != len(self._recorders):
            raise DeapctaError("the number of robots recorded changes from trial to trial")
        for robot, recorder in enumerate(self._recorders):
            recorder.record_steps(*(layer[robot, running[robot]] for layer in layers))
            recorder.end_trial()

    def traces(self) -> list[Trace]:
        """What was recorded, by robot. The next `record` begins other traces."""
        self.end_trial()
        if not self._recorders:
            raise DeapctaError("the traces are empty: call BatchRecorder.record at each step")
        recorders, self._recorders = self._recorders, []
        return [recorder.trace() for recorder in recorders]


def _as_rows(inputs: ArrayLike, outputs: ArrayLike, hidden: ArrayLike | None, row: str) -> list[Reals]:
    """Copies, each with two axes."""
    layers = [np.array(layer, float, order="C", ndmin=1) for layer in (inputs, outputs, hidden) if layer is not None]
    if len(set(map(len, layers))) > 1:
        raise DeapctaError(f"each layer needs a row for each {row}, but they have {list(map(len, layers))} rows")
    rows = len(layers[0])
    return [*(layer.reshape(rows, math.prod(layer.shape[1:])) for layer in layers), np.empty((rows, 0))][:3]


def _bits(name: str, values: Reals, thresholds: ArrayLike) -> NDArray[np.bool_]:
    if (thresholds := np.ravel(thresholds)).size not in (1, values.shape[1]):
        raise DeapctaError(f"{name} has {thresholds.size} thresholds, but {values.shape[1]} values are recorded")
    return values > thresholds


def _even_splits(values: Reals) -> Reals:
    """For each column, the middle of the gap between its values that is nearest to the median."""
    ordered = np.sort(np.vstack([values, values]), axis=0)  # doubled, so that even one step has a place to split
    below, above = ordered[:-1], ordered[1:]
    imbalance = abs(np.arange(1, len(ordered)) - len(values))[:, None]
    places = np.where(below < above, imbalance, len(ordered)).argmin(axis=0), np.arange(values.shape[1])
    middles = below[places] / 2 + above[places] / 2
    thresholds = np.where(middles < above[places], middles, below[places])
    # A neuron that has always been on can only show something new by falling.
    return np.where((ordered[0] == ordered[-1]) & (ordered[0] > 0), np.nextafter(ordered[0], 0), thresholds)


def _refuse_batch(layers: Sequence[Array]) -> None:
    """In a batch, all layers share their first or their last axis. An image beside a vector of outputs does not."""
    shapes = [layer.squeeze().shape for layer in layers if layer.size]
    is_shared = any(len({shape[axis] if shape else 1 for shape in shapes}) == 1 for axis in (0, -1))
    if is_shared and any(len(shape) > 1 for shape in shapes):
        raise DeapctaError(
            f"Recorder.record was given shapes {', '.join(map(str, shapes))}, which look like a batch of robots. "
            "Use a BatchRecorder or, if these are one robot's values, flatten them with numpy.ravel"
        )
