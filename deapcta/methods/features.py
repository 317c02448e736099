"""What a robot ever did, read from its trace: the features that `rarity` counts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from deapcta.core.jit import compiled, inlined
from deapcta.core.randomness import key_at
from deapcta.core.traces import STEPS_PER_WORD
from deapcta.core.types import Array, Ints
from deapcta.evolution.group import Group

Codes = NDArray[np.uint16]

CODE_BITS = 16  # so patterns of up to 16 neurons never share a code
CODES = 1 << CODE_BITS
MOST_FLIPS = 8  # an input that flips more often in a trial marks no stage of the task
NEVER = np.iinfo(np.int32).max


class Features(NamedTuple):
    """One individual's.

    Attributes:
        patterns: a code for each pattern of bits that it showed, and for each input pattern at each count of flips.
        flips: the step of each of the first flips, or `NEVER`, by trial, input and flip.
        endings: a code for each trial's last input pattern, and 0, which everyone has.
    """

    patterns: Codes
    flips: NDArray[np.int32]
    endings: Ints


def visible_features(group: Group) -> list[Features]:
    return _features(group, np.tile(np.arange(group.bits.visible), (len(group), 1)))


def features_with_hidden(group: Group) -> list[Features]:
    visible, neurons = group.bits.visible, np.indices(group.bits.words.shape[:2])[1]
    for own, trace in zip(neurons, group.traces, strict=True):
        own[visible : visible + len(trace.marks)] = visible + trace.marks
    return _features(group, neurons)


def _features(group: Group, neurons: Ints) -> list[Features]:
    """`neurons` has a number for each row of a trace that counts, by which it is matched between traces."""
    words, lengths, inputs, _ = group.bits
    patterns, ends, flips, endings = _read(np.ascontiguousarray(words), lengths, inputs, neurons)
    columns = split(patterns, ends), flips[..., :MOST_FLIPS], endings, (endings >= 0)
    return [Features(own.copy(), steps.flatten(), last[ran]) for own, steps, last, ran in zip(*columns, strict=True)]


def split(values: Array, ends: Ints) -> list[Array]:
    return [values[start:stop] for start, stop in zip(ends[:-1].tolist(), ends[1:].tolist(), strict=True)]


def joined(arrays: Sequence[Array]) -> tuple[Array, Ints]:
    """The opposite of `split`."""
    return np.concatenate(arrays), np.cumsum([0, *map(len, arrays)])


@compiled
def _read(words: Array, lengths: Ints, inputs: int, neurons: Ints) -> tuple[Codes, Ints, Array, Ints]:
    count, trials = lengths.shape
    found, ends = np.empty(2 * CODES, np.uint16), np.zeros(count + 1, np.int64)
    flips = np.full((count, trials, inputs, MOST_FLIPS + 2), NEVER, np.int32)
    endings = np.zeros((count, trials + 1), np.int64)
    is_found, scratch = np.zeros(CODES, np.bool_), (np.empty(CODES, np.uint16), np.zeros(CODES, np.bool_))
    for row in range(count):
        if len(found) <= ends[row] + CODES:
            found = np.concatenate((found, found))
        of_inputs = np.zeros((CODE_BITS, words[0, 0].size * STEPS_PER_WORD // CODE_BITS), np.uint16)
        _add_neurons(words[row, :inputs], neurons[row, :inputs], of_inputs)
        of_all = of_inputs.copy()
        _add_neurons(words[row, inputs:], neurons[row, inputs:], of_all)
        size = ends[row]
        for trial, length in enumerate(lengths[row]):
            first = trial * words.shape[3] * STEPS_PER_WORD
            for neuron in range(inputs):
                _find_flips(words[row, neuron, trial], length, flips[row, trial, neuron])
            size = _add_patterns(of_all, first, first + length, found, size, is_found)
            size = _add_history(of_inputs, first, length, flips[row, trial], found, size, is_found, scratch)
            endings[row, trial] = (trial + 1) * CODES + of_inputs[_place(first + length - 1)] if length else -1
        ends[row + 1] = size
        for code in found[ends[row] : size]:
            is_found[code] = False
    return found[: ends[-1]], ends, flips, endings


@inlined
def _add_patterns(codes: Codes, start: int, stop: int, found: Codes, size: int, is_found: Array) -> int:
    """Append to `found[:size]` the codes of these steps that it lacks, and return its new size."""
    for step in range(start, stop):
        code = codes[_place(step)]
        if not is_found[code]:
            found[size], is_found[code], size = code, True, size + 1
    return size


@compiled
def _add_history(
    codes: Codes, first: int, length: int, flips: Array, found: Codes, size: int, is_found: Array, scratch: Any
) -> int:
    """Each input pattern, with each input that has flipped a few times, and how often. A stage lasts until a flip."""
    counts, marks, start = np.zeros(len(flips), np.int64), np.empty(len(flips), np.uint16), 0
    of_stage, is_of_stage = scratch
    while start < length:
        stop, marked = length, 0
        for neuron in range(len(flips)):
            counts[neuron] += flips[neuron, counts[neuron]] == start
            stop = min(stop, flips[neuron, counts[neuron]])
            marks[marked] = key_at(neuron + 1, counts[neuron])
            marked += (counts[neuron] > 0) & (counts[neuron] <= MOST_FLIPS)
        for place in range(_add_patterns(codes, first + start, first + stop, of_stage, 0, is_of_stage)):
            code = of_stage[place]
            is_of_stage[code] = False
            for index in range(marked):  # with no branch, which would often be mispredicted
                feature = np.uint16(code ^ marks[index])
                found[size] = feature
                size += not is_found[feature]
                is_found[feature] = True
        start = stop
    return size


@compiled
def _add_neurons(words: Array, neurons: Ints, codes: Codes) -> None:
    """A step's code is the exclusive or of a key for each bit that is 1. Steps are transposed, to run on vectors."""
    for index, neuron in enumerate(neurons):
        key = np.uint16(1 << neuron if 0 <= neuron < CODE_BITS else key_at(0, neuron))
        parts = words[index].ravel().view(np.uint16)
        for bit in range(CODE_BITS):
            own, mask = codes[bit], np.uint16(1 << bit)
            for part in range(len(parts)):
                own[part] ^= key if parts[part] & mask else np.uint16(0)


@inlined
def _place(step: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(step) % np.uint64(CODE_BITS), np.uint64(step) // np.uint64(CODE_BITS)


@inlined
def _find_flips(words: Array, length: int, steps: Array) -> None:
    """Fill all but the last of `steps` with those at which the bit differs from the step before."""
    count, one = 0, np.uint64(1)
    before = words[0] & one
    for index in range(-(-length // STEPS_PER_WORD)):
        flipped = words[index] ^ (words[index] << one | before)
        before = words[index] >> np.uint64(STEPS_PER_WORD - 1)
        while flipped:
            step = index * STEPS_PER_WORD + np.int64(trailing_zeros(flipped))
            if step >= length or count == len(steps) - 1:
                return
            steps[count], count, flipped = step, count + 1, flipped & (flipped - one)
