"""Smaller traces, as the 2014 paper proposes: some of the neurons, or principal components."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.graphs import MAX_HIDDEN
from deapcta.core.traces import Trace, pack


def keep_neurons(traces: Sequence[Trace], neurons: Sequence[int]) -> list[Trace]:
    """Keep these neurons, counted from 0 through the inputs, the outputs and then the hidden ones."""
    most, wanted = max(len(trace.words) for trace in traces), np.unique(neurons)
    if wanted[-1] >= most:
        raise DeapctaError(f"there is no neuron {wanted[-1]}: the traces have neurons 0 to {most - 1}")
    reduced = []
    for trace in traces:
        kept = wanted[wanted < len(trace.words)]
        hidden = kept[kept >= trace.visible] - trace.visible
        visible = len(kept) - len(hidden)
        reduced.append(Trace(trace.words[kept], trace.steps, visible, trace.marks[hidden], padded=trace.padded))
    return reduced


def principal_components(traces: Sequence[Trace], count: int) -> list[Trace]:
    """Replace the hidden bits of each step by the signs of their first `count` principal components.

    The components are those of every step of the whole group, over its 256 commonest marks.
    """
    common = Counter(mark for trace in traces for mark in trace.marks.tolist()).most_common(MAX_HIDDEN)
    column_of = {mark: column for column, (mark, _) in enumerate(common)}

    def hidden_bits(trace: Trace) -> tuple[list[int], np.ndarray]:
        known = [(row, column_of[m]) for row, m in enumerate(trace.marks.tolist(), trace.visible) if m in column_of]
        bits = trace.unpack()[[row for row, _ in known]]
        return [column for _, column in known], bits.reshape(len(known), math.prod(bits.shape[1:])).astype(np.float32)

    sums, products = np.zeros(len(common)), np.zeros((len(common), len(common)))
    for columns, bits in map(hidden_bits, traces):
        sums[columns] += bits.sum(axis=1)
        products[np.ix_(columns, columns)] += bits @ bits.T
    steps = sum(sum(trace.steps) for trace in traces)
    mean = sums / steps
    axes = np.linalg.eigh(products / steps - np.outer(mean, mean)).eigenvectors[:, ::-1][:, :count].T

    reduced = []
    for trace in traces:
        columns, bits = hidden_bits(trace)
        signs = axes[:, columns].astype(np.float32) @ bits > (axes @ mean)[:, None].astype(np.float32)
        lasted = np.arange(max(trace.steps)) < np.array(trace.steps)[:, None]
        words = pack(signs.reshape(len(axes), *lasted.shape) & lasted, trace.words.shape[2])
        words = np.concatenate([trace.words[: trace.visible], words])
        reduced.append(Trace(words, trace.steps, trace.visible, np.arange(len(axes)), padded=trace.padded))
    return reduced
